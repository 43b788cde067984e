"""Tell whether arrays are the same, without keeping them."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse


def digest(arrays: Iterable[ArrayLike]) -> str:
    """A hash of some arrays' shapes and values."""
    hasher = hashlib.sha256()
    for array in map(np.ascontiguousarray, arrays):
        hasher.update(repr((array.shape, array.dtype.str)).encode())
        hasher.update(array.data)
    return hasher.hexdigest()


def row_hashes(counts: sparse.csr_array) -> np.ndarray:
    """64 bits that are equal for documents with the same counts, and 0 for an empty one.

    Saved models hold these, so the formula (SplitMix64 of each column) must not change.
    """
    salts = np.arange(1, counts.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        salts = (salts ^ (salts >> np.uint64(shift))) * np.uint64(factor)
    arrays = (counts.data.astype(np.uint64), counts.indices, counts.indptr)
    return sparse.csr_array(arrays, shape=counts.shape) @ salts
