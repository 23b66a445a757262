"""Questions on WikiTableQuestions tables, against one pass of BERT-base; and search and training."""

import statistics
from tempfile import TemporaryDirectory

import pandas
from measurement import FUNQL, measure_seconds, report_process

import funql
import parser_model
from parser_model.evaluation.wtq import read_split
from parser_model.parsers import PARSERS

_QUESTION_COUNT, _BASELINE_INTERVAL = 120, 4


def _build_frame(example):
    rows = funql.run("either(all, totals)", example.cached_table)
    return pandas.DataFrame(rows.rows, columns=rows.headers)


def _ask_question(frame, question, parser):
    parser_model.ask(funql.Table.load(frame, dates="month-first", decimal="point"), question, parser=parser).texts  # noqa: B018


def compare_questions(data_directory, _):
    """Each question has an uncached DataFrame. The baseline encodes every fourth, truncated to 512 tokens."""
    import torch
    import transformers

    examples = read_split(data_directory, "dev")[-_QUESTION_COUNT:]
    cases = [(_build_frame(example), example.question) for example in examples]
    transformers.logging.set_verbosity_error()
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    bert = transformers.AutoModel.from_pretrained("google-bert/bert-base-uncased").eval()

    def run_baseline(frame, question):
        text = " ".join([*frame.columns, *frame.to_numpy().ravel()])
        with torch.inference_mode():
            bert(**tokenizer(question, text, truncation="only_second", max_length=512, return_tensors="pt"))

    run_baseline(*cases[0])
    baseline_seconds = statistics.median(
        measure_seconds(lambda case=case: run_baseline(*case)) for case in cases[::_BASELINE_INTERVAL]
    )
    print(f"BERT-base: median {1000 * baseline_seconds:.0f} ms")
    for parser in PARSERS:
        _ask_question(*cases[0], parser)
        times = [measure_seconds(lambda case=case: _ask_question(*case, parser)) for case in cases]  # noqa: B023
        median, percentile_95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"{parser}: median {1000 * median:.1f} ms, 95th percentile {1000 * percentile_95:.1f} ms", end=", ")
        print(f"{baseline_seconds / median:.1f} times as fast")
    table, questions = examples[0].cached_table, [question for _, question in cases]
    sequential_seconds = measure_seconds(lambda: [parser_model.ask(table, question) for question in questions])
    batched_seconds = measure_seconds(lambda: parser_model.ask_many(table, questions))
    print(
        f"on one table: ask {1000 * sequential_seconds / len(cases):.1f} ms, "
        f"ask_many {1000 * batched_seconds / len(cases):.1f} ms each"
    )


def measure_training(data_directory, _):
    with TemporaryDirectory() as directory:
        common_options = ["--data", data_directory, "--work", directory, "--limit", 200]
        report_process("funql search, 200 questions", [*FUNQL, "search", *common_options])
        for parser, options in (("rules", []), ("grammar", []), ("t5", ["--rounds", 0, "--answers-alone"])):
            command = [*FUNQL, "train", "--parser", parser, "--out", f"{directory}/{parser}", *common_options, *options]
            report_process(f"funql train --parser {parser}, 200 questions", command)
