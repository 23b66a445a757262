"""A report as one HTML page that needs no other file and no network."""

import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files

from funql.results.display import Display
from funql_app.reports.definition import Section

MAX_ROWS = 1000
PLOTLY_SCRIPT = files("plotly") / "package_data" / "plotly.min.js"

_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
_STYLE = """
body { max-width: 54rem; margin: 2rem auto; padding: 0 1rem; color: #1c1e21; font: 1rem/1.45 system-ui, sans-serif; }
section { margin: 2.2rem 0; break-inside: avoid; overflow-wrap: anywhere; }
h2 { font-size: 1.15rem; }
h2::first-letter, small::first-letter { text-transform: uppercase; }
small { display: block; margin-top: 0.3rem; color: #5c626b; }
.value { margin: 0; font-size: 1.8rem; font-weight: 600; }
.rows { max-height: 30rem; overflow: auto; overflow-wrap: normal; }
table { border-collapse: collapse; font-size: 0.9rem; }
th, td { padding: 0.2rem 0.7rem; border-bottom: 1px solid #d9dbdf; text-align: left; }
.measure { text-align: right; font-variant-numeric: tabular-nums; }
@media print { .rows { max-height: none; } }
"""
_DRAWING_SCRIPT = """
for (const chart of document.querySelectorAll("[data-figure]")) {
  const config = { displayModeBar: false, responsive: true };
  Plotly.newPlot(chart, { ...JSON.parse(chart.dataset.figure), config });
}
"""


def _render_display(display: Display) -> str:
    indices = display.indices[:MAX_ROWS]
    rows = display.get_readable_rows(indices)
    if len(rows) * len(display.columns) <= 1:
        return f'<p class="value">{escape(rows[0][0]) if rows else "No answer"}</p>'
    classes = [' class="measure"' * column.is_measure for column in display.columns]
    lines = ["".join(f"<th{style}>{escape(text)}</th>" for style, text in zip(classes, display.headers, strict=True))]
    for row, exact_row in zip(rows, display.get_exact_rows(indices), strict=True):
        titles = (f' title="{escape(exact)}"' * (exact != text) for text, exact in zip(row, exact_row, strict=True))
        cells = zip(classes, titles, row, strict=True)
        lines.append("".join(f"<td{style}{title}>{escape(text)}</td>" for style, title, text in cells))
    remainder = f"<small>The first {len(rows):,} of {len(display):,} rows. A workbook has them all.</small>"
    table = "".join(f"<tr>{line}</tr>\n" for line in lines)
    return f'<div class="rows"><table>{table}</table></div>{remainder * (len(display) > len(rows))}'


def _render_section(section: Section) -> str:
    result = section.result
    chart = f'<div data-figure="{escape(json.dumps(result.figure))}"></div>' if result.figure else ""
    remarks = "".join(f"<small>{escape(remark)}</small>" for remark in (result.explanation, *result.notes))
    answer = f"{chart}{_render_display(result.display)}{remarks}<small><code>{escape(section.form)}</code></small>"
    return f"<section><h2>{escape(section.question)}</h2>{answer}</section>\n"


def render_page(title: str, data_name: str, sections: Sequence[Section]) -> bytes:
    has_charts = any(section.result.figure for section in sections)
    scripts = [PLOTLY_SCRIPT.read_text(encoding="utf-8"), _DRAWING_SCRIPT] if has_charts else []
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}</title><style>{_STYLE}</style></head>
<body><h1>{escape(title)}</h1><small>Computed from {escape(data_name)}</small>
{"".join(map(_render_section, sections))}{"".join(f"<script>{script}</script>" for script in scripts)}</body></html>
""".encode(errors="replace")
