"""Text normalization: comparisons ignore case and accents, on whole texts or word by word."""

import re
import unicodedata
from collections.abc import Sequence

# Letters that Unicode does not decompose into a base letter and an accent.
_STROKED_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe"})
_ACCENTS = re.compile("[\u0300-\u036f\ufeff\u200b]")

WORD = re.compile(r"[^\W_]+(?:(?<=\d)[.,:](?=\d)[^\W_]+)*")
"""A run of letters and digits. 3.5, 1,200 and 10:30 are one word each."""
_PUNCTUATION, _SPACES = re.compile(r"[^\w\n ](?<!\d[.,:](?=\d))"), re.compile("  +")
_CASE_SENSITIVE_ID = r"[0-9a][0-9A-Za-z]{5}0(?=[0-9]*[A-Za-z])[0-9A-Za-z]{8}"
"""As Salesforce's reports write ids: 15 characters, of which the last count in base 62."""
CASE_SENSITIVE_ID, _CASE_SENSITIVE_LINE = re.compile(_CASE_SENSITIVE_ID), re.compile(rf"\n{_CASE_SENSITIVE_ID}\n")
_ASCII_PUNCTUATION = {code: " " for code in range(128) if not chr(code).isalnum() and chr(code) not in "\n.,:"}


def fold_text(text: str) -> str:
    """Remove case, accents and surrounding whitespace."""
    if text.isascii():
        return text.lower().strip()
    folded = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(_STROKED_LETTERS)
    return unicodedata.normalize("NFC", folded).strip()  # recomposes Hangul syllables and voiced kana


def fold_texts(texts: Sequence[str]) -> list[str]:
    lines = "\n".join(texts)
    is_plain = lines.isascii() and lines.count("\n") == len(texts) - 1
    return list(map(str.strip, lines.lower().split("\n")) if is_plain else map(fold_text, texts))


def build_text_key(text: str) -> str:
    """Return what equal texts share: the folded text, unless it is a `CASE_SENSITIVE_ID`."""
    return stripped if CASE_SENSITIVE_ID.fullmatch(stripped := text.strip()) else fold_text(text)


def has_case_sensitive_ids(stripped_texts: Sequence[str]) -> bool:
    return bool(_CASE_SENSITIVE_LINE.search("\n".join(["", *stripped_texts, ""])))


def build_text_keys(stripped_texts: Sequence[str]) -> list[str]:
    has_ids = has_case_sensitive_ids(stripped_texts)
    return list(map(build_text_key, stripped_texts)) if has_ids else fold_texts(stripped_texts)


def split_words(text: str) -> list[str]:
    return WORD.findall(fold_text(text))


def build_word_lines(texts: Sequence[str]) -> str:
    """Return one line per text, holding its `split_words` between spaces. All texts are processed in one pass."""
    lines = " \n ".join(texts)
    if lines.count("\n") >= len(texts):
        lines = " \n ".join(text.replace("\n", " ") for text in texts)
    lines = fold_text(f"_{lines} \n_").translate(_ASCII_PUNCTUATION)
    if not lines.isascii() or any(mark in lines for mark in ".,:"):
        lines = _PUNCTUATION.sub(" ", lines)
    return (_SPACES.sub(" ", lines) if "  " in lines else lines)[:-1] if texts else ""


def find_phrase(word_lines: str, phrase: Sequence[str]) -> list[int]:
    """Return the indices of the `word_lines` that contain the words of `phrase` consecutively."""
    needle, line_indices = f" {' '.join(phrase)} ", []
    line_index = offset = 0
    while phrase and (match_offset := word_lines.find(needle, offset)) >= 0:
        line_index += word_lines.count("\n", offset, match_offset)
        line_indices.append(line_index)
        offset = word_lines.index("\n", match_offset)
    return line_indices


def to_identifier(header: str) -> str:
    """Return `header` in lower case, with `_` between its words."""
    return "_".join(re.findall(r"[^\W_]+", fold_text(header)))


def split_header(header: str) -> list[str]:
    """Return the folded words of `header`, which may be in camel case."""
    return to_identifier(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)).split("_")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def join_phrases(phrases: Sequence[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, (", ".join(phrases[:-1]), *phrases[-1:])))
