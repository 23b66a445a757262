"""Tables in HTML pages, parsed as the HTML standard says, with the text that a browser shows."""

import re
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from funql.errors import TableError
from funql.readers.contents import MAX_COLUMNS, Contents, ReadOptions, check_grid_size, choose_sheet
from funql.readers.grid import read_grid
from funql.readers.rows import Merge, Row
from funql.readers.streams import decode_text

_DECLARED_CHARSET = re.compile(rb"<meta[^>]+charset", re.IGNORECASE)
_REMOVING_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_HIDING_STYLE = re.compile(rf"{_REMOVING_STYLE.pattern}|visibility\s*:\s*(?:hidden|collapse)", re.IGNORECASE)
_CSS_COMMENT_OR_AT_RULE = re.compile(r"/\*.*?(?:\*/|\Z)|@[^{};]*+\{(?:[^{}]++|\{[^{}]*+\})*+\}", re.DOTALL)
_BLOCK_TAGS = frozenset({"br", "p", "div", "li", "tr", "table", "hr", "dd", "dt"})
_LENGTH_UNIT = re.compile(r"(?<![^\W\d])(?:[kcm]?m|ft|mi|in|yd)$")
_WHOLE_PRICE = re.compile(r"[$€£]\s?\d[\d,]*\.?$")
_SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_MAX_COLSPAN = 1000  # as in the standard
_MAX_DOMINATED_SHARE = 0.1


def _find_hidden(page: LexborHTMLParser, hiding_style: re.Pattern[str]) -> set[int]:
    """Return the ids of the elements that an attribute, an inline style or an unconditional style rule hides."""
    hidden = page.css("script, style, template, [hidden]")
    hidden += [node for node in page.css("[style]") if hiding_style.search(node.attributes["style"] or "")]
    for style in page.css("style"):
        for rule in _CSS_COMMENT_OR_AT_RULE.sub("", style.text()).split("}"):
            selector, _, declarations = rule.partition("{")
            if hiding_style.search(declarations):
                with suppress(SelectolaxError):  # a browser ignores a rule with an invalid selector too
                    hidden += page.css(selector.strip())
    return {node.mem_id for node in hidden}


def _format_superscript(mark: str, preceding: str) -> str:
    """Return what a superscript adds to the `preceding` text. A footnote mark adds nothing."""
    if mark in ("st", "nd", "rd", "th", "%"):
        return mark
    if re.fullmatch(r"\.?\d\d", mark) and _WHOLE_PRICE.search(preceding):
        return "." * (not preceding.endswith(".")) + mark.lstrip(".")
    if mark in ("$", "€", "£"):
        return mark
    is_exponent = re.fullmatch(r"[-−]?\d+", mark) and re.search(r"(?<![\d.,])10$", preceding)
    return (
        mark.translate(_SUPERSCRIPTS) if is_exponent or (mark in ("2", "3") and _LENGTH_UNIT.search(preceding)) else ""
    )


def _extract_text(cell: LexborNode, hidden: set[int]) -> str:
    pieces: list[str] = []
    stack: list[LexborNode | None] = [cell]
    while stack:
        node = stack.pop()
        if node is None:
            pieces.append("\0")
        elif node.is_text_node:
            pieces.append(node.text_content or "")
        elif node.is_element_node and node.mem_id not in hidden:
            if node.tag == "sup":
                pieces.append(_format_superscript(node.text().strip(), "".join(pieces[-3:])[-40:]))
                continue
            if node.tag in _BLOCK_TAGS:
                pieces.append("\0")
                stack.append(None)
            pieces.append(" " * (node.tag in ("td", "th")))
            stack.extend(reversed(list(node.iter(include_text=True))))
    return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(pieces).split("\0"))))


def _iter_children(node: LexborNode, tags: tuple[str, ...], hidden: set[int]) -> Iterator[LexborNode]:
    return (child for child in node.iter() if child.tag in tags and child.mem_id not in hidden)


def _list_sections(table: LexborNode, hidden: set[int]) -> list[list[LexborNode]]:
    """Return the rows of each of the table's own row groups, in the order that they are displayed."""
    sections = (section for tag in ("thead", "tbody", "tfoot") for section in _iter_children(table, (tag,), hidden))
    return [list(_iter_children(section, ("tr",), hidden)) for section in sections]


def _parse_span(cell: LexborNode, attribute: str, limit: int) -> int:
    match = re.match(r"\s*\+?(\d{1,6})", cell.attributes.get(attribute) or "")
    return min(limit, int(match[1]) or (limit if attribute == "rowspan" else 1)) if match else 1


