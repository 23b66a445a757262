"""Measures each feature's time and peak memory against a baseline. Run it on an idle machine:

python experiments/benchmark --data DIR [PART ...]
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import engines
import files
import interfaces
import operators
import parsers
import relations

BENCHMARKS = {
    "ask": parsers.compare_questions,
    "cold": files.compare_cold_commands,
    "operators": operators.compare_operators,
    "relations": relations.compare_relations,
    "formats": files.compare_formats,
    "long": files.compare_long_files,
    "parquet": engines.compare_parquet,
    "postgres": engines.compare_postgres,
    "interfaces": interfaces.measure_interfaces,
    "training": parsers.measure_training,
}


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("parts", nargs="*", help=f"by default all of: {', '.join(BENCHMARKS)}")
    argument_parser.add_argument("--data", type=Path, required=True, help="the WikiTableQuestions directory")
    argument_parser.add_argument("--keep", type=Path, help="a directory that caches the synthetic files between runs")
    arguments = argument_parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # otherwise each process recompiles its libraries
    with TemporaryDirectory() as temporary_directory:
        (directory := arguments.keep or Path(temporary_directory)).mkdir(parents=True, exist_ok=True)
        for name in arguments.parts or BENCHMARKS:
            print(f"\n== {name}", flush=True)
            BENCHMARKS[name](arguments.data, directory)


if __name__ == "__main__":
    main()
