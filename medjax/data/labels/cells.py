"""Read a column of labels, whose cells may hold several each."""

import ast
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from medjax.arrays.processes import ProcessGroup
from medjax.data.labels.spelling import label_key, spellings

type Cell = str | tuple[str, ...]  # A blank string is no label, and () is none of several.

_SEPARATORS = ("|", ";", ",", "，", "\n", "/", " ")
_QUOTED = r"""\s*(?:'[^'\\]*'|"(?:[^"\\]|\\.)*"|-?[1-9]\d*|0)\s*"""
_LIST = re.compile(rf"\[(?:{_QUOTED}(?:,{_QUOTED})*)?\]")
_MANY_CLASSES = 100


def read_labels(
    cells: Sequence[Cell],
    separator: str | None = None,
    plural: bool = False,
    classes: Collection[str] | None = None,
    group: ProcessGroup = ProcessGroup(),
) -> tuple[list[Any], str | None]:
    """Each row's label, list of labels or None, and the separator that split the cells, if any.

    Args:
        cells: strings, or tuples of them.
        separator: what the user says is between labels; "none" for nothing.
        plural: whether the column's name says that a row may have several labels.
        classes: the labels of the model that the file is for, if there is one yet.
        group: the processes that hold the other cells, and must read theirs alike.
    """
    own = dict.fromkeys(cells)
    every = [
        x if isinstance(x, str) else tuple(x) for part in group.gather_json([*own]) for x in part
    ]
    texts = {cell.strip() for cell in every if isinstance(cell, str)} - {""}
    are_lists = separator is None and all(map(_LIST.fullmatch, texts))  # As pandas writes them.
    if separator is None and not are_lists:
        separator = _known_separator(texts, classes) if classes else _separator(texts, plural)
    separator = None if separator == "none" else separator

    def split(cell: Cell) -> list[str]:
        parts: Iterable[Any] = cell
        if isinstance(cell, str) and are_lists:
            parts = ast.literal_eval(cell.strip() or "[]")
        elif isinstance(cell, str):
            parts = cell.split(separator) if separator else [cell]
        return [label for part in parts if (label := str(part).strip())]

    pieces = {cell: split(cell) for cell in every}
    names = spellings({label for row in pieces.values() for label in row}, set(classes or ()))
    is_multi = bool(separator or (are_lists and texts)) or any(isinstance(x, tuple) for x in every)

    def read(cell: Cell) -> Any:
        if isinstance(cell, str) and not cell.strip():
            return None
        labels = [names[label] for label in pieces[cell]]
        return labels if is_multi else labels[0]

    return list(map(read, cells)), separator


def as_classes(cells: Sequence[Cell], group: ProcessGroup = ProcessGroup()) -> Sequence[Cell]:
    """Tuples that all hold one label, as one-hot columns give, are classes."""
    is_one_each = all(len(cell) == 1 for cell in cells if isinstance(cell, tuple))
    return ["".join(cell) for cell in cells] if all(group.gather_json(is_one_each)) else cells


def _pieces(cells: Collection[str], separator: str) -> set[str]:
    return {piece.strip() for cell in cells for piece in cell.split(separator)} - {""}


def _known_separator(cells: set[str], classes: Collection[str]) -> str | None:
    """The one that turns the most unknown cells into the model's classes."""
    known = set(map(label_key, classes))
    unknown = [cell for cell in cells if label_key(cell) not in known]
    mended = {
        separator: sum(set(map(label_key, _pieces([x], separator))) <= known for x in unknown)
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
