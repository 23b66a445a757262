import io
import os
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, settings
from synthetic_dataset import write_dataset

import funql
from funql_app.cli.main import main

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def write_workbook(rows_by_sheet):
    workbook = openpyxl.Workbook(write_only=True)
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="session")
def olympics_path():
    return ROOT / "examples/olympics.csv"


@pytest.fixture(scope="session")
def olympics(olympics_path):
    return funql.Table.load(olympics_path)


@pytest.fixture(scope="session")
def shared():
    """Outside data, which is not in the repository."""
    if "FUNQL_SHARED" not in os.environ:
        pytest.skip("FUNQL_SHARED does not name a directory that contains data/wtq")
    return Path(os.environ["FUNQL_SHARED"])


@pytest.fixture(scope="session")
def synthetic_dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("synthetic"))


@pytest.fixture
def cli(monkeypatch, capsys):
    """A function that runs the `funql` command and returns its exit status, standard output and standard error."""

    def run_command(*arguments):
        monkeypatch.setattr("sys.argv", ["funql", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, *capsys.readouterr()

    return run_command
