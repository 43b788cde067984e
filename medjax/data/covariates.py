"""Turn what else is known of each document, such as its author or year, into centred numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from medjax.data.cells import Number, cell_text, fold_cell, is_missing
from medjax.data.dates import read_dates
from medjax.data.labels.spelling import label_key
from medjax.data.labels.values import UNKNOWN, decimal_mark, read_values

MAX_FEATURES = 500
_MOST_CODES = 12  # Numbers with no more values than this are taken for categories.
_NUMBER = re.compile(r"[-+−]?[\d.,' ]+(e[-+]?\d+)?")

type Columns = dict[str, list[Any]]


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


def with_mark(columns: Mapping[str, list[str]], decimal: str) -> dict[str, list[str]]:
    """With the columns of numbers rewritten plainly, given their decimal mark."""
    return {
        name: list(map(Number, _numbers(name, cells, decimal)))
        if _are_numbers(set(_keys(cells))) and read_dates(name, cells) is None
        else cells
        for name, cells in columns.items()
    }


def as_numbers(name: str, cells: list[Any]) -> np.ndarray | None:
    """With NaN for what is missing; None unless over two different cells, and most, are numbers."""
    levels = set(_keys(cells)) - UNKNOWN
    n_numbers = sum(map(_looks_numeric, levels))
    return _numbers(name, cells) if n_numbers > max(2, len(levels) / 2) else None


def as_categories(name: str, cells: list[Any]) -> tuple[list[str], np.ndarray]:
    """In order and as first spelt; and each cell's place among them, or -1 if it is missing."""
    keys = _keys(cells)
    spellings = dict(zip(keys[::-1], cells[::-1], strict=True))
    levels = sorted(filter(None, spellings), key=lambda key: (key.isdecimal() * len(key), key))
    if len(levels) > MAX_FEATURES:
        raise ValueError(
            f"{name!r} has {len(levels):,} categories, past the limit of {MAX_FEATURES}; group the "
            "rare ones"
        )
    places = {key: place for place, key in enumerate(levels)}
    names = [cell_text(spellings[key]).strip() for key in levels]
    return names, np.array([places.get(key, -1) for key in keys], int)


def learn(columns: Columns) -> list[Feature]:
    """A category is named as it is first spelt."""
    features = []
    for name, cells in columns.items():
        keys = _keys(cells)
        levels, spellings = (
            Counter(filter(None, keys)),
            dict(zip(keys[::-1], cells[::-1], strict=True)),
        )
        if _are_numbers(levels):
            values = _numbers(name, cells)
            spread = float(np.nanstd(values)) or 1
            features.append(Feature(name, None, float(np.nanmean(values)), spread))
        elif len(features) + len(levels) > MAX_FEATURES:
            raise ValueError(
                f"the covariates have over {MAX_FEATURES} categories, the limit, and {name!r} has "
                f"{len(levels):,}; group the rare ones"
            )
        else:
            for key in sorted(levels):
                share = levels[key] / levels.total()
                features.append(Feature(name, cell_text(spellings[key]).strip(), share, 1))
    return features


def encode(features: list[Feature], columns: Columns, n_docs: int) -> np.ndarray:
    """[documents, features]. What is missing, or a category that is new, is 0: the average."""
    if unknown := columns.keys() - {feature.column for feature in features}:
        raise ValueError(f"the model has no values of a covariate called {min(unknown)!r}")
    matrix = np.zeros((n_docs, len(features)), np.float32)
    for name, cells in columns.items():
        own = [i for i, feature in enumerate(features) if feature.column == name]
        _, levels, means, spreads = zip(*(features[i] for i in own), strict=True)
        if levels[0] is None:
            values = _numbers(name, cells)[:, None]
        else:
            places = {key: place for place, key in enumerate(_keys(levels))}
            chosen = np.array([places.get(key, -1) for key in _keys(cells)], int)
            values = np.vstack([np.eye(len(own)), np.full(len(own), np.nan)]).astype("f4")[chosen]
        matrix[:, own] = np.nan_to_num((values - means) / spreads)
    return matrix


def _keys(cells: Iterable[Any]) -> list[str]:
    return ["" if is_missing(cell) else _key(fold_cell(cell)) for cell in cells]


def _key(text: str) -> str:
    """1 and 1.0 are one category, but 1.1 and 1.10 may not be."""
    return text if "." in (key := label_key(text)) else key


def _are_numbers(levels: Iterable[str]) -> bool:
    return sum(map(_looks_numeric, levels)) > _MOST_CODES


def _looks_numeric(key: str) -> bool:
    return bool(_NUMBER.fullmatch(key))


def _numbers(name: str, cells: list[Any], decimal: str | None = None) -> np.ndarray:
    try:
        decimal = decimal or decimal_mark(cells)
    except ValueError as error:
        raise ValueError(f"in the covariate {name!r}, {error}") from None
    try:
        return read_values(cells, decimal)
    except ValueError:
        odd = (key for key in _keys(cells) if key not in UNKNOWN and not _looks_numeric(key))
        raise ValueError(
            f"the covariate {name!r} is numbers, but {next(odd, 'a cell')!r} is not a plain one; "
            "mend it, or leave it empty"
        ) from None