def _build_grid(table: LexborNode, hidden: set[int], removed: set[int], name: str) -> tuple[list[Row], list[Merge]]:
    sections = _list_sections(table, hidden)
    row_count = sum(map(len, sections))
    rows: list[Row] = []
    merges: list[Merge] = []
    covered_until: list[int] = []  # for each column, the first row that no cell above reaches
    for section in sections:
        section_stop = len(rows) + len(section)  # a rowspan ends with its row group
        for index, row_node in enumerate(section, len(rows)):
            row: Row = []
            for cell in row_node.iter():
                # A cell that is not displayed leaves the grid; one that is only invisible keeps its slot.
                if cell.tag not in ("td", "th") or cell.mem_id in removed:
                    continue
                while len(row) < len(covered_until) and covered_until[len(row)] > index:
                    row.append("")
                height, width = (
                    _parse_span(cell, "rowspan", section_stop - index),
                    _parse_span(cell, "colspan", _MAX_COLSPAN),
                )
                if height > 1 or width > 1:
                    merges.append(Merge(range(index, index + height), range(len(row), len(row) + width)))
                covered_until[len(row) : len(row) + width] = [index + height] * width
                row += [_extract_text(cell, hidden), *[""] * (width - 1)]
                check_grid_size(row_count, len(covered_until), name)
                check_grid_size(1, len(covered_until), name, 2 * MAX_COLUMNS)
            rows.append(row)
    # A title may span more columns than the table has.
    width = max((index + 1 for row in rows for index, text in enumerate(row) if text), default=0)
    merges = [merge._replace(columns=range(merge.columns.start, min(width, merge.columns.stop))) for merge in merges]
    return [(row + [""] * width)[:width] for row in rows], [merge for merge in merges if merge.columns]


def _count_data_cells(table: LexborNode, hidden: set[int]) -> int:
    """Return the number of the table's own cells, or 0 if it is hidden or only lays out other content."""
    ancestor: LexborNode | None = table
    while ancestor is not None:
        if ancestor.mem_id in hidden:
            return 0
        ancestor = ancestor.parent
    rows = [row for section in _list_sections(table, hidden) for row in section]
    cell_count = sum(1 for row in rows for _ in _iter_children(row, ("td", "th"), hidden))
    has_header = any(next(_iter_children(row, ("th",), hidden), None) for row in rows[:3])
    is_layout = not has_header and 10 * (len(table.css("table")) - 1) > cell_count
    return 0 if len(rows) < 2 or is_layout or table.attributes.get("role") == "presentation" else cell_count


class Page:
    """The tables of an HTML page, with the interface of a `Workbook`."""

    def __init__(self, content: bytes, name: str, encoding: str | None) -> None:
        if not encoding and _DECLARED_CHARSET.search(content, 0, 1024):
            page = LexborHTMLParser(content, encoding=True)
        else:
            page = LexborHTMLParser(decode_text(content, name, encoding))
        if not (tables := page.css("table")):
            raise TableError(f"{name} is HTML or XML, but has no <table>")
        self._name, self._hidden = name, _find_hidden(page, _HIDING_STYLE)
        self._removed = _find_hidden(page, _REMOVING_STYLE)
        sizes = {index: _count_data_cells(table, self._hidden) for index, table in enumerate(tables)}
        sizes = {index: size for index, size in sizes.items() if size or len(tables[index].css("table")) == 1}
        self._tables, self._sizes = [tables[index] for index in sizes], list(sizes.values())
        self._titles: list[str] = []
        for number, table in enumerate(self._tables, 1):
            captions = (_extract_text(node, self._hidden) for node in _iter_children(table, ("caption",), self._hidden))
            title = " ".join(next(captions, "").split())
            self._titles.append(title if title and title not in self._titles else f"table {number}")

    def list_tables(self) -> list[str]:
        """Return the titles of the tables that are above `_MAX_DOMINATED_SHARE` of the largest."""
        min_size = _MAX_DOMINATED_SHARE * max(self._sizes)
        return [
            title for title, size in zip(self._titles, self._sizes, strict=True) if size > min_size
        ] or self._titles[:1]

    def read_sheet(self, options: ReadOptions) -> Contents:
        candidates = list(map(self._titles.index, self.list_tables()))
        index = choose_sheet(self._titles, candidates, options.sheet, self._name, "table")
        has_other_tables = options.sheet is None and sum(map(bool, self._sizes)) > 1
        notes = [
            f"read the largest table, number {index + 1} of {len(self._tables)}, which --sheet overrides"
        ] * has_other_tables
        rows, merges = _build_grid(self._tables[index], self._hidden, self._removed, self._name)
        return read_grid(
            rows, self._name, f"table {index + 1} of an HTML page", options.header_row, merges, notes=notes
        )
