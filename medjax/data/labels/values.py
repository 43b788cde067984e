"""Turn numeric labels into standard scores, and back."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from medjax.data.documents import is_missing
from medjax.metrics.regression import Errors
from medjax.team import Team

_COMMA = re.compile(r"[-+]?\d+,(\d+)")
_GROUPED = re.compile(
    r"[-+]?\d{1,3}(?P<gap>[ ,.'])\d{3}(?:(?P=gap)\d{3})*(?P<point>(?!(?P=gap))[.,]\d+)?"
)
UNKNOWN = {"", "na", "n/a", "nan", "null", "none"}


@dataclass(frozen=True)
class ValueCodec:
    """A regression's scores are differences from `mean`, in the labels' own units."""

    mean: float
    spread: float
    n_tasks = 1

    @classmethod
    def learn(cls, y: Any, team: Team = Team()) -> tuple[ValueCodec, np.ndarray]:
        """Also return the [documents, 1] standard scores, with NaN where a label is unknown."""
        values = read_values(y)
        known = np.sort(team.concatenate(values[~np.isnan(values)]))  # To round alike in any order.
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


def read_values(y: Any) -> np.ndarray:
    """Numbers, or text that holds them. What is missing becomes NaN."""
    if y is None:
        raise ValueError("this model requires y to be passed, but the target y is None")
    if hasattr(y, "__array__"):
        y = np.asarray(y)
        if y.dtype.kind == "c":
            raise ValueError("Complex data not supported; pass real numbers")
        y = (y[:, 0] if y.shape[1:] == (1,) else y).tolist()
    if isinstance(y, str | bytes | Mapping | Set) or not isinstance(y, Iterable):
        raise TypeError("y must be a sequence of numbers")
    cells = [_plain(cell) if isinstance(cell, str) else cell for cell in y]
    texts = [cell for cell in cells if isinstance(cell, str)]
    # 1,234 may be over a thousand; 1,5 in the same column shows that it is not.
    fractions = [match[1] for text in texts if (match := _COMMA.fullmatch(text))]
    decimal_comma = any(len(part) != 3 for part in fractions) and "." not in "".join(texts)
    return np.array([_number(cell, decimal_comma) for cell in cells], np.float64)


def _plain(text: str) -> str:
    """Without separators of thousands, where the number itself shows what they are."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    grouped = _GROUPED.fullmatch(text)
    if grouped and (grouped["point"] or grouped["gap"] == " " or text.count(grouped["gap"]) > 1):
        return text.replace(grouped["gap"], "")
    return text


def _number(cell: Any, decimal_comma: bool) -> float:
    is_text = isinstance(cell, str)
    try:
        if cell.lower() in UNKNOWN if is_text else is_missing(cell):
            return np.nan
        value = float(cell.replace(",", ".") if is_text and decimal_comma else cell)
    except TypeError, ValueError:
        raise ValueError(
            f"the label {cell!r:.40} is not one plain number, which a regression needs; "
            "write it without units or separators of thousands, or use a classifier"
        ) from None
    if not abs(value) < 1e100:
        raise ValueError(f"the label {cell!r:.40} is infinite or too large")
    return value
