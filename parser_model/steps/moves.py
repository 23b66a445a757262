"""Every kind of step, with its type and its cost under the hand-set prior.

A trained model knows a move by its place in this list, and is refused if the list has changed since.
"""

from __future__ import annotations

from functools import partial

from parser_model.steps.step import Move, Needs, Slot

_ROWS, _GROUPS, _VALUES = (Slot.ROWS,), (Slot.GROUPS,), (Slot.VALUES,)
_ANYTHING, _SOME, _ONE, _SEVERAL, _CHOSEN, _UNTOUCHED = Needs

_test = partial(Move, takes=_ROWS, gives=_ROWS, needs=_ANYTHING, is_test=True)

MOVES = {
    move.name: move
    for move in (
        # Filters on what the question names.
        _test("eq", cost=0.6),
        _test("has", cost=0.7),
        _test("ne", cost=1.3, cues="not", uncued=None),
        _test("or", cost=1.0, cues="or", uncued=None),
        _test("or_else", cost=1.5, cues="or", uncued=None, searched=False),
        _test("any_column", cost=1.4, cues="involving", uncued=1.0, searched=False),
        _test("gt", cost=1.0, cues="gt", uncued=2.0),
        _test("ge", cost=1.0, cues="ge", uncued=1.5),
        _test("lt", cost=1.0, cues="lt", uncued=2.0),
        _test("le", cost=1.0, cues="le", uncued=1.5),
        _test("between", cost=0.6),
        _test("missing", cost=1.5, searched=False),
        # Filters with no literal in the question.
        _test("blank", cost=1.6, cues="none", uncued=None),
        _test("filled", cost=1.8, cues="some", uncued=0.4),
        _test("zero", cost=1.5, cues="none", uncued=None),
        _test("nonzero", cost=1.8, cues="some", uncued=0.4),
        _test("negative", cost=1.5, cues="negative", uncued=None),
        _test("one", cost=1.7, cues="win", uncued=None),
        _test("yes", cost=1.0),
        _test("no", cost=1.2, cues="none", uncued=1.0),
        _test("ahead", cost=1.5, cues="win", uncued=None),
        _test("behind", cost=1.5, cues="loss", uncued=None),
        _test("level", cost=1.5, cues="draw", uncued=None),
        _test("unlike", cost=1.8, cues="unlike", uncued=None, searched=False),
        _test("exceeds", cost=1.8, cues="exceeds", uncued=None),
        _test("trails", cost=1.8, cues="trails", uncued=None),
        _test("reaches", cost=1.8, cues="reaches", uncued=None, searched=False),
        _test("within", cost=1.8, cues="reaches", uncued=None, searched=False),
        Move("above_average", _ROWS, _ROWS, _SEVERAL, 1.5, "avg", None, searched=False),
        Move("below_average", _ROWS, _ROWS, _SEVERAL, 1.5, "avg", None, searched=False),
        Move("totals", _ROWS, _ROWS, _UNTOUCHED, 1.0, "totals", 1.0),
        # Rank and position.
        Move("max", _ROWS, _ROWS, _SEVERAL, 1.2, "max", 1.8),
        Move("min", _ROWS, _ROWS, _SEVERAL, 1.2, "min", 1.8),
        Move("nth_max", _ROWS, _ROWS, _SEVERAL, 1.4, "nth", None),
        Move("nth_min", _ROWS, _ROWS, _SEVERAL, 1.4, "nth", None),
        Move("top", _ROWS, _ROWS, _SEVERAL, 1.6, "top", None),
        Move("bottom", _ROWS, _ROWS, _SEVERAL, 1.6, "top", None),
        Move("first", _ROWS, _ROWS, _SEVERAL, 0.7, "first", 1.5),
        Move("last", _ROWS, _ROWS, _SEVERAL, 0.7, "last", 1.8),
        Move("first_k", _ROWS, _ROWS, _SEVERAL, 1.0, "first", None),
        Move("last_k", _ROWS, _ROWS, _SEVERAL, 1.0, "last", None),
        Move("nth", _ROWS, _ROWS, _SEVERAL, 1.3),
        Move("prev", _ROWS, _ROWS, _CHOSEN, 0.7, "prev", 2.5),
        Move("next", _ROWS, _ROWS, _CHOSEN, 0.7, "next", 2.5),
        Move("before", _ROWS, _ROWS, _CHOSEN, 0.9, "before", None),
        Move("after", _ROWS, _ROWS, _CHOSEN, 0.9, "after", None),
        Move("streak", _ROWS, _ROWS, _CHOSEN, 0.6, "streak", None),
        # Rows that compare with the one on the stack.
        Move("same", _ROWS, _ROWS, _ONE, 1.0, "same", None),
        Move("above", _ROWS, _ROWS, _ONE, 1.3, "above", None),
        Move("below", _ROWS, _ROWS, _ONE, 1.3, "below", None),
        # Groups. They are judged by their number of rows, until a step gives them another figure.
        Move("group", _ROWS, _GROUPS, _SOME, 0.6, "group", None),
        Move("each_sum", _GROUPS, _GROUPS, _SOME, 1.2, "sum", 1.0, searched=False),
        Move("each_avg", _GROUPS, _GROUPS, _SOME, 1.2, "avg", 1.5, searched=False),
        Move("each_median", _GROUPS, _GROUPS, _SOME, 1.2, "median", None, searched=False),
        Move("each_max", _GROUPS, _GROUPS, _SOME, 1.5, "max", None, searched=False),
        Move("each_min", _GROUPS, _GROUPS, _SOME, 1.5, "min", None, searched=False),
        Move("each_distinct", _GROUPS, _GROUPS, _SOME, 1.2, "distinct", None, searched=False),
        Move("most", _GROUPS, _GROUPS, _SEVERAL, 0.3, "most", 1.0),
        Move("least", _GROUPS, _GROUPS, _SEVERAL, 0.4, "least", 1.5),
        Move("nth_most", _GROUPS, _GROUPS, _SEVERAL, 1.2, "nth", None, searched=False),
        Move("nth_least", _GROUPS, _GROUPS, _SEVERAL, 1.2, "nth", None, searched=False),
        Move("top_groups", _GROUPS, _GROUPS, _SEVERAL, 1.2, "top", None, searched=False),
        Move("bottom_groups", _GROUPS, _GROUPS, _SEVERAL, 1.2, "top", None, searched=False),
        Move("repeated", _GROUPS, _GROUPS, _SEVERAL, 0.8, "repeated", None),
        Move("having_eq", _GROUPS, _GROUPS, _SEVERAL, 1.2),
        Move("having_gt", _GROUPS, _GROUPS, _SEVERAL, 1.4, "gt", None),
        Move("having_ge", _GROUPS, _GROUPS, _SEVERAL, 1.4, "ge", None),
        Move("having_lt", _GROUPS, _GROUPS, _SEVERAL, 1.6, "lt", None, searched=False),
        Move("having_le", _GROUPS, _GROUPS, _SEVERAL, 1.6, "le", None, searched=False),
        Move("key", _GROUPS, _VALUES, _CHOSEN, 0.2, "project", 0.5),
        Move("figure", _GROUPS, _VALUES, _ONE, 1.0, "count", 1.0),
        Move("count_groups", _GROUPS, _VALUES, _CHOSEN, 0.6, "count", 1.5),
        Move("avg_of_groups", _GROUPS, _VALUES, _SOME, 1.0, "avg", None, searched=False),
        Move("breakdown", _GROUPS, _VALUES, _SOME, 0.4, "each", None, searched=False),
        # Values.
        Move("project", _ROWS, _VALUES, _SOME, 0.2, "project", 0.3, paired=True),
        Move("part", _ROWS, _VALUES, _SOME, 0.9, "project", 0.3),
        Move("number", _ROWS, _VALUES, _SOME, 0.8, "number", 0.5, paired=True),
        Move("count", _ROWS, _VALUES, _ANYTHING, 0.2, "count", 2.5, paired=True),
        Move("distinct", _ROWS, _VALUES, _SEVERAL, 0.2, "distinct", 1.5),
        Move("sum", _ROWS, _VALUES, _SEVERAL, 1.0, "sum", 1.5, paired=True),
        Move("avg", _ROWS, _VALUES, _SEVERAL, 0.5, "avg", None, paired=True),
        Move("median", _ROWS, _VALUES, _SEVERAL, 0.5, "median", None, paired=True),
        Move("range", _ROWS, _VALUES, _SEVERAL, 1.0, "difference", None),
        Move("quotient", _ROWS, _VALUES, _SOME, 1.2, "ratio", None, searched=False),
        Move("percentage", _ROWS, _VALUES, _SOME, 1.2, "percent", None, searched=False),
        Move("column_growth", _ROWS, _VALUES, _SOME, 1.4, "percent", None, searched=False),
        Move("position", _ROWS, _VALUES, _ONE, 2.2, paired=True),
        Move("exists", _ROWS, _VALUES, _ANYTHING, 0.2, "truth", None),
        # Across columns whose headers are years.
        Move("year_of_max", _ROWS, _VALUES, _ONE, 1.2, "max", None),
        Move("year_of_min", _ROWS, _VALUES, _ONE, 1.2, "min", None),
        Move("sum_of_years", _ROWS, _VALUES, _SOME, 1.6, "sum", None),
        Move("avg_of_years", _ROWS, _VALUES, _SOME, 1.2, "avg", None),
        # No answer: the rows are none, or the table has no column for some of the question's words.
        Move("nothing", _ROWS, _VALUES, _ANYTHING, 0.0, searched=False),
        Move("absent", _ROWS, _VALUES, _UNTOUCHED, 2.0, searched=False),
        # Two operands. "push" starts the second from every row, and "dup" from the rows of the first.
        Move("push", (), _ROWS, _CHOSEN, 0.4),
        Move("dup", (), _ROWS, _SOME, 0.8, searched=False),
        Move("swap", (), _ROWS, _CHOSEN, 0.4, searched=False),
        Move("bound", (), _VALUES, _SOME, 1.5, "truth", None, searched=False),
        Move("difference", _VALUES * 2, _VALUES, _ONE, 0.2, "difference", None),
        Move("change", _VALUES * 2, _VALUES, _ONE, 0.6, "change", None, searched=False),
        Move("reversed_change", _VALUES * 2, _VALUES, _ONE, 0.6, "change", None, searched=False),
        Move("growth", _VALUES * 2, _VALUES, _ONE, 0.6, "percent", None, searched=False),
        Move("reversed_growth", _VALUES * 2, _VALUES, _ONE, 0.6, "percent", None, searched=False),
        Move("ratio", _VALUES * 2, _VALUES, _ONE, 0.6, "ratio", None, searched=False),
        Move("share", _VALUES * 2, _VALUES, _ONE, 0.4, "percent", None, searched=False),
        Move("fraction", _VALUES * 2, _VALUES, _ONE, 0.4, "fraction", None, searched=False),
        Move("greater", _VALUES * 2, _VALUES, _ONE, 0.3, "truth", None),
        Move("less", _VALUES * 2, _VALUES, _ONE, 0.3, "truth", None),
        Move("equal", _VALUES * 2, _VALUES, _ONE, 0.5, "truth", None),
        Move("over", _VALUES * 2, _VALUES, _ONE, 0.6, "truth", None, searched=False),
        Move("under", _VALUES * 2, _VALUES, _ONE, 0.6, "truth", None, searched=False),
        Move("at_least", _VALUES * 2, _VALUES, _ONE, 0.6, "truth", None, searched=False),
        Move("choice", _VALUES * 2, _VALUES, _ONE, 0.2),
        Move("reversed_choice", _VALUES * 2, _VALUES, _ONE, 0.6),
    )
}
