"""Timers, and the synthetic table."""

import statistics
import subprocess
import sys
import time

import duckdb

FUNQL = [sys.executable, "-m", "funql_app"]

_ORDERS = """
SELECT 'R' || (1000000 + range) AS ref,
    DATE '2019-01-01' + CAST(hash(range, 1) % 1800 AS INT) AS day,
    ['Lisbon', 'Oslo', 'Denver', 'Osaka', 'Lagos', 'Perth'][1 + CAST(hash(range * 7919) % 6 AS INT)] AS city,
    ['paid', 'open', 'void'][1 + CAST(hash(range * 104729 + 5) % 3 AS INT)] AS status,
    CAST(1 + hash(range * 31 + 3) % 20 AS INT) AS qty,
    CAST(100 + hash(range * 13 + 4) % 99900 AS DOUBLE) / 100 AS amount
FROM range({row_count})"""

# A child process inherits its parent's peak RSS, so a small launcher process starts the command.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:])
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))"""


def generate_orders(row_count):
    return duckdb.sql(_ORDERS.format(row_count=row_count))


def write_orders(directory, row_count, suffix):
    if not (path := directory / f"orders-{row_count}.{suffix}").exists():
        orders = generate_orders(row_count)
        orders.write_parquet(str(path)) if suffix == "parquet" else orders.write_csv(str(path))
    return path


def measure_seconds(function, repeat_count=1):
    """Return the median duration of `repeat_count` calls."""

    def measure_once():
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return statistics.median(measure_once() for _ in range(repeat_count))


def _run_process(command):
    """Return the duration in seconds, the peak megabytes, and the first output line of `command`."""
    process = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True
    )
    *lines, measurements = process.stdout.splitlines()
    seconds, megabytes, status = map(float, measurements.split())
    if status:
        raise RuntimeError(f"{command} exited with status {status}: {process.stderr}")
    return seconds, megabytes, "".join((lines or process.stderr.splitlines())[:1])


def report_process(title, command, repeat_count=1, baseline_seconds=None):
    """Print and return the seconds of the median run. A single run may include bytecode compilation."""
    seconds, megabytes, line = sorted(_run_process(command) for _ in range(repeat_count))[repeat_count // 2]
    ratio = f"{seconds / baseline_seconds:.1f}x" if baseline_seconds else ""
    print(f"{title:<56}{seconds:>7.2f} s{megabytes:>6.0f} MB{ratio:>7}  {line[:40]}", flush=True)
    return seconds
