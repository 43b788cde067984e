"""Run inference over a sparse count matrix, in batches of a few fixed shapes."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from scipy import sparse

from medjax.arrays.compiling import bounded_jit
from medjax.arrays.indexing import ceil_div
from medjax.arrays.sharding import by_device
from medjax.engines.inference import Batch, Topics, expected_counts
from medjax.engines.tiling import tile

_PAIRS = 32
_CPU_TILES = 64  # A batch's rows of φ then stay in cache through every EM step.
_ACCELERATOR_TILES = 4096
_MAX_THREADS = 8

_expected_counts = bounded_jit(expected_counts)


def infer_proportions(
    topics: Topics, counts: sparse.csr_array, alpha: float, n_steps: int
) -> np.ndarray:
    """E[z̄], [documents, topics]. An empty document gets the prior's answer, 1/K."""
    expected = map_documents(
        lambda batch: _expected_counts(topics, batch, alpha, n_steps), counts, len(topics.scales)
    )
    return normalised(expected)


def normalised(weights: np.ndarray) -> np.ndarray:
    """Make each row sum to 1, in place. A row of zeros gets equal shares."""
    weights[~weights.any(axis=1)] = 1
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def map_documents(
    function: Callable[..., jax.Array], counts: sparse.csr_array, width: int, *tables: np.ndarray
) -> np.ndarray:
    """[documents, width], from a compiled `function` that gives a row for each of a batch's.

    It is given the batch, and then its documents' rows of any `tables`.
    """
    results = np.empty((counts.shape[0], width), np.float32)
    doc_tiles = np.maximum(ceil_div(np.diff(counts.indptr), _PAIRS), 1)

    def run(job: tuple[slice, int]) -> None:
        docs, n_tiles = job
        batch = _make_batch(counts, docs, n_tiles)
        n_docs = docs.stop - docs.start
        rows = (np.pad(table[docs], [(0, n_tiles - n_docs), (0, 0)]) for table in tables)
        results[docs] = np.asarray(function(batch, *rows))[:n_docs]

    jobs = list(_plan(doc_tiles))
    if len(jobs) == 1:
        run(jobs[0])
    else:  # A batch is too small for XLA to thread, and JAX releases the interpreter lock.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            list(pool.map(run, jobs))
    return results


def _plan(doc_tiles: np.ndarray) -> Iterator[tuple[slice, int]]:
    """Cut the documents into runs that fit a batch. Only a long document gets a larger one."""
    usual = by_device(_CPU_TILES, _ACCELERATOR_TILES)
    ends = np.cumsum(doc_tiles)
    start = 0
    while start < len(doc_tiles):
        n_tiles = usual
        while n_tiles < doc_tiles[start]:
            n_tiles *= 4
        stop = int(np.searchsorted(ends, ends[start] - doc_tiles[start] + n_tiles, side="right"))
        yield slice(start, stop), n_tiles
        start = stop


def _make_batch(counts: sparse.csr_array, docs: slice, n_tiles: int) -> Batch:
    bounds = counts.indptr[docs.start : docs.stop + 1]
    tiling, pairs = tile(bounds - bounds[0], _PAIRS, n_tiles), slice(bounds[0], bounds[-1])
    words, values = counts.indices[pairs].astype(np.int32), counts.data[pairs].astype(np.float32)
    return Batch(tiling.spread(words)[0], tiling.spread(values)[0], tiling.owners[0])
