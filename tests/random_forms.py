"""Seeded random forms over `random_tables`, generated from the signatures in the registry."""

from typing import NamedTuple

from random_tables import DATES, NUMBERS, WORDS

from funql.columns import View
from funql.execution.fields import Field
from funql.execution.programs import Category
from funql.execution.relations import Rows
from funql.operators import FUNCTIONS, OPERATORS, registry
from funql.syntax import Binary, Name, Number, Text, build_call, parse

# Floats and fractions would order these differently, so they stand only at the top of a result's column.
INEXACT = {"/", "avg", "stdev", "correlation", "power", "growth", "share", "moving"}
_ORDER_FIELDS = {
    "number": "a b a b customer.credit day.year day.quarter",
    "text": "colour shade customer.region",
    "date": "day day.week",
}
_STORED_FIELDS = {
    "orders": _ORDER_FIELDS,
    "customers": {
        "number": "credit orders.count orders.a.sum orders.b.max",
        "text": "region",
        "date": "orders.day.min",
    },
    "unpivot": _ORDER_FIELDS | {"number": "m m year a customer.credit"},
    "split": _ORDER_FIELDS | {"text": "tags tags colour"},
}
_SLOT_KINDS = {
    registry.NumberView: "number",
    registry.TextView: "text",
    registry.DateView: "date",
    registry.TruthView: "truth",
    registry.TruthField: "truth",
}
_ROW_OPERATORS = [
    operator
    for overloads in OPERATORS.values()
    for operator in overloads
    if operator.returns is Rows and not operator.type_rule
]


class Context(NamedTuple):
    """What the rows at hand are: a key of `_STORED_FIELDS`, and for groups of those, their keys by kind."""

    relation: str
    keys: dict | None = None


def apply_operator(name, *arguments):
    return build_call(name, *arguments) if name.isidentifier() else Binary(name, *arguments)


