"""Conversion of a semantic parse with all of its operands to a FunQL form."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from funql.columns import Column, Kind
from funql.syntax import Binary, Form, Name, Number, build_call, build_union, fill_holes
from parser_model.linking.question import WordMask, get_span_start
from parser_model.rules.conditions import Filter
from parser_model.rules.intents import AGE_WORDS, QUALITY_WORDS, RANK_HEADERS, RANK_WORDS
from parser_model.rules.semantics import ImplicitMetric, Operand, Parse, QuestionType, Role
from parser_model.steps.column_expressions import ColumnExpression, detect_trend, get_profile
from parser_model.steps.context import QuestionContext, build_literal, get_window
from parser_model.steps.selections import build_value_projection

_ALL = Name("all")


def _get_metric_expression(column: Column) -> ColumnExpression:
    return ColumnExpression.from_column(column, next(iter(get_profile(column).ordered_views), ""))


def _apply_filters(filters: Sequence[Filter], rows: Form) -> Form:
    """Apply `filters` to `rows` in order. Consecutive equalities on one column form a union."""
    for _, group in groupby(filters, lambda item: item.column if item.is_equality else item):
        rows = build_union([fill_holes(item.template, (rows,)) for item in group])
    return rows


@dataclass(frozen=True)
class _FormBuilder:
    context: QuestionContext
    parse: Parse
    operands: Mapping[Role, Operand]

    @property
    def rows(self) -> Form:
        return _apply_filters(self.parse.filters, _ALL)

    @property
    def metric(self) -> Operand:
        return self.operands[Role.METRIC]

    @property
    def sort_word(self) -> WordMask:
        words = self.parse.intents["highest"] | self.parse.intents["lowest"]
        return words & -words

    def build_anchor(self, index: int, rows: Form = _ALL) -> Form:
        return fill_holes(self.parse.anchors[index].template, (rows,))

    def get_dimension(self) -> ColumnExpression:
        column = self.operands[Role.DIMENSION]
        assert isinstance(column, Column)
        word, column_profile = self.context.links.question.quote(self.parse.headword).rstrip("s"), get_profile(column)
        view = {"year": "year", "month": "month_name"}.get(word, "")
        return ColumnExpression.from_column(
            column, view if view in column_profile.ordered_views + column_profile.substring_views else ""
        )

    def build_answer(self, rows: Form, *, is_single: bool = False) -> Form:
        """Project `rows` on the dimension: only the first row, unless `is_single` or the headword is plural."""
        if Role.DIMENSION not in self.operands:
            return build_call("card", rows)
        return build_value_projection(
            self.get_dimension(), rows if is_single or self.parse.expects_list else build_call("first", rows)
        )

    def is_descending(self) -> bool:
        word, metric = self.context.links.question.quote(self.sort_word), self.metric
        highest = bool(self.sort_word & self.parse.intents["highest"])
        if not isinstance(metric, Column):
            return highest and metric is ImplicitMetric.ROWS
        expression, is_rank = _get_metric_expression(metric), bool(RANK_HEADERS & set(metric.name.split("_")))
        is_date = expression.kind is Kind.DATE or expression.has_years
        return highest != (
            (is_rank and word in RANK_WORDS)
            or (is_date and word in AGE_WORDS)
            or ("time" in metric.name and word in QUALITY_WORDS)
        )

    def build_ranking(self, rows: Form) -> Form:
        if self.metric is ImplicitMetric.ORDER:
            return build_call("first" if self.sort_word & self.parse.intents["highest"] else "last", rows)
        sort_key = _get_metric_expression(self.metric).form if isinstance(self.metric, Column) else Name("count")
        ordinals = [
            n.value
            for n in self.context.links.numbers
            if n.style == "ordinal" and n.span & get_window(self.sort_word, 1, 0)
        ]
        return build_call("max" if self.is_descending() else "min", sort_key, *map(build_literal, ordinals[:1]), rows)

    def build_scalar(self, rows: Form) -> Form:
        """Return a form that reduces `rows` to one value of the metric."""
        if not isinstance(self.metric, Column):
            return (
                build_call("card", rows)
                if self.metric is ImplicitMetric.ROWS
                else build_call("position", build_call("first", rows))
            )
        expression = _get_metric_expression(self.metric)
        if expression.kind is Kind.DATE:
            mentions_years = "years" in self.context.links.question.words
            return build_value_projection(
                ColumnExpression.from_column(self.metric, "year") if mentions_years else expression,
                build_call("first", rows),
            )
        return (
            build_value_projection(expression, build_call("first", rows))
            if expression.has_years
            else build_call("sum", build_value_projection(expression, rows))
        )

    def is_reversed(self) -> bool:
        """Return whether the rows are in descending time order, and the question is temporal, not positional."""
        temporal_expressions = [
            expression
            for expression in self.context.primary_expressions
            if expression.kind is Kind.DATE or expression.has_years
        ]
        is_positional = self.parse.has_intent("listed") or {"above", "below", "top", "bottom"} & set(
            self.context.links.question.words
        )
        return (
            bool(temporal_expressions)
            and not is_positional
            and detect_trend(temporal_expressions[0].columns, temporal_expressions[0].view)[1]
        )

    def build_sort_dim(self) -> Form:
        if self.metric is ImplicitMetric.ROWS:
            return build_value_projection(
                self.get_dimension(), self.build_ranking(build_call("group", self.get_dimension().form, self.rows))
            )
        return self.build_answer(self.build_ranking(self.rows))

    def build_sort_met(self) -> Form:
        assert isinstance(self.metric, Column)
        return build_value_projection(
            ColumnExpression.from_column(self.metric), build_call("first", self.build_ranking(self.rows))
        )

    def build_first_last(self) -> Form:
        first, last = self.parse.intents["first"], self.parse.intents["last"]
        from_start = bool(first) and (not last or first < last)
        counts = [
            n.value
            for n in self.context.links.numbers
            if n.span == (first if from_start else last) << 1 and 1 < n.value < 20
        ]
        rows = build_call(
            "first" if from_start != self.is_reversed() else "last", *map(build_literal, counts[:1]), self.rows
        )
        return self.build_answer(rows, is_single=True)

    def build_before_after(self) -> Form:
        if isinstance(metric := self.operands.get(Role.METRIC), Column):
            expression, is_greater = _get_metric_expression(metric), self.is_descending()
            is_next = self.parse.has_intent("before", "after")  # "the next tallest after X" is shorter
            rows: Form = build_call(
                "gt" if is_greater != is_next else "lt",
                expression.form,
                build_value_projection(expression, build_call("first", self.build_anchor(0))),
                self.rows,
            )
            return self.build_answer(self.build_ranking(rows) if is_next else rows)
        is_forward = self.parse.has_intent("after") != self.is_reversed()
        anchor = build_call("last" if is_forward else "first", self.build_anchor(0))
        if Role.DIMENSION not in self.operands or self.parse.expects_list:
            return self.build_answer(
                _apply_filters(self.parse.filters, build_call("after" if is_forward else "before", anchor))
            )
        if self.parse.filters:
            rows = _apply_filters(self.parse.filters, build_call("after" if is_forward else "before", anchor))
            return self.build_answer(build_call("first" if is_forward else "last", rows), is_single=True)
        return self.build_answer(build_call("next" if is_forward else "prev", anchor), is_single=True)

    def build_same_value(self) -> Form:
        column = self.operands[Role.SHARED]
        assert isinstance(column, Column)
        shared = self.context.get_label_expression(column)
        matching_rows = build_call(
            "eq", shared.form, build_value_projection(shared, build_call("first", self.build_anchor(0))), self.rows
        )
        return self.build_answer(build_call("except", matching_rows, self.build_anchor(0)))

    def build_both(self) -> Form:
        return self.build_answer(_apply_filters(self.parse.anchors, self.rows))

    def build_a_or_b(self) -> Form:
        rows, expression = _apply_filters(self.parse.anchors, self.rows), self.parse.anchors[0].expression
        answer_expression = (
            ColumnExpression.from_column(expression.columns[0], "month_name")
            if expression.view == "month"
            else expression
        )
        if self.metric is ImplicitMetric.ROWS:
            return build_value_projection(
                answer_expression, self.build_ranking(build_call("group", answer_expression.form, rows))
            )
        if self.sort_word:
            return build_value_projection(answer_expression, build_call("first", self.build_ranking(rows)))
        selects_last = self.parse.has_intent("last", "after")
        return build_value_projection(
            answer_expression,
            build_call(
                "last"
                if selects_last != (self.parse.has_intent("first", "last", "before", "after") and self.is_reversed())
                else "first",
                rows,
            ),
        )

    def build_difference(self) -> Form:
        metrics = [
            m.column for m in self.parse.mentions if m.column.kind is Kind.NUMBER and m.column is not self.metric
        ]
        if self.parse.anchors:
            terms = [self.build_scalar(self.build_anchor(index, self.rows)) for index in (0, 1)]
        elif isinstance(self.metric, Column) and self.parse.has_intent("highest", "lowest"):
            terms = [
                self.build_scalar(
                    build_call("first", build_call(operator, _get_metric_expression(self.metric).form, self.rows))
                )
                for operator in ("max", "min")
            ]
        elif self.parse.filters and metrics and not self.parse.has_intent("first", "last"):
            terms = [
                self.build_scalar(self.rows),
                build_call("sum", build_value_projection(_get_metric_expression(metrics[0]), self.rows)),
            ]
        else:
            terms = [self.build_scalar(build_call(operator, self.rows)) for operator in ("first", "last")]
        return build_call("abs", Binary("-", *terms))

    def build_how_many(self) -> Form:
        rows, metric = self.rows, self.metric
        if not isinstance(metric, Column):
            return build_call(
                "card", build_call("streak", rows) if self.parse.has_intent("streak") and self.parse.filters else rows
            )
        expression = _get_metric_expression(metric)
        if self.parse.has_intent("distinct") or expression.kind is not Kind.NUMBER or expression.has_years:
            return build_call(
                "card", build_call("distinct", build_value_projection(ColumnExpression.from_column(metric), rows))
            )
        for operator in ("first", "last"):
            rows = build_call(operator, rows) if self.parse.has_intent(operator) else rows
        if self.sort_word or (
            any(item.is_equality and not get_profile(item.column).has_repeats for item in self.parse.filters[-1:])
            and len(self.parse.filters) == 1
        ):
            return build_value_projection(
                ColumnExpression.from_column(metric)
                if expression.view in ("", "number") and metric.kind is Kind.NUMBER
                else expression,
                build_call("first", self.build_ranking(rows) if self.sort_word else rows),
            )
        is_average = self.parse.intents["average"] & ~self.context.links.headers[metric].span
        return build_call("avg" if is_average else "sum", build_value_projection(expression, rows))

    def build_lookup(self) -> Form:
        return self.build_answer(self.rows)

    def build_other(self) -> Form:
        if not self.parse.has_intent("truth"):
            metrics = [mention.column for mention in self.parse.mentions if mention.column.kind is Kind.NUMBER]
            other_metrics = [column for column in metrics if column is not self.operands[Role.DIMENSION]][:1]
            return self.build_answer(
                build_call("gt", _get_metric_expression(other_metrics[0]).form, Number("0"), _ALL)
                if other_metrics
                else _ALL
            )
        if not self.parse.anchors:
            return build_call("exists", self.rows)
        is_greater = self.is_descending() if self.sort_word else get_span_start(self.parse.intents["after"]) >= 0
        return Binary(
            ">" if is_greater else "<", self.build_scalar(self.build_anchor(0)), self.build_scalar(self.build_anchor(1))
        )


_BUILD_METHODS: dict[QuestionType, Callable[[_FormBuilder], Form]] = {
    QuestionType.SORT_DIM: _FormBuilder.build_sort_dim,
    QuestionType.SORT_MET: _FormBuilder.build_sort_met,
    QuestionType.FIRST_LAST: _FormBuilder.build_first_last,
    QuestionType.BEF_AFTER: _FormBuilder.build_before_after,
    QuestionType.SAME_VALUE: _FormBuilder.build_same_value,
    QuestionType.POS_BOTH: _FormBuilder.build_both,
    QuestionType.A_OR_B: _FormBuilder.build_a_or_b,
    QuestionType.DIFFERENCE: _FormBuilder.build_difference,
    QuestionType.HOW_MANY: _FormBuilder.build_how_many,
    QuestionType.LOOKUP: _FormBuilder.build_lookup,
    QuestionType.OTHER_TYPE: _FormBuilder.build_other,
}


def build_form(context: QuestionContext, parse: Parse, predicted_operands: Mapping[Role, Operand]) -> Form:
    """`predicted_operands` has an operand for each role in `parse.missing`."""
    return _BUILD_METHODS[parse.type](_FormBuilder(context, parse, {**parse.operands, **predicted_operands}))
