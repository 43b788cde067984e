"""Read a column of labels, whose cells may hold several each."""

import ast
import re
from collections.abc import Collection
from typing import Any

_SEPARATORS = ("|", ";", ",", "，", "\n", "/", " ")
_QUOTED = r"""\s*(?:'[^'\\]*'|"(?:[^"\\]|\\.)*"|-?[1-9]\d*|0)\s*"""
_LIST = re.compile(rf"\[(?:{_QUOTED}(?:,{_QUOTED})*)?\]")
_MANY_CLASSES = 100


def read_labels(
    cells: list[Any],
    separator: str | None = None,
    plural: bool = False,
    classes: Collection[str] | None = None,
) -> tuple[list[Any], str | None]:
    """Each row's label, list of labels or None, and the separator that split the cells, if any.

    Args:
        cells: strings, or lists of them.
        separator: what the user says is between labels; "none" for nothing.
        plural: whether the column's name says that a row may have several labels.
        classes: the labels of the model that the file is for, if there is one yet.
    """
    cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
    distinct = {cell for cell in cells if isinstance(cell, str) and cell}
    if separator is None and all(map(_LIST.fullmatch, distinct)):  # As pandas writes lists.
        lists = {cell: list(map(str, ast.literal_eval(cell))) for cell in distinct}
        cells = [lists.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]
    elif separator is None:
        separator = _known_separator(distinct, classes) if classes else _separator(distinct, plural)
    separator = None if separator == "none" else separator

    def read(cell: Any) -> Any:
        if isinstance(cell, str) and not (cell and separator):
            return cell or None
        parts = cell.split(separator) if isinstance(cell, str) else cell
        return [label for part in parts if (label := part.strip())]

    return list(map(read, cells)), separator


def _pieces(cells: Collection[str], separator: str) -> set[str]:
    return {piece.strip() for cell in cells for piece in cell.split(separator)} - {""}


def _known_separator(cells: set[str], classes: Collection[str]) -> str | None:
    """The one that turns the most unknown cells into the model's classes."""
    known = set(classes)
    mended = {
        separator: sum(_pieces([cell], separator) <= known for cell in cells - known)
        for separator in _SEPARATORS
    }
    best = max(mended, key=mended.__getitem__)
    return best if mended[best] else None


def _separator(cells: set[str], plural: bool) -> str | None:
    """Cells are combinations if their pieces are fewer than they are, or stand alone as well."""
    for separator in _SEPARATORS:
        joined = {cell for cell in cells if separator in cell}
        pieces = _pieces(joined, separator)
        recombined = len(pieces | (cells - joined)) < len(cells) and len(pieces) > 1
        if separator in "/ ":  # These are usually part of a name.
            suspect = recombined and len(cells) >= _MANY_CLASSES
        else:
            suspect = recombined or len(pieces & cells) > max(len(pieces) / 2, 1)
        if suspect and plural and separator not in "/ ":
            return separator
        if suspect:
            raise ValueError(
                f"its {len(cells):,} different labels, such as {min(joined)!r}, look like "
                f"combinations of {len(_pieces(cells, separator)):,}; split them with "
                f"--label_separator={separator!r}, or keep them with --label_separator=none"
            )
    return None
