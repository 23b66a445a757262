"""Cue words, which trigger moves. `_` joins the words of a phrase."""

from collections import defaultdict

from parser_model.linking.question import Question, WordMask, build_span

_MORE = "more greater higher larger bigger longer taller later heavier wider deeper hotter warmer wetter pricier "
_MORE += "farther further richer stronger busier dearer costlier"
_LESS = "less fewer lower smaller shorter earlier lighter cheaper colder cooler drier narrower poorer weaker"
_AMBIGUOUS_COMPARATIVES = "better worse faster slower older younger newer quicker"
_MOST = "most highest largest greatest biggest longest tallest maximum max top heaviest widest deepest majority peak "
_MOST += "hottest warmest wettest priciest farthest furthest richest strongest busiest dearest costliest"
_LEAST = "least lowest smallest fewest shortest minimum min lightest bottom cheapest coldest coolest driest poorest "
_LEAST += "narrowest weakest quietest"
_AMBIGUOUS_SUPERLATIVES = "best worst fastest slowest oldest youngest newest closest quickest leader leading led leads"
_BEFORE = "before previous previously prior preceding preceded precede precedes above ahead earlier"
_AFTER = "after next following followed follows below behind succeeded successor later under subsequent"
_OVER = f"{_MORE} {_AMBIGUOUS_COMPARATIVES} over above after exceed exceeds exceeded exceeding beyond past surpassed"
_UNDER = f"{_LESS} {_AMBIGUOUS_COMPARATIVES} under below before prior previous"
_EACH = "by per each every breakdown break split across grouped broken distribution monthly yearly annual daily "
_EACH += "weekly quarterly wise vs"
_PERCENT = "percent percentage pct share proportion portion growth rate"

CUES = {
    "gt": f"{_OVER} since below top topped outweigh",
    "lt": f"{_UNDER} until within above higher",
    "ge": "at_least or_more or_higher or_greater or_above or_over or_later or_after or_worse and_above and_up since "
    "minimum no_less no_fewer from starting or_longer or_older reach reaches reached onward onwards and_over or_better",
    "le": "at_most or_less or_fewer or_lower or_below or_under or_better or_earlier or_before and_under no_more "
    "up_to top within through until by maximum at_least or_higher or_younger and_below not_more",
    "not": "not no t other besides except excluding aside apart without outside never non neither nor but else another "
    "exclude ignoring excl isnt arent dont didnt wasnt werent doesnt",
    "none": "no not t zero without never none scoreless blank missing empty unknown fail failed shutout shutouts "
    "nothing null lack lacks lacking non isnt arent dont didnt wasnt werent doesnt havent neither nor yet still "
    "blanks nulls false out_of excluding unrecorded",
    "some": "any a an at_least have has had with won win scored listed charted filled recorded positive increase gain",
    "negative": "negative loss losses lost lose below_zero deficit freezing red overdrawn",
    "win": "win wins won winning winner victory victories beat champion top gold",
    "loss": "lose loses lost loss losses losing defeat defeats",
    "draw": "tie ties tied draw draws drawn drew same equal equals match matches matched exactly own identical",
    "unlike": "differ differs different differed mismatch mismatched not t other changed else another",
    "exceeds": f"{_OVER} late overdue overran outnumber outnumbered outnumbers beat missed early outscored",
    "trails": f"{_UNDER} late overdue early short missed ahead behind",
    "reaches": "met meet meets reached reach hit at_least at_most within on_time by or_equal or_before no_more",
    "or": "or and either both combined together between nor vs versus plus",
    "involving": "involving involve involved either play played playing feature featured featuring",
    "max": f"{_MOST} {_MORE} {_AMBIGUOUS_SUPERLATIVES} {_AMBIGUOUS_COMPARATIVES} last latest recent recently",
    "min": f"{_LEAST} {_LESS} {_AMBIGUOUS_SUPERLATIVES} {_AMBIGUOUS_COMPARATIVES} first earliest top highest higher "
    "winner won",
    "nth": f"{_MOST} {_LEAST} {_AMBIGUOUS_SUPERLATIVES} last latest earliest",
    "top": f"{_MOST} {_LEAST} {_AMBIGUOUS_SUPERLATIVES} first last latest earliest",
    "first": "first top earliest 1st oldest initial opening debut start beginning earlier before winner",
    "last": "last bottom final latest recent recently newest end current later",
    "prev": _BEFORE,
    "next": _AFTER,
    "before": f"{_BEFORE} until",
    "after": f"{_AFTER} since",
    "streak": "consecutive consecutively row straight streak succession",
    "same": "same equal tied tie also other besides as_many as_much share shared shares identical along similar like",
    "above": f"{_MORE} {_AMBIGUOUS_COMPARATIVES} above over after next below exceed behind",
    "below": f"{_LESS} {_AMBIGUOUS_COMPARATIVES} below under before next after above previous higher ahead",
    "group": f"{_MOST} {_LEAST} {_AMBIGUOUS_SUPERLATIVES} {_MORE} {_LESS} {_EACH} common often frequent frequently "
    "only once twice same multiple times popular or main repeated rarest mode over under above below duplicate "
    "duplicates at_least average avg",
    "each": _EACH,
    "most": f"{_MOST} {_MORE} common often frequent frequently popular main multiple twice best leads mode",
    "least": f"{_LEAST} {_LESS} only once worst rarest",
    "repeated": "multiple more_than_once twice same repeated more_than_one duplicate duplicates",
    "totals": "total overall all combined altogether career sum",
    "project": "which who what name when where whom whose list tell show",
    "number": "how_many how_much how_long number what",
    "count": "how_many number count total how_often amount",
    "distinct": "different distinct unique types kinds various separate",
    "sum": "total sum combined altogether together overall all how_many how_much add cumulative",
    "avg": "average mean avg typical typically averages averaged avrage averge avergae",
    "median": "median middle",
    "difference": "difference differences gap between how_many_more how_much how_long than apart range spread margin "
    "more less fewer increase decrease change how_many_years how_many_days compared diff minus vs versus "
    "above below behind ahead after before separate separated separates higher lower longer older younger",
    "change": "risen grown change changed increase increased rise rose grow grew growth gain gained drop dropped fall "
    "fell fallen decrease decreased decline declined minus delta up down improve improved improvement",
    "subtract": "difference gap between minus range spread margin swing net profit diff days long longest shortest "
    "time delay late later over under than exceeded exceed overrun variance left remaining turnaround took take "
    "shortfall surplus ahead behind short beat improved saved saving savings discount markup wait waited overshoot "
    "quickest fastest slowest within unused spare loss lost nights stay stayed staying lasted",
    "money": "net profit saved saving savings discount markup",
    "add": "and combined total sum together plus",
    "multiply": "times multiplied x product revenue value worth total sales spend spent cost",
    "ratio": "ratio per divided times relative rate density share proportion percent percentage fraction pct "
    "for_every for_each out_of twice double half",
    "members": "share shared same common tie tied ties duplicate duplicates duplicated",
    "combined": "combined total totals together scoring most least fewest goals points runs scored",
    "items": f"{_MOST} {_LEAST} {_MORE} {_LESS} how_many number multiple only two several",
    "home": "home",
    "against": "against vs versus beat missed miss met meet exceeded exceed exceeds overran short shortfall surplus "
    "their its own ahead behind unused spare left remaining over under within",
    "years": "years how_long longest shortest longer shorter age",
    "bounded": "after before since ago until",
    "percent": _PERCENT,
    "fraction": "fraction",
}

