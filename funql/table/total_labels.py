"""The labels that make a row a candidate for being a total."""

import enum
import re

import numpy as np

from funql.columns import Column

_FOREIGN_LABELS = """summe zwischensumme gesamt gesamtsumme gesamtbetrag gesamtergebnis insgesamt totaal subtotaal
eindtotaal totale totalt somme suma summa razem celkem toplam yhteensä итого всего
合計 合计 总计 總計 小計 합계""".split()
_BALANCE_LABELS = r"(?:opening|closing) balance|balance due|(?:balance )?(?:carried|brought) forward|balance [bc]/[df]"
_BARE_LABEL = re.compile(
    rf"\W*+(?:(?:grand |sub[ -]?|sous-)?totals?|total g[eé]n[eé]ral|{_BALANCE_LABELS}|{'|'.join(_FOREIGN_LABELS)})\W*",
    re.IGNORECASE,
)
QUALIFIED_LABEL = re.compile(
    r"\W*+(?:(?P<before>(?:\S++ ){0,5}?)(?:(?:sub-?)?totals?\b(?: for)?(?P<after>.*)|(?<=\w )sum)|(?:\w+ )?career\W*)",
    re.IGNORECASE | re.DOTALL,
)
_WEAK_LABELS = (
    "overall sum result all average avg mean median min max minimum maximum highest lowest stdev count ytd".split()
)  # also ordinary values
FULL_MARKS_LABEL = re.compile(r"(?:max(?:imum)?\.?|full) (?:marks?|points|score)|(?:points|marks) possible|out of")
WEAK_LABEL = re.compile(
    rf"\W*+(?:{'|'.join(_WEAK_LABELS)}|all \w+|(?!above|below)\w+ (?:average|avg|mean|result)"
    rf"|{FULL_MARKS_LABEL.pattern}|(?:record|row) count|std\.? dev)\W*",
    re.IGNORECASE,
)
_SPREAD_LABEL = re.compile(r"s\.?[de]\.?|sem|std\.?(?: ?err(?:or)?)?|standard (?:deviation|error)|variance|range|cv|n")
"""It labels a statistic only below a mean, since SD and SE are also a state and a country."""
AVERAGE = re.compile("average|avg|mean")
_SUBTOTAL_PERIOD = re.compile(r"(?:q[1-4]|h[12])(?:\W*(?:fy)?\d{2,4})?", re.IGNORECASE)
DERIVED_LABEL = re.compile(
    r"(?:net|gross|operating) (?:\w+ )?(?:income|profit|loss|margin).*|ebit(?:da)?", re.IGNORECASE
)
"""A line of a financial statement that other lines determine. It stays data, since questions ask for it by name."""
LABEL_FRAGMENTS = ("tota", "career", "sum", "balance", "forward", *_FOREIGN_LABELS)
"""Every label that is not weak contains one of these, in lower case."""
LABEL_PATTERN = f"(?i){'|'.join(LABEL_FRAGMENTS)}"
"""A regular expression for engines, which finds every such label."""
_MAX_LABEL_LENGTH, _END_ROW_COUNT = 90, 10


class Label(enum.IntEnum):
    NONE = 0
    WEAK = 1
    QUALIFIED = 2
    """Such as "East Total", "Total sales" or "Colgate Total"."""
    BARE = 3


def _classify_label(text: str) -> Label:
    if len(text) > _MAX_LABEL_LENGTH:
        return Label.NONE
    if _BARE_LABEL.fullmatch(text):
        return Label.BARE
    return Label.QUALIFIED if QUALIFIED_LABEL.fullmatch(text) else Label(bool(WEAK_LABEL.fullmatch(text)))


def may_label_subtotal(text: str) -> bool:
    return not text or bool(_SUBTOTAL_PERIOD.fullmatch(text) or WEAK_LABEL.fullmatch(text))


def classify_column(column: Column) -> np.ndarray | None:
    """Return each row's label, or None if the column has none."""
    # A label in a column with no header, right of the first two, belongs to a box beside the table.
    if column.declared_kind or not (column.header or column.index < 2):
        return None
    if column.may_contain(LABEL_FRAGMENTS):
        labels = np.array(list(map(_classify_label, column.stripped_texts)), dtype=np.uint8)
        return labels[column.codes] if labels.any() else None
    # A weak label counts only if it occurs at either end.
    rows = range(column.row_count)
    weak_texts = {
        text
        for row in (*rows[:_END_ROW_COUNT], *rows[-_END_ROW_COUNT:])
        if _classify_label((text := column[row]).strip())
    }
    last_texts = [column[row] for row in rows[-_END_ROW_COUNT:]]
    for index, text in enumerate(last_texts):
        if text in weak_texts and AVERAGE.search(text.lower()):
            weak_texts.update(item for item in last_texts[index:] if _SPREAD_LABEL.fullmatch(item.strip().lower()))
    return np.array([text in weak_texts for text in column.texts], np.uint8)[column.codes] if weak_texts else None
