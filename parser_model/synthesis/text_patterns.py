"""Expand text patterns into sentences, and add typing noise to them."""

import re
from random import Random

_CHOICE = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")
_PREFIX_PATTERN = (
    "(please|can you tell me|tell me|I need to know|quick question:|I'd like to know|could you check|ok,|so)"
)
_SUFFIX_PATTERN = """(so far|to date|altogether|please|according to the sheet|in this export|over the whole period|all told|exactly)
(that we|we|we've|we have) (had|seen|handled|logged|recorded|processed|tracked|measured|got|dealt with|listed|know of)
(in|at) (our system|the report|the list|this dataset|the company|the business|the spreadsheet)"""
_ABBREVIATIONS = {
    "average": "avg",
    "number of": "no. of",
    "percentage": "%",
    "percent": "pct",
    "what is": "whats",
    "with": "w/",
}


def expand_pattern(random: Random, pattern: str, **slots: object) -> str:
    """Expand a random line of `pattern`: (a|b) is a choice, [a|b] an optional choice, and {name} a key of `slots`."""
    text = random.choice(pattern.strip().splitlines())

    def choose_alternative(match: re.Match[str]) -> str:
        if match[1] is None and random.random() < 0.5:
            return ""
        return random.choice((match[2] if match[1] is None else match[1]).split("|"))

    while _CHOICE.search(text):
        text = _CHOICE.sub(choose_alternative, text)
    return " ".join(text.format(**slots).split())


def pluralize_noun(noun: str) -> str:
    if noun.endswith("person"):
        return noun.removesuffix("person") + "people"
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if re.search(r"(ss|us|x|ch|sh)$", noun) else "" if re.search(r"(s|ed|by|to)$", noun) else "s")


def _misspell_word(random: Random, word: str) -> str:
    index = random.randrange(1, len(word) - 1)
    before, letter, following, after = word[:index], word[index], word[index + 1], word[index + 2 :]
    middles = (following + letter, following, letter * 2 + following, random.choice("aeiou") + following)
    return before + random.choice(middles) + after


def add_typing_noise(random: Random, sentence: str) -> str:
    if random.random() < 0.04:
        sentence = f"{expand_pattern(random, _PREFIX_PATTERN)} {sentence}"
    if random.random() < 0.1:
        sentence = f"{sentence} {expand_pattern(random, _SUFFIX_PATTERN)}"
    if random.random() < 0.12:
        sentence = re.sub(r"(?<=\b(?:is|of|as)) the\b", " our", sentence, count=1)
    for phrase, abbreviation in _ABBREVIATIONS.items():
        if random.random() < (0.25 if phrase == "average" else 0.07):
            sentence = re.sub(rf"\b{phrase}\b", abbreviation, sentence)
    words = sentence.replace(" ,", ",").replace(" 's", "'s").split()
    if random.random() < 0.15:
        words = [word for word in words if word not in ("the", "a")]
    long_word_indices = [i for i, word in enumerate(words) if len(word) > 5 and word.isalpha()]
    if long_word_indices and random.random() < 0.1:
        index = random.choice(long_word_indices)
        words[index] = _misspell_word(random, words[index])
    sentence = " ".join(words).strip(" ,") + "?" * (random.random() < 0.6)
    return sentence.lower() if random.random() < 0.4 else sentence[0].upper() + sentence[1:]
