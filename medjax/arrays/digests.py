"""Tell whether arrays are the same, without keeping them."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike


def digest(arrays: Iterable[ArrayLike]) -> str:
    """A hash of some arrays' shapes and values."""
    hasher = hashlib.sha256()
    for array in map(np.ascontiguousarray, arrays):
        hasher.update(repr((array.shape, array.dtype.str)).encode())
        hasher.update(array.data)
    return hasher.hexdigest()
