"""The grammar's lexicon. `_` joins the words of a phrase."""

INTENTS = {
    "count": "how_many number_of total_number count how_often amount_of the_number how_much how_long",
    "highest": "most highest largest greatest biggest longest tallest maximum max heaviest widest deepest top best "
    "majority more greater higher larger bigger longer taller heavier better slowest oldest older",
    "lowest": "least lowest smallest fewest shortest minimum lightest worst less fewer lower smaller shorter lighter "
    "worse fastest faster quickest youngest younger",
    "first": "first earliest earlier 1st top initial opening",
    "last": "last latest later final bottom most_recent most_recently recent newest",
    "before": "before previous previously prior preceding preceded precedes above ahead",
    "after": "after next following followed follows below behind succeeded successor under",
    "same": "same as_many as_much equal tied",
    "or": "or",
    "than": "than",
    "both": "both",
    "difference": "difference many_more much_more many_less much_less many_fewer much_longer much_higher much_taller "
    "much_larger much_faster much_bigger much_greater years_between days_between long_after years_after years_before "
    "years_passed time_between long_between gap",
    "sum": "total combined sum altogether together",
    "average": "average mean",
    "distinct": "different distinct unique",
    "not": "not no t never without zero other_than besides except excluding aside_from apart_from",
    "other": "other else another besides also",
    "streak": "consecutive consecutively in_a_row straight",
    "listed": "listed list chart table",
    "only": "only",
    "frequent": "often common frequent frequently times",
}

PREFIX_COMPARISONS = {
    "gt": "more_than greater_than higher_than larger_than bigger_than longer_than taller_than heavier_than older_than "
    "later_than slower_than over above after exceed exceeds exceeded exceeding past beyond",
    "lt": "less_than fewer_than lower_than smaller_than shorter_than younger_than earlier_than faster_than under "
    "below before prior_to previous_to",
    "ge": "at_least no_less_than no_fewer_than minimum_of since",
    "le": "at_most no_more_than up_to within maximum_of until",
}
"""Comparisons that precede their bound: "more than 10 wins"."""

POSTFIX_COMPARISONS = {
    "ge": "or_more or_higher or_greater or_above or_over or_later or_after or_longer at_least and_above "
    "and_up and_over",
    "le": "or_less or_fewer or_lower or_below or_under or_earlier or_before or_better at_most and_under and_below",
}
"""Comparisons that follow their bound: "10 or more wins"."""

NEGATED_COMPARISONS = {"gt": "le", "le": "gt", "lt": "ge", "ge": "lt"}

QUESTION_WORDS = frozenset("which what who whom whose when where name list many much".split())
HEADWORD_PRONOUNS = frozenset("who whom whose when where".split())
"""Question words that are their own headword."""

RANK_HEADERS = frozenset("rank position pos place placing finish standing seed ranking peak pick".split())
"""In these columns the best and highest is 1."""
RANK_WORDS = frozenset("highest higher best better top lowest lower worst worse".split())
AGE_WORDS = frozenset("oldest older youngest younger".split())
"""The oldest has the highest age, but the lowest date."""
QUALITY_WORDS = frozenset("best better top worst worse".split())
"""The best time is the lowest."""
