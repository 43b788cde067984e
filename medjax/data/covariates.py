"""Turn what else is known of each document, such as its author or year, into centred numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from medjax.data.columns import cell_text
from medjax.data.documents import is_missing
from medjax.data.values import read_values

MAX_FEATURES = 500
_MOST_CODES = 12  # Numbers with no more values than this are taken for categories.

Columns = dict[str, list[Any]]


class Feature(NamedTuple):
    column: str
    level: str | None  # the category that it marks; None for a number
    mean: float
    spread: float

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"


def as_columns(covariates: Any, n_docs: int) -> Columns:
    """From a table or mapping of columns, a matrix, or one column."""
    if covariates is None:
        return {}
    if not hasattr(covariates, "keys") or getattr(covariates, "ndim", 2) == 1:
        cells = np.array(covariates, object)
        if cells.ndim not in (1, 2):
            raise ValueError("covariates must be a column, a matrix, or a table of named columns")
        covariates = {"covariate": cells} if cells.ndim == 1 else dict(enumerate(cells.T))
    columns = {}
    for name in covariates.keys():  # noqa: SIM118  Iterating a table need not give its names.
        cells = covariates[name]
        column = list(cells) if isinstance(cells, Iterable) and not isinstance(cells, str) else []
        if len(column) != n_docs:
            raise ValueError(
                f"x has {n_docs:,} documents but the covariate {name!r} has {len(column):,} values"
            )
        columns[str(name)] = column
    return columns


def learn(columns: Columns) -> list[Feature]:
    features = []
    for name, cells in columns.items():
        levels = Counter(filter(None, _texts(cells)))
        if len(levels) > _MOST_CODES and len(values := _numbers(cells)):
            features.append(Feature(name, None, float(values.mean()), float(values.std()) or 1))
        else:
            total = levels.total()
            features += [Feature(name, level, levels[level] / total, 1) for level in sorted(levels)]
        if len(features) > MAX_FEATURES:
            raise ValueError(
                f"the covariates have over {MAX_FEATURES} categories, the limit, and {name!r} has "
                f"{len(levels):,}; group the rare ones"
            )
    return features


def encode(features: list[Feature], columns: Columns, n_docs: int) -> np.ndarray:
    """[documents, features]. What is missing, or a category that is new, is 0: the average."""
    if unknown := columns.keys() - {feature.column for feature in features}:
        raise ValueError(f"the model has no values of a covariate called {min(unknown)!r}")
    matrix = np.zeros((n_docs, len(features)), np.float32)
    for name, cells in columns.items():
        own = {i: feature for i, feature in enumerate(features) if feature.column == name}
        texts = np.array(_texts(cells), object)
        known = np.isin(texts, [feature.level for feature in own.values() if feature.level])
        for i, (_, level, mean, spread) in own.items():
            values = (
                read_values(cells) if level is None else np.where(known, texts == level, np.nan)
            )
            matrix[:, i] = np.nan_to_num((values - mean) / spread)
    return matrix


def _texts(cells: list[Any]) -> list[str]:
    return ["" if is_missing(cell) else cell_text(cell).strip() for cell in cells]


def _numbers(cells: list[Any]) -> np.ndarray:
    """Those that are known; none if any cell is something else."""
    try:
        values = read_values(cells)
    except ValueError:
        return np.empty(0)
    return values[~np.isnan(values)]