class FormGenerator:
    def __init__(self, random):
        self.random, self.choose = random, random.choice

    def generate_literal(self, kind):
        if kind == "number":
            return Number(self.choose(NUMBERS))
        return Text(self.choose(WORDS if kind == "text" else DATES))

    def generate_parameter(self, slot, name):
        if slot is registry.Words:
            return Text(self.choose(["blue", "dark blue", "red", "ark"]))
        return Number(
            self.choose({"percent": ["0", "25", "90.5"], "digits": "01", "width": ["2", "0.5"]}.get(name, "123"))
        )

    def generate_function(self, operator, kind, context, depth):
        """Return None if `operator` cannot give `kind`."""
        is_generic = operator.returns is View
        if not is_generic and _SLOT_KINDS[operator.returns] != kind:
            return None
        is_ordered = registry.OrderedView in operator.slots or operator.name in (">", ">=", "<", "<=", "-")
        if is_generic and (kind == "truth" or (is_ordered and kind == "text")):
            return None
        own_kind = kind if is_generic else self.choose(["number", "number", "date", "text"][: 3 if is_ordered else 4])
        own_kind = "number" if operator.name in "+*/" else own_kind
        if operator.category is Category.AGGREGATE:
            context = Context(context.relation)
        arguments = []
        for name, slot in operator.parameters.items():
            if slot in (registry.Count, registry.Amount, registry.Words):
                arguments.append(self.generate_parameter(slot, name))
            elif (
                name in ("right", "otherwise", "exponent")
                and slot is not registry.TruthView
                and self.random.random() < 0.4 + (name == "exponent")
            ):
                arguments.append(self.generate_literal(_SLOT_KINDS.get(slot, own_kind)))
            else:
                arguments.append(self.generate_field(_SLOT_KINDS.get(slot, own_kind), context, depth - 1))
        return apply_operator(operator.name, *arguments)

    def generate_field(self, kind, context, depth, *, is_output=False):
        if kind != "truth" and (depth <= 0 or self.random.random() < 0.5):
            if context.keys is None:
                return parse(self.choose(_STORED_FIELDS[context.relation][kind].split()))
            if (
                known := context.keys.get(kind, []) + [Name("count")] * (kind == "number")
            ) and self.random.random() < 0.5:
                return self.choose(known)
        categories = {Category.SCALAR} if depth > 0 or kind == "truth" else set()
        categories |= {Category.WINDOW} if depth > 0 else set()
        categories |= set() if context.keys is None else {Category.AGGREGATE}
        while True:
            operator = self.choose(self.choose(list(FUNCTIONS.values())))
            is_allowed = operator.category in categories and (is_output or operator.name not in INEXACT)
            if is_allowed and (form := self.generate_function(operator, kind, context, depth)):
                return form

    def generate_key(self, context):
        kind = self.choose(["text", "text", "number", "date"])
        return kind, self.generate_field(kind, context, 0)

    def generate_step(self, rows, start, context, depth):
        """Apply an operator that keeps the relation of `rows`, all of whose rows are `start`."""
        operator, arguments = self.choose(_ROW_OPERATORS), []
        kind = self.choose(["number", "number", "date", "text"][: 3 if registry.OrderedField in operator.slots else 4])
        kind = "text" if operator.name == "has" else kind
        for name, slot in list(operator.parameters.items())[:-1]:
            if slot is registry.FieldList:
                key_count = self.random.randint(operator.name == "distinct", 2) * (
                    context.keys is None or operator.name == "distinct"
                )
                arguments += [self.generate_key(context)[1] for _ in range(key_count)]
            elif slot in (Field, registry.OrderedField, registry.TruthField):
                arguments.append(self.generate_field(_SLOT_KINDS.get(slot, kind), context, 1))
            elif slot is registry.Value:
                is_literal = kind != "number" or depth <= 0 or self.random.random() < 0.7
                arguments.append(self.generate_literal(kind) if is_literal else self.generate_number(depth - 1))
            elif slot is Rows:
                arguments.append(self.generate_step(start, start, context, depth - 1) if depth > 0 else start)
            elif name == "values":
                arguments.append(self.generate_values(kind, depth - 1))
            else:
                arguments.append(self.generate_parameter(slot, name))
        return build_call(operator.name, *arguments, rows)

    def generate_steps(self, start, context, depth):
        rows = start
        for _ in range(self.random.randint(0, max(0, depth))):
            rows = self.generate_step(rows, start, context, depth - 1)
        return rows

    def generate_rows(self, depth):
        relation = self.choose(["orders"] * 5 + ["customers", "customers", "unpivot", "split"])
        table = Name("customers" if relation == "customers" else "orders")
        start, context = table, Context(relation)
        if relation in ("unpivot", "split"):
            parents = self.generate_steps(table, Context("orders"), depth - 1)
            start = build_call(relation, Name("m" if relation == "unpivot" else "tags"), parents)
        rows = self.generate_steps(start, context, depth)
        if self.random.random() < 0.6:
            return rows, context
        keys = dict(map(reversed, (self.generate_key(context) for _ in range(self.choose([0, 1, 1, 1, 2])))))
        context = Context(relation, {kind: [key for key in keys if keys[key] == kind] for kind in keys.values()})
        return self.generate_steps(build_call("group", *keys, rows), context, depth - 1), context

    def generate_values(self, kind, depth):
        rows, context = self.generate_rows(depth)
        values = build_call("proj", self.generate_field(kind, context, 1), rows)
        return self.choose(
            [
                values,
                values,
                build_call("distinct", values),
                build_call("position", rows) if kind == "number" else values,
            ]
        )

    def generate_number(self, depth):
        """It is usually one value."""
        if depth < 0:
            return self.generate_literal("number")
        return self.choose(
            [
                lambda: build_call("card", self.generate_rows(depth)[0]),
                lambda: build_call("card", self.generate_values("text", depth)),
                lambda: build_call(self.choose(["sum", "median", "max", "min"]), self.generate_values("number", depth)),
                lambda: build_call("percentile", self.generate_values("number", depth), Number("75")),
                lambda: Binary(self.choose("+-*"), self.generate_number(depth - 1), self.generate_number(depth - 1)),
                lambda: build_call("abs", self.generate_number(depth - 1)),
            ]
        )()

    def generate_truth(self, depth):
        rows, context = self.generate_rows(depth)
        comparison = Binary(
            self.choose([">", ">=", "<", "<=", "=", "!="]),
            self.generate_number(depth - 1),
            self.generate_number(depth - 1),
        )
        return self.choose(
            [
                build_call("exists", rows),
                build_call("every", self.generate_field("truth", context, 1), rows),
                comparison,
            ]
        )

    def generate_table(self, depth):
        rows, context = self.generate_rows(depth)
        kinds = self.random.choices(
            ["number", "number", "number", "text", "date", "truth"], k=self.random.randint(1, 3)
        )
        return build_call(
            "select", *dict.fromkeys(self.generate_field(kind, context, 2, is_output=True) for kind in kinds), rows
        )

    def generate_form(self, depth=2):
        return self.choose(
            [
                *[self.generate_table] * 6,
                self.generate_number,
                self.generate_truth,
                lambda depth: self.generate_values(self.choose(["number", "text", "date"]), depth),
                lambda depth: build_call(self.choose(["avg", "stdev"]), self.generate_values("number", depth)),
                lambda depth: Binary("/", self.generate_number(depth - 1), self.generate_number(depth - 1)),
                lambda depth: Binary(
                    self.choose("+-*"), self.generate_values("number", 0), self.generate_values("number", 0)
                ),
                lambda depth: build_call(
                    "if", self.generate_truth(1), self.generate_values("text", 1), self.generate_values("text", 1)
                ),
            ]
        )(depth)
