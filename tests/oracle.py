"""FunQL again, row by row on exact fractions, with no code in common with the interpreter.

It knows the tables of `random_tables`. Each operator is one entry in one of the dicts below.
"""

import datetime
import math
import operator
import re
import statistics
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import groupby

from funql.syntax import Binary, Call, Name, Number, Text


class NoValueError(Exception):
    pass


@dataclass
class Relation:
    """`records` map names to values. A group has its `members`, and an expanded row its `parent`."""

    name: str
    records: list
    keys: tuple = ()


@dataclass
class Rows:
    relation: Relation
    indices: list
    partition: dict | None = None
    """The key of every row of the relation."""
    outputs: dict = field(default_factory=dict)

    def keep(self, predicate):
        return replace(self, indices=[index for index in self.indices if predicate(index)])

    def get_key(self, index):
        return self.partition and self.partition[index]

    def list_peers(self, index, indices=None):
        return [
            other
            for other in (self.indices if indices is None else indices)
            if self.get_key(other) == self.get_key(index)
        ]

    def list_all_peers(self, index):
        return self.list_peers(index, range(len(self.relation.records)))

    def keep_any(self, predicate):
        """Keep the rows of the whole relation that pass, in its own order."""
        return replace(self, indices=list(filter(predicate, range(len(self.relation.records)))))


def get_single(values):
    if len(values) != 1:
        raise NoValueError
    return values[0]


def skip_blanks(function):
    return lambda *arguments: None if None in arguments else function(*arguments)


def drop_blanks(values):
    return [value for value in values if value is not None]


def subtract(left, right):
    return Fraction((left - right).days) if isinstance(left, datetime.date) else left - right


def compute_percentile(values, percent):
    position = (len(values) - 1) * percent / 100
    low, high = sorted(values)[math.floor(position)], sorted(values)[math.ceil(position)]
    return low + (high - low) * (position % 1)


def compute_correlation(xs, ys):
    pairs = [(x, y) for x, y in zip(xs, ys, strict=True) if None not in (x, y)]
    has_spread = all(len({pair[side] for pair in pairs}) > 1 for side in (0, 1))
    return statistics.correlation(*([float(pair[side]) for pair in pairs] for side in (0, 1))) if has_spread else None


def raise_to_power(base, exponent):
    is_defined = base > 0 or (base == 0 and exponent >= 0) or (base < 0 and exponent.denominator == 1)
    return float(base) ** float(exponent) if is_defined else None


def combine_truths(decisive):
    return lambda *truths: decisive if decisive in truths else None if None in truths else not decisive


def apply_to_known(function, min_count=1):
    return lambda values, *rest: function(known, *rest) if len(known := drop_blanks(values)) >= min_count else None


def get_lagged_value(values, position, k=1):
    return values[position - int(k)] if position >= k else None


