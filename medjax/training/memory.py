"""Refuse a fit that cannot fit in memory, before it starts."""

from pathlib import Path

import jax
import numpy as np
import psutil
from scipy import sparse

from medjax.corpus import count_type, round_vocabulary

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_RUNTIME = 0.5e9  # JAX, its compiler and one block's working arrays


def estimate(
    counts: sparse.csr_array, n_topics: int, n_tasks: int, n_samples: int, n_devices: int = 1
) -> float:
    """The peak bytes of a Gibbs fit: its tokens, count tables, multipliers and kept samples.

    They are for one of this process's `n_devices`, or for all of them if they share a CPU's memory.
    """
    n_docs, n_words = counts.shape
    doc_cell, word_cell = (count_type(counts.sum(axis=i)).itemsize for i in (1, 0))
    tokens = (16 + 2 * n_samples) * float(counts.data.sum()) + 16 * counts.nnz
    shared_out = tokens + n_docs * (n_topics * doc_cell + 12 * n_tasks)
    each = round_vocabulary(n_words) * n_topics * (word_cell + 0.125) + shared_out / n_devices
    pooled = 12 * n_words * n_topics if n_samples else 0
    return _RUNTIME + pooled + each * (n_devices if jax.default_backend() == "cpu" else 1)


def estimate_dense(counts: sparse.csr_array, n_topics: int, token_bytes: float = 40) -> float:
    """The same for a model that keeps several tables of floats."""
    n_docs, n_words = counts.shape
    return (
        _RUNTIME + token_bytes * float(counts.data.sum()) + n_topics * (16 * n_docs + 28 * n_words)
    )


def estimate_network(counts: sparse.csr_array, n_words: int, width: int, batch_size: int) -> float:
    """The same for a network with `width` weights a word, Adam's moments and one minibatch."""
    rows = min(batch_size, counts.shape[0])
    pairs = rows * counts.nnz / counts.shape[0] + np.diff(counts.indptr).max()
    return _RUNTIME + 40 * counts.nnz + (40 * n_words + 12 * pairs) * width + 12 * rows * n_words


def available() -> float:
    """The bytes of the accelerator, or else of the container or machine."""
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return limit
    contained = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(psutil.virtual_memory().total, int(contained) if contained.isdecimal() else 2**63)


def check(needed: float) -> None:
    if needed > (limit := available()):
        raise ValueError(
            f"training would need about {needed / 1e9:,.1f} GB of memory, past the limit of "
            f"{limit / 1e9:,.1f} GB here; use fewer topics, documents or words"
        )
