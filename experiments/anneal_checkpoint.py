"""Anneals an unfinished `funql train --corpora` run: one epoch, mostly of analysts' questions, to a learning rate of 0.

The same command resumes. `fit_ensemble.py` then adds the verifier.
"""

import argparse
import gzip
import json
import logging
from dataclasses import asdict
from pathlib import Path
from random import Random

import torch

from parser_model.neural.fitting import Schedule, fit_network
from parser_model.neural.network import Network
from parser_model.neural.productions import PRODUCTIONS
from parser_model.training.encoders import load_encoder
from parser_model.training.multi_table.config import TrainingConfig
from parser_model.training.multi_table.pipeline import write_model

RECORD_COUNTS = {"conversations": 56_000, "spider": 7000, "analysts": 3700, "wtq": 1600, "quiz": 1200, "sqa": 2500}
SCHEDULE = Schedule(1, 16, 3.5e-4, 7e-4, seed=1, short_share=0.9)


def sample_records(directory):
    random, records = Random(SCHEDULE.seed), []
    for source, count in RECORD_COUNTS.items():
        with gzip.open(directory / f"train-{source}.jsonl.gz", "rt") as file:
            records += map(json.loads, random.sample(file.readlines(), count))
    return records


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the directory of the run's checkpoints, made with the default settings")
    parser.add_argument("--out", type=Path, required=True, help="a new directory for the model")
    arguments, config = parser.parse_args(), TrainingConfig()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("parser_model").setLevel(logging.INFO)
    t5, tokenizer = load_encoder(config.encoder, config.dropout)
    network, checkpoint = Network(t5, len(PRODUCTIONS), config.width), torch.load(arguments.run / "round-0.pt")
    network.load_state_dict(checkpoint["network"])
    metadata = {"config": asdict(config), "stopped_after_batch": checkpoint["scheduler"]["last_epoch"]}
    network = fit_network(network, tokenizer, sample_records(arguments.run), SCHEDULE, arguments.run / "annealed.pt")
    write_model(network, tokenizer, arguments.out, **metadata, annealing=asdict(SCHEDULE) | {"records": RECORD_COUNTS})


if __name__ == "__main__":
    main()
