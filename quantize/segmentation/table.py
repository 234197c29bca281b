"""Tables of labels as CSV or JSON."""

import csv
import json
from collections.abc import Iterable
from io import StringIO
from typing import Any

from quantize.errors import check_choice

Row = dict[str, Any]
TABLE_FORMATS = "csv", "json"
# A spreadsheet would take a cell that starts so for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def _cell(name: str, value: Any) -> Any:
    if name == "file" and value.lstrip(" ").startswith(FORMULA_STARTS):
        return "./" + value  # still the same file, since such a path is relative
    return f"{value:.10g}" if isinstance(value, float) else value


def encode_table(rows: Iterable[Row], format: str) -> bytes:
    check_choice("a table's format", format, TABLE_FORMATS)
    rows = list(rows)
    if format == "json":
        return ("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n").encode()
    text = StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows({name: _cell(name, value) for name, value in row.items()} for row in rows)
    content = text.getvalue()
    # Excel needs the mark to read names as UTF-8, and other readers are spared it where possible.
    return content.encode("utf-8" if content.isascii() else "utf-8-sig", "backslashreplace")
