"""Random forms over random related tables give the oracle's result in the interpreter and on every engine."""

import datetime
import json
import math
import random

import pytest
from engines import DATABASE_ENGINES, connect_database
from oracle import AGGREGATES, OPERATORS, SCALARS, WINDOWS, NoValueError, Oracle
from random_forms import FormGenerator
from random_tables import GLOSSARY, generate_tables, list_records, normalize_value

import funql
from funql import operators


def is_same_value(given, expected):
    if None in (given, expected) or isinstance(expected, str | datetime.date):
        return given == expected
    return math.isclose(given, expected, rel_tol=1e-9, abs_tol=1e-9)


def check_forms(generator, tables, database, form_count, engine=None):
    """Return how many forms had an answer."""
    oracle, answered_count = Oracle({name: list_records(table) for name, table in tables.items()}), 0
    for form in (FormGenerator(generator).generate_form() for _ in range(form_count)):
        context = str(form), {name: table.to_pydict() for name, table in tables.items()}
        try:
            expected = oracle.list_rows(form)
        except NoValueError:
            with pytest.raises(funql.ExecutionError, match=r"one value|operands have|division by zero"):
                funql.run(str(form), database, glossary=GLOSSARY, engine=engine)
            continue
        result = funql.run(str(form), database, glossary=GLOSSARY, engine=engine)
        given = [tuple(map(normalize_value, row)) for row in result.typed_rows]
        assert len(given) == len(expected), context
        assert all(all(map(is_same_value, *pair, strict=True)) for pair in zip(given, expected, strict=True)), context
        shown = [row[: len(result.headers)] for row in result.display.get_exact_rows(result.display.indices)]
        assert sorted(shown) == sorted(result.rows), context
        assert len(result.display.get_readable_rows(result.display.indices)) == len(shown)
        json.dumps(result.figure, allow_nan=False)
        if not (engine or result.table.is_remote):
            assert result.explanation and all(isinstance(note, str) for note in result.notes)
            assert all(row < len(result.table) for row, _ in result.cells)
            assert all(mask.any() for mask in result.shown.find_cell_masks(0).values())
        answered_count += any(value is not None for row in expected for value in row)
    return answered_count


def load_tables(tables):
    return funql.Database.load(tables, totals="include")


@pytest.mark.parametrize("seed", range(10))
def test_the_interpreter_agrees_with_the_oracle(seed):
    generator = random.Random(seed)
    all_tables = [generate_tables(generator) for _ in range(10)]
    assert sum(check_forms(generator, tables, load_tables(tables), 25) for tables in all_tables) > 100


@pytest.mark.parametrize("seed", range(100, 104))
def test_loaded_tables_agree_in_duckdb(seed):
    generator = random.Random(seed)
    all_tables = [generate_tables(generator) for _ in range(4)]
    assert sum(check_forms(generator, tables, load_tables(tables), 15, "duckdb") for tables in all_tables) > 15


@pytest.mark.parametrize("engine", DATABASE_ENGINES)
@pytest.mark.parametrize("seed", range(200, 202))
def test_engines_agree_with_the_oracle(engine, seed, tmp_path):
    generator, answered_count = random.Random(seed), 0
    for _ in range(1 if engine == "spark" else 8):
        tables = generate_tables(generator)
        with connect_database(engine, tables, tmp_path, order_by="n") as database:
            answered_count += check_forms(generator, tables, database, 20)
    assert answered_count > 3


@pytest.mark.parametrize("engine", ["memory", *DATABASE_ENGINES])
def test_a_key_with_duplicates_is_an_error_that_names_it(engine, tmp_path):
    tables = generate_tables(random.Random(0), has_duplicate_key=True)
    with load_tables(tables) if engine == "memory" else connect_database(engine, tables, tmp_path) as database:
        assert funql.run("card(orders)", database, glossary=GLOSSARY).values == (len(tables["orders"]),)
        for form in ("sum(customer.credit(orders))", "sum(orders.count(customers))"):
            with pytest.raises(
                funql.ExecutionError, match=r"orders\.customer_id -> customers\.customer_id is not unique"
            ):
                funql.run(form, database, glossary=GLOSSARY)


@pytest.mark.parametrize("engine", ["memory", *DATABASE_ENGINES])
def test_empty_tables_agree(engine, tmp_path):
    generator = random.Random(1)
    tables = {name: table[:0] for name, table in generate_tables(generator).items()}
    with load_tables(tables) if engine == "memory" else connect_database(engine, tables, tmp_path, "n") as database:
        assert check_forms(generator, tables, database, 8 if engine == "spark" else 40) > 0


def test_every_operator_has_sql_and_an_entry_in_the_oracle():
    registered = [
        overload
        for registry in (operators.OPERATORS, operators.FUNCTIONS)
        for overloads in registry.values()
        for overload in overloads
    ]
    assert [overload.name for overload in registered if not overload.translations] == []
    reshaping = {overload.name for overload in registered if overload.type_rule} | {"partition"}
    assert {overload.name for overload in registered} - reshaping == {*OPERATORS, *SCALARS, *AGGREGATES, *WINDOWS}
