"""Generate synthetic headers and cells in common export formats."""

import datetime
import math
import re
from collections.abc import Callable
from random import Random

import pycountry

from parser_model.linking.places import find_aliases
from parser_model.synthesis.domains import Concept, load_pools

HEADER_STYLES: list[Callable[[list[str]], str]] = [
    *["_".join] * 3,
    *[lambda words: " ".join(words).title()] * 2,
    lambda words: " ".join(words).capitalize(),
    lambda words: "".join(word.title() for word in words),
    lambda words: words[0] + "".join(word.title() for word in words[1:]),
    lambda words: "_".join(words).upper(),
    "".join,
]
DATE_STYLES = [
    *["%Y-%m-%d"] * 6,
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d %H:%M:%S",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d %b %Y",
    "%b %d, %Y",
]
FLAG_STYLES = [("1", "0"), ("1", "0"), ("yes", "no"), ("Yes", "No"), ("Y", "N"), ("TRUE", "FALSE"), ("true", "false")]

_ABBREVIATIONS = dict(
    pair.split(":")
    for pair in """number:no amount:amt quantity:qty date:dt average:avg total:tot customer:cust department:dept
    percent:pct category:cat product:prod price:prc temperature:temp weight:wt count:cnt manager:mgr employee:emp
    account:acct balance:bal location:loc hours:hrs year:yr payment:pmt revenue:rev duration:dur distance:dist""".split()
)
_TAG_PREFIXES = ["M", "K-", "OP", "ST-", "U1"]
_RANGE = re.compile(r"(-?\d+(?:\.(\d+))?)\.\.(\d+) ?(.*)")


def abbreviate_header(random: Random, words: list[str]) -> list[str]:
    if len(words) > 2 and random.random() < 0.3:
        return ["".join(word[0] for word in words).upper()]
    return [
        _ABBREVIATIONS.get(word)
        or (word if len(word) < 7 else random.choice([word, word[:4], word[0] + re.sub("[aeiou]", "", word[1:])[:3]]))
        for word in words
    ]


def generate_pool_value(random: Random, pool: str) -> str:
    """Return a value from `pool`, or one composed from several pools."""

    def choose_value(name: str) -> str:
        return random.choice(load_pools()[name])

    if pool in load_pools():
        return choose_value(pool)
    word = "".join(choose_value("syllables") for _ in range(random.choice((2, 2, 3)))).title()
    return {
        "people": f"{choose_value('given')} {choose_value('family')}",
        "firms": f"{random.choice([word, choose_value('things'), choose_value('family')])} {choose_value('firm endings')}",
        "brands": word,
        "places": random.choice([word, f"{choose_value('qualities')} {choose_value('things')}"]),
        "titles": f"{random.choice(['', '', 'The '])}{choose_value('qualities')} {choose_value('things')}",
        "products": f"{random.choice([word, choose_value('qualities')])} {choose_value('goods')}",
        "tags": f"{random.choice(_TAG_PREFIXES)}{random.randint(1, 40):02}",
        "codes": word.upper()[:4],
        "addresses": f"{choose_value('given')}@{choose_value('things')}.example".lower(),
    }[pool]


def generate_labels(random: Random, concept: Concept, count: int) -> dict[str, str]:
    """Return up to `count` distinct cells, each mapped to its text in a question."""
    if not concept.values[0].startswith("@"):
        chosen = random.sample(concept.values, min(count, len(concept.values)))
        return {value.partition("=")[0]: value.rpartition("=")[2] for value in chosen}
    pool = concept.values[0][1:]
    names = list(dict.fromkeys(generate_pool_value(random, pool) for _ in range(3 * count)))[:count]
    if pool == "countries" and random.random() < 0.4:
        code = random.choice(["alpha_2", "alpha_3"])
        return {getattr(pycountry.countries.lookup(name.replace("Turkey", "TR")), code): name for name in names}
    if pool == "states" and random.random() < 0.5:
        return {find_aliases(name.lower())[0].upper(): name for name in names}
    style = random.choice([str] * 8 + [str.lower, str.upper, lambda name: name.lower().replace(" ", "_")])
    return {style(name): name for name in names}


def generate_identifiers(random: Random, count: int) -> list[str]:
    start, prefix = (
        random.choice([1, 100, 1000, 20000, 500000]),
        random.choice(["", "", "", "A", "TX-", "INV-", "R", "C-"]),
    )
    return [f"{prefix}{start + i:0{4 * bool(prefix)}}" for i in range(count)]


def get_unit(concept: Concept) -> str:
    match = _RANGE.fullmatch("".join(concept.values[:1]))
    return match[4] if match else ""


def generate_numbers(random: Random, concept: Concept, count: int, style: str) -> list[str]:
    """`style` is "plain", "marked" (with a currency sign or a unit), or "fraction" (for a percentage)."""
    match = _RANGE.fullmatch(concept.values[0])
    assert match, concept
    low, high, decimal_count, unit = float(match[1]), float(match[3]), len(match[2] or ""), match[4]
    if low > 0 and high > 200 * low:
        values = [math.exp(random.uniform(math.log(low), math.log(high))) for _ in range(count)]
    else:
        values = [
            random.triangular(low, high, low + (high - low) / 4) if random.random() < 0.9 else low for _ in range(count)
        ]
    if style == "fraction":
        return [f"{value / 100:.{decimal_count + 2}f}" for value in values]
    pattern = (
        {"$": "${:,.{}f}", "%": "{:.{}f}%"}.get(unit, f"{{:,.{{}}f}} {unit}".strip())
        if style == "marked"
        else "{:.{}f}"
    )
    return [pattern.format(value, decimal_count) for value in values]


def generate_datetimes(random: Random, count: int) -> list[datetime.datetime]:
    start = datetime.datetime(random.randint(1995, 2026), random.choice([1, 1, random.randint(1, 12)]), 1)
    minutes = random.choice([120, 360, 360, 720, 1100, 1800]) * 24 * 60
    datetimes = [start + datetime.timedelta(minutes=random.randrange(minutes)) for _ in range(count)]
    return sorted(datetimes) if random.random() < 0.6 else datetimes
