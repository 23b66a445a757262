"""An operator is one annotated function. Its annotations are its signature, which the binder checks."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from funql.columns import View
from funql.execution.fields import Field
from funql.execution.programs import Category, Operator
from funql.execution.relation_types import ColumnGroup, SplitType
from funql.execution.relations import Rows, Values

# The types that an operator's signature may use, beside Rows, Values and Field.
type OrderedField = Field
"""Of numbers or dates."""
type TruthField = Field
type FieldList = tuple[Field, ...]
"""One argument for each field, of any number."""
type ColumnGroupList = tuple[ColumnGroup, ...]
type ListColumn = SplitType
type Value = Values
"""One value, of the type of the operator's field."""
type Numbers = Values
type OrderedValues = Values
type Truth = Values
type Count = int
"""A positive integer literal."""
type Amount = float
"""A number literal."""
type Words = str
type GroupedRows = Rows
type StoredRows = Rows
"""Rows of a stored table."""

# The types that a function's signature may use, beside View, Count, Amount and Words.
type NumberView = View
"""Of numbers, or of truths, which count as 1 and 0."""
type OrderedView = View
type TextView = View
type DateView = View
type TruthView = View
type LabelView = View
"""Of the field's `labels`."""

OPERATORS: dict[str, list[Operator]] = {}
"""The overloads of each operator on rows and values."""
FUNCTIONS: dict[str, list[Operator]] = {}
"""The overloads of each function, window and aggregate, which make a field of fields."""

type _Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _register(category: Category, name: str, phrase: str, options: dict[str, Any]) -> _Decorator:
    clause, type_rule = options.pop("clause", ""), options.pop("type_rule", None)

    def register(kernel: Callable[..., Any]) -> Callable[..., Any]:
        annotations = inspect.get_annotations(kernel)
        returns = annotations.pop("return")
        parameters = [item for item in annotations.items() if item[0] not in options]
        explicit = dict(parameters[category in (Category.WINDOW, Category.AGGREGATE) :])
        operator = Operator(name, category, explicit, returns, partial(kernel, **options), phrase, clause, type_rule)
        (OPERATORS if category is Category.PROGRAM else FUNCTIONS).setdefault(name, []).append(operator)
        return kernel

    return register


def operator(name: str, phrase: str, /, **options: Any) -> _Decorator:
    """Register an operator on rows and values.

    `clause` and `type_rule` are as in `Operator`. Other `options` fix keyword arguments, so a kernel can serve many.
    """
    return _register(Category.PROGRAM, name, phrase, options)


def function(name: str, phrase: str, /, **options: Any) -> _Decorator:
    return _register(Category.SCALAR, name, phrase, options)


def window(name: str, phrase: str, /, **options: Any) -> _Decorator:
    return _register(Category.WINDOW, name, phrase, options)


def aggregate(name: str, phrase: str, /, **options: Any) -> _Decorator:
    return _register(Category.AGGREGATE, name, phrase, options)


def translates(kernel: Callable[..., Any]) -> _Decorator:
    """Register the SQL of `kernel`: a function with its parameters, which for an `operator` follow a `Plan`."""

    def register(translation: Callable[..., Any]) -> Callable[..., Any]:
        for overloads in (*OPERATORS.values(), *FUNCTIONS.values()):
            for overload in overloads:
                if overload.kernel.func is kernel:
                    overload.translations.append(translation)
        return translation

    return register
