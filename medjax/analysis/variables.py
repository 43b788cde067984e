"""Read a covariate as categories, numbers or dates, to set the topics' shares against it."""

import warnings
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import numpy as np

from medjax.data import covariates as coding
from medjax.data.dates import periods, read_dates

_FEW_NUMBERS, _BANDS = 40, 10
_YEAR = np.timedelta64(31_556_952, "s")


class Variable(NamedTuple):
    """Its groups are its categories, bands of its numbers, or periods of its dates."""

    name: str
    kind: Literal["categories", "numbers", "dates"]
    groups: np.ndarray  # each document's, or -1 if its value is missing
    labels: list[str]  # of the groups, in order
    positions: np.ndarray  # of the groups: their numbers, mean values or first days
    values: np.ndarray  # of the documents: for dates, years from 1970


def read_variables(
    covariates: Any, n_docs: int, categories: Collection[str] = ()
) -> list[Variable]:
    """From a table or mapping of columns, or one column. Those in `categories` are taken so."""
    if getattr(covariates, "ndim", 0) == 1:
        covariates = {getattr(covariates, "name", None) or "covariate": covariates}
    columns = coding.as_columns(covariates, n_docs)
    if not columns:
        raise ValueError("give at least one covariate")
    categories = [categories] if isinstance(categories, str) else categories
    if unknown := set(categories) - columns.keys():
        raise ValueError(f"{min(unknown)!r} is not among the covariates, {list(columns)}")
    variables = [_read(name, cells, name in categories) for name, cells in columns.items()]
    if empty := [variable.name for variable in variables if not variable.labels]:
        raise ValueError(f"no document has a value of {empty[0]!r}; fill it in, or leave it out")
    return variables


def warn_if_trained_on(model: Any, variables: list[Variable]) -> None:
    trained = {feature[0] for feature in model.fitted_.inputs.get("covariates", ())}
    if model.head.has_labels and model.layout_:
        trained.update(model.layout_.label_columns)
    if seen := [variable.name for variable in variables if variable.name in trained]:
        message = f"the model was trained on {seen[0]!r}, which shaped its topics and these effects"
        warnings.warn(message, stacklevel=3)


def _read(name: str, cells: list[Any], is_categories: bool) -> Variable:
    if not is_categories and (days := read_dates(name, cells)) is not None:
        known = ~np.isnat(days)
        starts, labels = periods(days[known])
        starts, firsts, groups = np.unique(starts, return_index=True, return_inverse=True)
        years = (days - np.datetime64("1970-01-01")) / _YEAR
        return Variable(
            name, "dates", _spread(groups, known), labels[firsts].tolist(), starts, years
        )
    if not is_categories and (values := coding.as_numbers(name, cells)) is not None:
        return _banded(name, values)
    levels, groups = coding.as_categories(name, cells)
    return Variable(name, "categories", groups, levels, np.arange(len(levels)), groups)


def _banded(name: str, values: np.ndarray) -> Variable:
    known = values[~np.isnan(values)]
    edges = np.unique(known)
    if len(edges) > _FEW_NUMBERS:
        edges = np.unique(np.quantile(known, np.arange(_BANDS) / _BANDS, method="lower"))
    groups = np.searchsorted(edges, known, "right") - 1
    highs = np.full(len(edges), -np.inf)
    np.maximum.at(highs, groups, known)
    labels = [
        f"{low:.10g}" if low == high else f"{low:.6g} to {high:.6g}"
        for low, high in zip(edges, highs, strict=True)
    ]
    means = np.bincount(groups, known) / np.bincount(groups)
    return Variable(name, "numbers", _spread(groups, ~np.isnan(values)), labels, means, values)


def _spread(groups: np.ndarray, known: np.ndarray) -> np.ndarray:
    every = np.full(len(known), -1)
    every[known] = groups
    return every
