"""Infers keys between tables from names, uniqueness and containment."""

import string
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from funql.columns import Column, Kind, View, get_view
from funql.columns.text import split_header
from funql.table.keys import ID_WORDS, Key, choose_view_name, to_singular
from funql.table.table import Table

_HIERARCHY_WORDS = frozenset({"manager", "mgr", "supervisor", "parent", "boss", "reports"})
_PERSON_WORDS = frozenset({"employee", "staff", "user", "person", "worker", "personnel"})
_ATTRIBUTE_WORDS = frozenset("total num number n count sort display is has days min max avg".split())
"""A column that starts with one of these counts or describes what it names, as `total_orders` does."""
_SERIAL_NAMES = frozenset("sno srno slno serialno rowid rowno rownumber index".split())
_MIN_CONTAINMENT = 0.8
_MIN_SHARED_PREFIX = 4
_AGENT_SUFFIXES = ("er", "or", "ee")
_MIN_SAMPLED_IDS, _MIN_UNUSUAL_ID = 5, 100


def list_singulars(name: str) -> list[str]:
    """Return the likeliest first. Only a column's name can show that `movies` is not like `cities`."""
    singulars = [to_singular(name), *(name.removesuffix(suffix) for suffix in ("s", "es") if name.endswith(suffix))]
    return [singular.replace("people", "person") for singular in singulars]


def _get_distinct_share(column: Column) -> float:
    return np.count_nonzero(~column.is_blank) / max(1, int(column.row_counts[~column.is_blank].sum()))


def _measure_containment(column: Column, target: Column) -> tuple[float, float]:
    """Return the share of `column`'s values that `target` has, and the share of `target`'s values that are used."""
    view_name = choose_view_name(column, target)
    view: View = get_view(column, view_name)
    match_count = np.count_nonzero(view.map_levels(target_view := get_view(target, view_name)))
    return match_count / max(1, len(view.levels) - 1), match_count / max(1, len(target_view.levels) - 1)


def _list_identifiers(name: str, table: Table) -> list[Column]:
    """Return the columns that could identify the rows of `table`: its first, and those named as its id."""
    prefixes = [prefix for item in list_singulars(name) for prefix in ("", item.replace("_", ""), item.split("_")[-1])]
    own_names = {prefix + word for word in ID_WORDS for prefix in prefixes}
    return [column for column in table.columns if column.index == 0 or column.name.replace("_", "") in own_names]


def _holds_people(table_name: str) -> bool:
    return not _PERSON_WORDS.isdisjoint(list_singulars(table_name.split("_")[-1]))


def _score_hierarchy(column: Column, name: str, target_name: str, table_names: Collection[str]) -> int:
    """Return 2 if `column` of the table `name` is a parent or a manager, and `target_name` is where those are."""
    *_, last = words = split_header(column.header or column.name)
    is_reference = last in (*_HIERARCHY_WORDS, *ID_WORDS, "to", "name", "email", *list_singulars(name))
    if _HIERARCHY_WORDS.isdisjoint(words) or not is_reference:
        return 0
    has_other_staff = "parent" not in words and not _holds_people(name) and any(map(_holds_people, table_names))
    return 2 * (_holds_people(target_name) if has_other_staff else target_name == name)


def _ends_with_entity(words: list[str], role: str, entity: str) -> bool:
    """`transport_id` does not end with `port`. Only a name such as `billingaddressid` hides where its words start."""
    if len(words) == 1:
        return role == entity or (role != words[0] and role.endswith(entity))
    return role.endswith(entity) and any(role.removesuffix(entity) == "".join(words[:end]) for end in range(len(words)))


def _score_names(column: Column, target: Column, target_name: str, *, is_same_table: bool) -> int:
    """Return 3 or 2 if the names agree, 1 if they only suggest a key, and 0 otherwise."""
    words = split_header(column.header or column.name)
    name, identifier = "".join(words), target.name.replace("_", "")
    role = "".join(words[:-1]) if len(words) > 1 and words[-1] in ID_WORDS else name.removesuffix("id")
    entities = [singular.replace("_", "") for singular in list_singulars(target_name)]
    entity = next(filter(role.endswith, entities), entities[0])
    if name in _SERIAL_NAMES or (words[0] in _ATTRIBUTE_WORDS and words[-1] not in ID_WORDS and name != identifier):
        return 0
    if is_same_table:
        return 2 * (identifier not in ID_WORDS and len(identifier) > 2 and name.endswith(identifier))
    if name in (f"{entity}{identifier}", f"{entity}id") or (name == identifier and role == entity):
        return 3
    is_identifier = target.kind is Kind.TEXT or identifier.endswith(tuple(ID_WORDS))
    if (name.endswith(identifier) and identifier not in ID_WORDS and is_identifier) or _ends_with_entity(
        words, role, entity
    ):
        return 2
    if role != name and role in list_singulars(target_name.split("_")[-1].removeprefix("tbl")):  # as `auth_user` is
        return 2
    # `ship_via` may refer to shippers, but `product_quantity` describes a product.
    is_attribute = (entity in words or name == target_name) and words[-1] not in ID_WORDS
    has_shared_prefix = not is_attribute and any(
        len(word) >= _MIN_SHARED_PREFIX and entity.startswith(word) for word in words
    )
    return int(has_shared_prefix or (name == identifier != "id" and column.index > 0 and is_identifier))


