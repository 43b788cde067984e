"""Turn numeric labels into standard scores, and back."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from medjax.arrays.processes import ProcessGroup
from medjax.data.cells import Number, is_missing
from medjax.metrics.regression import Errors

_MARKS = {"point": (".", ","), "comma": (",", ".")}  # of decimals, and of thousands
_WRITTEN = {
    name: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?P<gap>[ '’{gap}])(?:\d{{2,3}}(?P=gap))*\d{{3}}|\d*)"
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?"
    )
    for name, (mark, gap) in _MARKS.items()
}
UNKNOWN = {"", "na", "n/a", "nan", "null", "none"}


@dataclass(frozen=True)
class ValueCodec:
    """A regression's scores are differences from `mean`, in the labels' own units."""

    mean: float
    spread: float
    n_tasks = 1

    @classmethod
    def learn(cls, y: Any, group: ProcessGroup = ProcessGroup()) -> tuple[ValueCodec, np.ndarray]:
        """Also return the [documents, 1] standard scores, with NaN where a label is unknown."""
        values = read_values(y)
        # Sorted, to round alike in any order.
        known = np.sort(group.concatenate(values[~np.isnan(values)]))
        if len(known) < 2 or known.min() == known.max():
            raise ValueError(
                f"training needs two different numbers; y has {len(known)} samples, all alike"
            )
        codec = cls(float(known.mean()), float(known.std()))
        return codec, ((values - codec.mean) / codec.spread).astype(np.float32)[:, None]

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0] + self.mean

    def members(self, targets: np.ndarray) -> np.ndarray:
        """The lowest and the highest stand for classes, which any training set must hold."""
        return targets == [np.nanmin(targets), np.nanmax(targets)]

    def compare(self, y: Any, scores: np.ndarray) -> Errors:
        values = read_values(y)
        if len(values) != len(scores):
            raise ValueError(f"x has {len(scores):,} documents but y has {len(values):,} labels")
        rows = np.flatnonzero(~np.isnan(values))
        if not rows.size:
            raise ValueError("no document has a label to score against")
        return Errors(values[rows], self.decode(scores)[rows], rows)

    def compare_targets(self, targets: np.ndarray, scores: np.ndarray) -> Errors:
        return self.compare(self.decode(targets * np.float64(self.spread)), scores)


def read_values(y: Any, decimal: str | None = None) -> np.ndarray:
    """Numbers, or text that holds them. What is missing becomes NaN.

    `decimal` is "point" or "comma"; by default, the text must show which it uses.
    """
    if y is None:
        raise ValueError("this model requires y to be passed, but the target y is None")
    if hasattr(y, "__array__"):
        y = np.asarray(y)
        if y.dtype.kind == "c":
            raise ValueError("Complex data not supported; pass real numbers")
        y = (y[:, 0] if y.shape[1:] == (1,) else y).tolist()
    if isinstance(y, str | bytes | Mapping | Set) or not isinstance(y, Iterable):
        raise TypeError("y must be a sequence of numbers")
    cells = list(y)
    decimal = decimal or decimal_mark(cells) or "point"
    return np.array([_number(cell, decimal) for cell in cells], np.float64)


def decimal_mark(
    cells: Iterable[Any], usual: str | None = None, group: ProcessGroup = ProcessGroup()
) -> str | None:
    """Whether these numbers have a decimal "point" or "comma"; None if it makes no difference.

    1.200 may be over a thousand. 1.5 in the same column shows that it is not; failing that, the
    `usual` mark decides, and without one it is an error.
    """
    examples: dict[str, str] = {}  # of what only one mark can read, and of what "both" can
    for text in sorted(
        {cell for cell in cells if _is_typed(cell) and ("." in cell or "," in cell)}
    ):
        readable = [name for name in _MARKS if _parse(text, name) is not None]
        if readable:
            examples.setdefault(readable[0] if len(readable) == 1 else "both", text)
    examples = {name: text for part in group.gather_json(examples) for name, text in part.items()}
    if examples.keys() >= _MARKS.keys():
        raise ValueError(
            f"{examples['point']!r} has a decimal point and {examples['comma']!r} a decimal "
            "comma; write each plain number in one way"
        )
    if examples.keys() == {"both"} and not usual:
        text = examples["both"]
        raise ValueError(
            f"{text!r} could be {_parse(text, 'point'):g} or {_parse(text, 'comma'):g}; give "
            "--decimal=point or --decimal=comma, or write each as one plain number"
        )
    return next(iter(examples.keys() & _MARKS.keys()), usual)


def _is_typed(cell: Any) -> bool:
    return isinstance(cell, str) and not isinstance(cell, Number)


def _parse(text: str, decimal: str) -> float | None:
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-").lower()
    if text in UNKNOWN:
        return np.nan
    if not (written := _WRITTEN[decimal].fullmatch(text)):
        return None
    try:
        return float(text.replace(written["gap"] or " ", "").replace(_MARKS[decimal][0], "."))
    except ValueError:
        return None


def _number(cell: Any, decimal: str) -> float:
    try:
        value = (
            _parse(cell, decimal)
            if _is_typed(cell)
            else np.nan
            if is_missing(cell)
            else float(cell)
        )
    except TypeError, ValueError:
        value = None
    if value is None:
        raise ValueError(
            f"the label {cell!r:.40} is not one plain number, which a regression needs; "
            "write it without units, or use a classifier"
        )
    if abs(value) >= 1e100:
        raise ValueError(f"the label {cell!r:.40} is infinite or too large")
    return value
