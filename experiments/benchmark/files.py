"""File benchmarks: cold start, each format, and scaling with the row count."""

import sys
from functools import partial
from pathlib import Path

import pandas
from measurement import FUNQL, generate_orders, measure_seconds, report_process, write_orders

import funql

QUESTIONS = [
    "average amount of paid orders in Lisbon",
    "which city has the highest total qty in March 2021?",
    "what is the status of R1000017?",
]
_OLYMPICS = Path(__file__).parents[2] / "examples/olympics.csv"
_FORMATS = {
    "csv": (partial(pandas.DataFrame.to_csv, index=False), pandas.read_csv, 200_000),
    "parquet": (pandas.DataFrame.to_parquet, pandas.read_parquet, 200_000),
    "jsonl": (
        partial(pandas.DataFrame.to_json, orient="records", lines=True),
        partial(pandas.read_json, lines=True),
        20_000,
    ),
    "xlsx": (partial(pandas.DataFrame.to_excel, index=False), partial(pandas.read_excel, engine="calamine"), 20_000),
    "html": (partial(pandas.DataFrame.to_html, index=False), lambda path: pandas.read_html(path)[0], 20_000),
}
"""Each format's pandas writer and reader, and its larger row count."""


def compare_cold_commands(*_):
    baseline_seconds = report_process("import pandas", [sys.executable, "-c", "import pandas"], 9)
    report_process("funql run", [*FUNQL, "run", _OLYMPICS, "card(all)"], 5, baseline_seconds)
    for parser in ("t5", "rules", "grammar"):
        command = [*FUNQL, "ask", _OLYMPICS, "In which year did Greece last host?", "--parser", parser]
        report_process(f"funql ask --parser {parser}", command, 5, baseline_seconds)


def compare_long_files(_, directory):
    for row_count, repeat_count in ((100_000, 3), (1_000_000, 3), (10_000_000, 1)):
        path = write_orders(directory, row_count, "csv")
        command = [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path]
        baseline_seconds = report_process(f"pandas.read_csv, {row_count:,} rows", command, repeat_count)
        for question in QUESTIONS:
            report_process(question, [*FUNQL, "ask", path, question], repeat_count, baseline_seconds)


def _compare_format(path, row_count):
    write, read, _ = _FORMATS[path.suffix[1:]]
    write(generate_orders(row_count).df().astype({"day": str}), path)
    repeat_count = 3 if row_count == 20_000 else 9
    funql_seconds = measure_seconds(lambda: funql.run("sum(amount(all))", path).texts, repeat_count)
    baseline_seconds = measure_seconds(lambda: read(path)["amount"].sum(), repeat_count)
    print(
        f"{f'{path.suffix[1:]}, {row_count:,} rows':<28}{1000 * funql_seconds:>9.1f}"
        f"{1000 * baseline_seconds:>9.1f}{funql_seconds / baseline_seconds:>7.1f}x"
    )


def compare_formats(_, directory):
    print(f"{'load and sum a column, ms':<28}{'funql':>9}{'pandas':>9}")
    for suffix, (_, _, large_row_count) in _FORMATS.items():
        for row_count in (30, large_row_count):
            _compare_format(directory / f"format.{suffix}", row_count)