def _iter_scored_keys(
    name: str, table: Table, column: Column, tables: Mapping[str, Table], min_number_score: int
) -> Iterator[tuple[float, Key]]:
    """Small integers contain each other by chance, so a column of numbers needs `min_number_score`."""
    is_own_id = column in _list_identifiers(name, table) and _get_distinct_share(column) == 1
    for target_name, target_table in tables.items():
        for target in _list_identifiers(target_name, target_table):
            is_same_series = name != target_name and name.rstrip(string.digits) == target_name.rstrip(string.digits)
            if target is column or (is_own_id and is_same_series):
                continue
            score = _score_names(column, target, target_name, is_same_table=table is target_table)
            score = max(score, _score_hierarchy(column, name, target_name, tables))
            is_free_text = not score and (table.is_remote or column.index == 0 or table is target_table)
            if is_free_text or any(
                item.kind is Kind.DATE and item.date_encoding != "quarter" for item in (column, target)
            ):
                continue
            if column.kind is not Kind.TEXT and score < (
                3 if is_own_id and column.name != target.name else min_number_score
            ):
                continue
            if not score and target.kind is not Kind.TEXT:
                continue
            distinct_share = _get_distinct_share(target)
            # A few duplicates in a table's own id are an error to report. Many show that it is no id.
            if distinct_share < (0.5 if score == 3 else 1):
                continue
            containment, coverage = _measure_containment(column, target)
            if table.is_remote and score == 3:  # of a large column, only some values are known
                containment = 1
            is_proven = (
                containment >= (0.5 if score == 3 else _MIN_CONTAINMENT)
                if score > 1
                else containment == 1 and coverage >= 0.5
            )
            if is_proven and (score or len(target.texts) > 2):
                yield score + containment / 2, Key(table, column, target_table, target, name, target_name, "inferred")


def _iter_role_keys(name: str, table: Table, column: Column, tables: Mapping[str, Table]) -> Iterator[Key]:
    """Yield the keys of a column such as `proposer_id`, whose numbers look like a random sample of another table's ids.

    The ids of an absent table are mostly a gapless run from 1, or end well before the other table's do.
    """
    words = split_header(column.header)
    is_role = len(words) > 1 and words[-1] in ID_WORDS and words[-2].endswith(_AGENT_SUFFIXES)
    if not is_role or table.is_remote or column.kind is not Kind.NUMBER or column in _list_identifiers(name, table):
        return
    ids = get_view(column, "").levels[1:]
    if len(ids) < _MIN_SAMPLED_IDS or (ids[-1] - ids[0] < len(ids) and ids[0] < _MIN_UNUSUAL_ID):
        return
    for target_name, target_table in tables.items():
        for target in _list_identifiers(target_name, target_table) if target_table is not table else ():
            is_identifier = split_header(target.header)[-1] == words[-1] and _get_distinct_share(target) == 1
            if is_identifier and target.kind is Kind.NUMBER:
                containment, coverage = _measure_containment(column, target)
                target_ids = get_view(target, "").levels[1:]
                if containment == 1 and coverage >= 0.4 and ids[-1] >= target_ids[3 * len(target_ids) // 4]:
                    yield Key(table, column, target_table, target, name, target_name, "inferred")


def infer_keys(tables: Mapping[str, Table], declared: list[Key]) -> list[Key]:
    """Infer a key for each column that has none `declared`, from names, uniqueness and containment."""
    keys, role_keys = list(declared), []
    declared_columns = {key.column for key in declared}
    for name, table in tables.items():
        for column in (column for column in table.columns if column not in declared_columns):
            scored = sorted(
                _iter_scored_keys(name, table, column, tables, 1 + bool(declared)), key=lambda pair: -pair[0]
            )
            if scored and (len(scored) == 1 or scored[0][0] > scored[1][0]):
                keys.append(scored[0][1])
            elif not (scored or declared) and len(found := list(_iter_role_keys(name, table, column, tables))) == 1:
                role_keys += found
    linked_tables = {(key.table, key.target_table) for key in keys}  # a second path would make both ambiguous
    keys += [key for key in role_keys if (key.table, key.target_table) not in linked_tables]
    # Of two tables with one row each for the same things, the key leads to the table that the id is named for.
    pairs = {(key.column, key.target_column): key for key in keys}

    def is_redundant(key: Key) -> bool:
        inverse = pairs.get((key.target_column, key.column))
        if inverse is None or key.origin != "inferred":
            return False
        return inverse.origin != "inferred" or (to_singular(inverse.target_name) == inverse.role, key.table_name) > (
            to_singular(key.target_name) == key.role,
            inverse.table_name,
        )

    return [key for key in keys if not is_redundant(key)]