WEAK_CUE_LISTS = ("combined", "items", "home", "years", "against", "money")
"""Keys of `CUES` whose words are equally likely to name a column or a value."""

INCREASING_WORDS = frozenset(
    f"""{_MORE} {_MOST} over above after exceed exceeds exceeded exceeding excess beyond since up latest last recent
    newest""".split()
)
DECREASING_WORDS = frozenset(
    f"{_LESS} {_LEAST} under below before prior until earliest first rarest sooner soonest".split()
)
NEGATIONS = frozenset(
    """not no t non never without missing blank empty lack lacking excluding except besides outside neither nor zero
    didnt dont doesnt isnt arent wasnt werent havent""".split()
)

YES_NO_OPENERS = frozenset("is are was were did does do has have had can could will true any".split())

OPPOSITES = {
    frozenset(pair): pair
    for pair in (
        tuple(words.split("/"))
        for words in """more/less more/fewer greater/less higher/lower larger/smaller bigger/smaller longer/shorter
        taller/shorter after/before later/earlier above/below over/under faster/slower better/worse older/younger
        increase/decrease increased/decreased up/down greater/lower greater/lesser
        greater/fewer bigger/less heavier/lighter rise/fall grow/shrink grew/shrank""".split()
    )
}
"""Antonyms that a question may offer as its two answers; the word for the greater value comes first."""

_LISTS_BY_PHRASE: dict[tuple[str, ...], list[str]] = defaultdict(list)
for _name, _phrases in CUES.items():
    for _phrase in set(_phrases.split()):
        _LISTS_BY_PHRASE[tuple(_phrase.split("_"))].append(_name)

_BOUND_PHRASES = (("at", "least"), ("at", "most"))
_NON_SUPERLATIVES = frozenset("west test interest forest request guest harvest contest rest invest chest".split())


def find_cues(question: Question) -> dict[str, WordMask]:
    """Return the span of `question`'s words in each cue list. "truth" is the verb that starts a yes/no question."""
    words = question.words
    cue_spans = dict.fromkeys([*CUES, "truth", ""], 0)
    for start, word in enumerate(words):
        if words[start - 1 : start + 1] in _BOUND_PHRASES:
            continue  # "at least" is not a superlative
        for end in range(start + 1, min(start + 3, len(words)) + 1):
            for name in _LISTS_BY_PHRASE.get(words[start:end], ()):
                cue_spans[name] |= build_span(start, end)
        is_clause_start = start == 0 or question.text[: question.offsets[start][0]].rstrip()[-1] in ",.:;"
        is_request = word in ("can", "could", "will") and words[start + 1 : start + 2] in (("you",), ("i",), ("we",))
        if word in YES_NO_OPENERS and (is_clause_start or word == "true") and not is_request:
            cue_spans["truth"] |= 1 << start
            cue_spans["bounded"] |= 1 << start
        if word.endswith("est") and len(word) > 5 and word not in _NON_SUPERLATIVES and (word,) not in _LISTS_BY_PHRASE:
            for name in ("max", "min", "nth", "top", "group", "most", "least"):
                cue_spans[name] |= 1 << start
        if word == "than" and start and words[start - 1].endswith("er") and (words[start - 1],) not in _LISTS_BY_PHRASE:
            for name in ("gt", "lt", "exceeds", "trails"):
                cue_spans[name] |= 1 << start - 1
    return cue_spans
