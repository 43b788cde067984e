"""The cells of a table, and the names of its columns, as text."""

import datetime
import re
import unicodedata
from decimal import Decimal
from typing import Any

ABSENT = sentinel("ABSENT")  # the cell of a JSON object that lacks the field


class Number(str):
    """The text of a cell that its file stores as a number, so that a dot is a decimal point."""


def is_missing(value: Any) -> bool:
    """Whether a cell is None, NaN or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def fold_name(name: str) -> str:
    """A header without its case or spacing."""
    return " ".join(re.split(r"[\s_\u200b\ufeff-]+", name.casefold())).strip()


def cell_text(value: Any) -> str:
    """A cell as it would be typed: a spreadsheet's 7.0 is 7, and a missing value is empty."""
    if isinstance(value, str):
        return value
    if value is ABSENT or is_missing(value):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, datetime.date):
        return value.isoformat()
    return Number(value) if isinstance(value, float | Decimal) else str(value)


def fold_cell(value: Any) -> str:
    """Equal for cells that differ only in case, in Unicode form or in the spaces round them."""
    return unicodedata.normalize("NFKC", cell_text(value)).strip().casefold()
