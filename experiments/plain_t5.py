"""The baseline: an unmodified T5 that encodes a question with the table's first row, and generates the form as text."""

import argparse
import itertools
import random
import time
from pathlib import Path

import torch
import transformers

import funql
from parser_model.evaluation.examples import UNLEARNABLE
from parser_model.evaluation.wtq import read_split
from parser_model.training.labels import attach_forms
from parser_model.training.single_table.config import SingleTableConfig

BATCH_SIZE, LEARNING_RATE, MAX_INPUT_TOKENS, MAX_FORM_TOKENS = 8, 5e-4, 128, 60
CHARACTER_SUBSTITUTES = {"`": "|", "<": "[", "\\": "@"}  # T5 has no token for these


def _format_input(example):
    cells = (f"{column.name}: {column[0][:20]}" for column in example.cached_table.columns)
    return " | ".join([example.question, *cells])


def _is_correct(example, generated_text):
    try:
        form = generated_text.translate(
            str.maketrans({substitute: character for character, substitute in CHARACTER_SUBSTITUTES.items()})
        )
        return example.target.accepts(funql.run(form, example.cached_table).texts)
    except funql.FunqlError:
        return False


def measure_accuracy(model_name, examples, dev_examples, training_seconds):
    """Train for `training_seconds` on the forms of `examples`, then score `dev_examples` with greedy decoding."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_name)
    model = transformers.T5ForConditionalGeneration.from_pretrained(model_name).train()
    labelled = [example for example in examples if example.form not in ("", UNLEARNABLE)]
    pairs = [
        (_format_input(example), example.form.translate(str.maketrans(CHARACTER_SUBSTITUTES))) for example in labelled
    ]
    random.Random(0).shuffle(pairs)

    def tokenize_texts(texts, max_length):
        return tokenizer(list(texts), padding=True, truncation=True, max_length=max_length, return_tensors="pt")

    optimizer, stream = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True), itertools.cycle(pairs)
    start = time.monotonic()
    while (remaining_fraction := 1 - (time.monotonic() - start) / training_seconds) > 0:
        inputs, forms = zip(*itertools.islice(stream, BATCH_SIZE), strict=True)
        labels = tokenize_texts(forms, MAX_FORM_TOKENS).input_ids
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * remaining_fraction
        model(**tokenize_texts(inputs, MAX_INPUT_TOKENS), labels=labels.masked_fill(labels == 0, -100)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    correct_count = 0
    for batch in (dev_examples[offset : offset + 50] for offset in range(0, len(dev_examples), 50)):
        output_ids = model.eval().generate(
            **tokenize_texts(map(_format_input, batch), MAX_INPUT_TOKENS), max_new_tokens=MAX_FORM_TOKENS
        )
        correct_count += sum(
            map(_is_correct, batch, tokenizer.batch_decode(output_ids, skip_special_tokens=True), strict=False)
        )
    return correct_count / len(dev_examples)


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("--data", type=Path, required=True, help="the WikiTableQuestions directory")
    argument_parser.add_argument("--seconds", type=int, default=300, help="training time")
    arguments = argument_parser.parse_args()
    examples, dev_examples = (
        attach_forms(read_split(arguments.data, "train")[:3000]),
        read_split(arguments.data, "dev")[:200],
    )
    print(
        f"{measure_accuracy(SingleTableConfig().encoder, examples, dev_examples, arguments.seconds):.1%} "
        f"of {len(dev_examples)}"
    )


if __name__ == "__main__":
    main()