COMPARISONS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
}
FILTER_SYMBOLS = {
    "eq": "=",
    "ne": "!=",
    "gt": ">",
    "ge": ">=",
    "atleast": ">=",
    "lt": "<",
    "le": "<=",
    "alike": "=",
    "unlike": "!=",
}
SCALARS = {
    name: skip_blanks(function)
    for name, function in {
        **COMPARISONS,
        "+": operator.add,
        "-": subtract,
        "*": operator.mul,
        "/": lambda left, right: Fraction(left) / right if right else None,
        "abs": abs,
        "not": operator.not_,
        "each": lambda value: value,
        "round": lambda value, digits: (
            math.floor(abs(value) * 10**digits + Fraction(1, 2)) / Fraction(10) ** digits * (-1 if value < 0 else 1)
        ),
        "bin": lambda value, width: value // width * width,
        "power": raise_to_power,
        "fiscal_year": lambda date, month: Fraction(date.year + (1 < month <= date.month)),
        "fiscal_quarter": lambda date, month: Fraction((date.month - month) % 12 // 3 + 1),
        "contains": lambda text, part: part in text,
        "starts_with": str.startswith,
        "ends_with": str.endswith,
        "length": lambda text: Fraction(len(text)),
        "word_count": lambda text: Fraction(len(text.split())),
    }.items()
} | {
    "and": combine_truths(False),
    "or": combine_truths(True),
    "is_blank": lambda value: value is None,
    "if": lambda truth, then, otherwise: None if truth is None else then if truth else otherwise,
}
AGGREGATES = {
    "sum": apply_to_known(sum),
    "avg": apply_to_known(lambda values: Fraction(sum(values), len(values))),
    "median": apply_to_known(lambda values: compute_percentile(values, Fraction(50))),
    "percentile": apply_to_known(compute_percentile),
    "stdev": apply_to_known(lambda values: statistics.stdev(map(Fraction, values)), 2),
    "correlation": compute_correlation,
    "max": apply_to_known(max),
    "min": apply_to_known(min),
    "first": apply_to_known(operator.itemgetter(0)),
    "last": apply_to_known(operator.itemgetter(-1)),
    "count": lambda values: Fraction(len(drop_blanks(values))),
    "distinct": lambda values: Fraction(len(set(drop_blanks(values)))),
}
WINDOWS = {
    "running": lambda values, position: AGGREGATES["sum"](values[: position + 1]),
    "moving": lambda values, position, k: (
        AGGREGATES["avg"](values[position + 1 - int(k) : position + 1]) if position + 1 >= k else None
    ),
    "previous": get_lagged_value,
    "change": lambda values, position, k=1: SCALARS["-"](values[position], get_lagged_value(values, position, k)),
    "growth": lambda values, position, k=1: skip_blanks(
        lambda new, old: 100 * Fraction(new - old) / abs(old) if old else None
    )(values[position], get_lagged_value(values, position, k)),
    "share": lambda values, position: SCALARS["*"](SCALARS["/"](values[position], AGGREGATES["sum"](values)), 100),
    "rank": lambda values, position: skip_blanks(
        lambda own: Fraction(1 + sum(value > own for value in drop_blanks(values)))
    )(values[position]),
}
VIEWS = {
    "year": lambda date: Fraction(date.year),
    "quarter": lambda date: Fraction((date.month + 2) // 3),
    "week": lambda date: date - datetime.timedelta(date.weekday()),
}


def rank_rows(rows, cell, sign, is_kept):
    """Keep the rows for which `is_kept` holds of the values that beat theirs in their partition."""
    known = rows.keep(lambda index: cell(index) is not None)
    beats = operator.gt if sign > 0 else operator.lt
    return known.keep(
        lambda index: is_kept([cell(other) for other in known.list_peers(index) if beats(cell(other), cell(index))])
    )


def keep_top_k(sign):
    def keep(cell, k, rows):
        kept = rank_rows(rows, cell, sign, lambda better: len(better) < k)
        by_value = sorted(sorted(kept.indices), key=cell, reverse=sign > 0)
        return replace(kept, indices=sorted(by_value, key=lambda index: rows.get_key(index) or ()))

    return keep


def sort_rows(is_descending):
    def sort(cell, rows):
        known = sorted(rows.keep(lambda index: cell(index) is not None).indices, key=cell, reverse=is_descending)
        return replace(rows, indices=known + rows.keep(lambda index: cell(index) is None).indices)

    return sort


def find_neighbours(step):
    def is_neighbour(rows, index):
        peers = rows.list_all_peers(index)
        return 0 <= (position := peers.index(index) - step) < len(peers) and peers[position] in rows.indices

    return lambda rows: rows.keep_any(lambda index: is_neighbour(rows, index))


def keep_longest_run(rows):
    def get_longest_run(index):
        return max(
            (
                list(run)
                for is_inside, run in groupby(rows.list_all_peers(index), rows.indices.__contains__)
                if is_inside
            ),
            key=len,
        )

    return rows.keep(lambda index: index in get_longest_run(index))


def keep_first_occurrences(*arguments):
    *cells, rows = arguments
    keys = [[cell(index) for cell in cells] for index in rows.indices]
    return rows.keep(lambda index: rows.indices[keys.index([cell(index) for cell in cells])] == index)


def keep_extreme(sign):
    return lambda cell, *rest: rank_rows(
        rest[-1], cell, sign, lambda better: len(set(better)) + 1 == (rest[0] if rest[1:] else 1)
    )


def calculate_values(symbol, left, right):
    if symbol in COMPARISONS:
        return [SCALARS[symbol](get_single(left), get_single(right))]
    if len(left) != len(right) or not left or (symbol == "/" and 0 in right):
        raise NoValueError
    return list(map(SCALARS[symbol], left, right, strict=True))


# A field arrives as a function from a row's index to its value.
OPERATORS = {
    **{
        name: lambda cell, other, rows, symbol=symbol: rows.keep(
            lambda index: SCALARS[symbol](cell(index), other(index))
        )
        for name, symbol in FILTER_SYMBOLS.items()
    },
    "has": lambda cell, text, rows: rows.keep(
        lambda index: f" {text} " in f" {' '.join(re.findall(r'\w+', cell(index) or ''))} "
    ),
    "blank": lambda cell, rows: rows.keep(lambda index: cell(index) is None),
    "filled": lambda cell, rows: rows.keep(lambda index: cell(index) is not None),
    "where": lambda cell, rows: rows.keep(cell),
    "is_in": lambda cell, values, rows: rows.keep(lambda index: cell(index) in drop_blanks(values)),
    "max": keep_extreme(1),
    "min": keep_extreme(-1),
    "top": keep_top_k(1),
    "bottom": keep_top_k(-1),
    "sort": sort_rows(False),
    "sort_desc": sort_rows(True),
    "first": lambda *rest: rest[-1].keep(
        lambda index: index in rest[-1].list_peers(index)[: int(rest[0]) if rest[1:] else 1]
    ),
    "last": lambda *rest: rest[-1].keep(
        lambda index: index in rest[-1].list_peers(index)[-(int(rest[0]) if rest[1:] else 1) :]
    ),
    "next": find_neighbours(1),
    "prev": find_neighbours(-1),
    "after": lambda rows: rows.keep_any(lambda index: index > max(rows.list_peers(index), default=math.inf)),
    "before": lambda rows: rows.keep_any(lambda index: index < min(rows.list_peers(index), default=-1)),
    "streak": keep_longest_run,
    "either": lambda rows, others: replace(rows, indices=sorted({*rows.indices, *others.indices}), partition=None),
    "except": lambda rows, others: rows.keep(lambda index: index not in others.indices),
    "intersect": lambda rows, others: rows.keep(lambda index: index in others.indices),
    "distinct": lambda *rest: (
        keep_first_occurrences(*rest) if isinstance(rest[-1], Rows) else list(dict.fromkeys(drop_blanks(rest[0])))
    ),
    "proj": lambda cell, rows: list(map(cell, rows.indices)),
    "card": lambda operand: [Fraction(len(operand.indices if isinstance(operand, Rows) else drop_blanks(operand)))],
    "exists": lambda rows: [bool(rows.indices)],
    "every": lambda cell, rows: [all(cell(index) is not False for index in rows.indices)],
    "position": lambda rows: [Fraction(rows.list_all_peers(index).index(index) + 1) for index in rows.indices],
    "abs": lambda values: list(map(SCALARS["abs"], values)),
    "if": lambda truth, then, otherwise: [] if get_single(truth) is None else then if truth[0] else otherwise,
}
_VALUE_ARGUMENTS = {"first", "last", "either", "except", "intersect", "if", "abs", "card"}
_DUPLICATE_SENSITIVE = ("sum", "avg", "median", "percentile", "stdev", "correlation")


def read_literal(form):
    if isinstance(form, Number):
        return Fraction(form.digits)
    return datetime.date.fromisoformat(form.text) if re.match(r"\d{4}-", form.text) else form.text.lower()


class Oracle:
    def __init__(self, tables):
        """`tables` map each name to its records. Text is in lower case."""
        self.tables = {name: Relation(name, records) for name, records in tables.items()}

    def find_customer(self, customer_id):
        customers = self.tables["customers"].records
        return next(
            (record for record in customers if customer_id is not None and record["customer_id"] == customer_id), {}
        )

    def read_name(self, name, rows, index):
        record, (first, *rest) = rows.relation.records[index], name.segments
        if "members" in record:
            if name == Name("count"):
                return Fraction(len(record["members"].indices))
            return self.read_field(Call(Name(name.segments[-1]), (Name(first, ".".join(rest[:-1])),)), rows, index)
        if first == "customer":
            return self.find_customer(record["customer_id"]).get(rest[0])
        if first == "orders":
            orders = [
                order for order in self.tables["orders"].records if self.find_customer(order["customer_id"]) is record
            ]
            if not orders and rest[-1] == "sum":
                return Fraction(0)
            return AGGREGATES[rest[-1]]([order[rest[0]] if rest[1:] else 1 for order in orders])
        return skip_blanks(VIEWS[rest[0]])(record[first]) if rest else record[first]

    def find_grain(self, form, rows):
        """Return, for each row, what it shares the values of `form` with; () for a constant, None for its own."""
        if isinstance(form, Name):
            if form.name == "customer":
                return ("parent", "customer_id") if rows.relation.name == "expanded" else ("customer_id",)
            is_inherited = rows.relation.name == "expanded" and form.name not in rows.relation.keys
            return ("parent",) if is_inherited else None
        if isinstance(form, Number | Text):
            return ()
        if isinstance(form, Call) and (form.head.name == "each" or form.head.name not in SCALARS):
            return None
        children = form.arguments if isinstance(form, Call) else (form.left, form.right)
        grains = [grain for child in children if (grain := self.find_grain(child, rows)) != ()]
        return None if None in grains else min(grains, key=len, default=())

    def aggregate(self, name, forms, rows, literals=()):
        columns = [[self.read_field(form, rows, index) for index in rows.indices] for form in forms]
        grains = {self.find_grain(form, rows) for form in forms} - {()}
        is_numeric = not any(isinstance(value, bool) for column in columns for value in column)
        if name in _DUPLICATE_SENSITIVE and len(grains) == 1 and (grain := grains.pop()) and is_numeric:
            identities = [rows.relation.records[index][grain[-1]] for index in rows.indices]
            columns = [
                [column[identities.index(identity)] for identity in dict.fromkeys(identities)] for column in columns
            ]
        return AGGREGATES[name](*columns, *literals)

    def read_field(self, form, rows, index):
        if isinstance(form, Number | Text):
            return read_literal(form)
        if form in rows.outputs:
            return rows.outputs[form].get(index)
        if form in rows.relation.keys:
            return rows.relation.records[index]["key"][rows.relation.keys.index(form)]
        if isinstance(form, Name):
            return self.read_name(form, rows, index)
        if isinstance(form, Binary):
            return SCALARS[form.symbol](*(self.read_field(side, rows, index) for side in (form.left, form.right)))
        name, (first, *rest) = form.head.name, form.arguments
        if name in WINDOWS:
            peers = rows.list_peers(index)
            values = [self.read_field(first, rows, peer) for peer in peers]
            return WINDOWS[name](values, peers.index(index), *map(read_literal, rest)) if index in peers else None
        if name in AGGREGATES:
            forms, literals = (form.arguments, []) if name == "correlation" else ([first], rest)
            members = rows.relation.records[index]["members"]
            members = replace(members, partition=None) if rows.relation.keys else members
            return self.aggregate(name, forms, members, map(read_literal, literals))
        return SCALARS[name](*(self.read_field(argument, rows, index) for argument in form.arguments))

    def list_key_order(self, form, rows):
        """Text is in order of first appearance in its own table, and anything else in its own order."""
        everything = replace(rows, indices=list(range(len(rows.relation.records))))
        values = drop_blanks(self.read_field(form, everything, index) for index in everything.indices)
        if isinstance(form, Name) and values and isinstance(values[0], str):
            table = self.tables["customers" if form.segments[-1] == "region" else "orders"]
            if form.name in rows.relation.keys:
                return list(dict.fromkeys(values))
            return list(dict.fromkeys(record[form.segments[-1]] for record in table.records))
        return sorted(set(values))

    def list_keys(self, forms, rows):
        """Return each row's key as positions in `list_key_order`, or None if a part is blank."""
        orders, keys = [self.list_key_order(form, rows) for form in forms], {}
        for index in range(len(rows.relation.records)):
            values = [self.read_field(form, rows, index) for form in forms]
            keys[index] = None if None in values else (*map(list.index, orders, values, strict=True), tuple(values))
        return keys

    def group(self, forms, rows):
        keys = self.list_keys(forms, rows)
        present = sorted(set(drop_blanks(map(keys.get, rows.indices)))) if forms else [((),)]
        records = [{"key": key[-1], "members": rows.keep(lambda index, key=key: keys[index] == key)} for key in present]
        return Rows(Relation("groups", records, tuple(forms)), list(range(len(records))))

    def expand(self, name, rows):
        def list_parts(record):
            if name == "split":
                return [{"tags": item.strip()} for item in (record["tags"] or "").split(",") if item]
            return [{"m": record[f"m_{year}"], "year": Fraction(year)} for year in (2023, 2024)]

        records = [
            record | part | {"parent": index}
            for index, record in enumerate(rows.relation.records)
            for part in list_parts(record)
        ]
        relation = Relation("expanded", records, ("tags",) if name == "split" else ("m", "year"))
        return Rows(relation, [index for index, record in enumerate(records) if record["parent"] in rows.indices])

    def evaluate(self, form):
        """Return `Rows`, or a list of values."""
        if isinstance(form, Number | Text):
            return [read_literal(form)]
        if isinstance(form, Name):
            return Rows(self.tables[form.name], list(range(len(self.tables[form.name].records))))
        if isinstance(form, Binary):
            return calculate_values(form.symbol, self.evaluate(form.left), self.evaluate(form.right))
        name, (*others, last) = form.head.name, form.arguments
        if name == "percentile" or (name in AGGREGATES and not others and name not in ("first", "last", "distinct")):
            return self.reduce(name, *form.arguments)
        rows = self.evaluate(last)
        if name in ("unpivot", "split"):
            return self.expand(name, rows)
        if name == "group":
            return self.group(others, rows)
        if name == "partition":
            keys = self.list_keys(others, rows)
            return (
                replace(rows.keep(lambda index: keys[index]), partition=keys)
                if others
                else replace(rows, partition=None)
            )
        if name == "select":
            return replace(
                rows,
                outputs={
                    item: {index: self.read_field(item, rows, index) for index in range(len(rows.relation.records))}
                    for item in others
                },
            )
        return OPERATORS[name](
            *(self.read_argument(name, position, item, rows) for position, item in enumerate(others)), rows
        )

    def reduce(self, name, values, *literals):
        literals = list(map(read_literal, literals))
        if isinstance(values, Call) and values.head.name == "proj":
            return drop_blanks(
                [self.aggregate(name, values.arguments[:1], self.evaluate(values.arguments[1]), literals)]
            )
        return drop_blanks([AGGREGATES[name](self.evaluate(values), *literals)])

    def read_argument(self, name, position, form, rows):
        if name in _VALUE_ARGUMENTS or (position == 1 and name == "is_in"):
            return read_literal(form) if name in ("first", "last") else self.evaluate(form)
        if position == 1 and name in FILTER_SYMBOLS and "like" not in name:
            value = get_single(self.evaluate(form))
            return lambda _: value
        if position == 1 and name in ("has", "max", "min", "top", "bottom"):
            return read_literal(form)
        return lambda index: self.read_field(form, rows, index)

    def list_rows(self, form):
        """Return the rows of a form that ends in values or in `select`."""
        result = self.evaluate(form)
        if isinstance(result, Rows):
            return [tuple(column[index] for column in result.outputs.values()) for index in result.indices]
        return [(value,) for value in drop_blanks(result)]
