"""Read a DataFrame of numbers by its columns' names, and make one. Only that needs pandas."""

import importlib.util
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
lazy import pandas as pd

from medjax.corpus import as_counts


def holds_numbers(x: Any) -> bool:
    """Whether it is a pandas or Polars DataFrame whose columns are all of numbers."""
    if not (hasattr(x, "columns") and hasattr(x, "dtypes")):
        return False
    return all(
        kind.is_numeric() if hasattr(kind, "is_numeric") else kind.kind in "biuf"
        for kind in set(x.dtypes)
    )


def column_names(x: Any) -> list[str] | None:
    """None if it is no DataFrame, or if its columns are only numbered in order."""
    names = list(getattr(x, "columns", ()))
    if names == list(range(len(names))):
        return None
    name, repeats = Counter(map(str, names)).most_common(1)[0]
    if repeats > 1:
        raise ValueError(f"{repeats} columns are called {name!r}; give each a name of its own")
    return list(map(str, names))


def counts_of(frame: Any) -> tuple[sparse.csr_array, list[str] | None]:
    """Its counts, and their words."""
    if hasattr(frame, "sparse"):
        return as_counts(frame.sparse.to_coo()), column_names(frame)
    values = np.asarray(frame)
    if values.dtype.kind == "O":  # pandas' nullable types, or a mix
        values = frame.to_numpy(float, na_value=np.nan)
    return as_counts(values), column_names(frame)


def as_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    if not importlib.util.find_spec("pandas"):
        raise ModuleNotFoundError("tables need pandas; install medjax[notebook]")
    return pd.DataFrame(dict(columns))
