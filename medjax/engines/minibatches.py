"""Random minibatches of sparse documents, in one shape and with almost no padding.

The documents are sorted by length and cut into *strata*, one for each row of a minibatch. A row
always comes from its own stratum, so it needs room only for that stratum's longest document.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from medjax.arrays.indexing import ceil_div, sum_tiles, take
from medjax.engines.inference import Batch


class Minibatch(NamedTuple):
    pairs: Batch
    features: Any  # [rows, features]: what else is known of each document

    @property
    def n_rows(self) -> int:
        return len(self.features)

    def by_row(self, values: jax.Array) -> jax.Array:
        """Sum [tiles, pairs, ...] over each document."""
        return sum_tiles(values, self.pairs.docs, self.n_rows)

    def by_pair(self, values: jax.Array) -> jax.Array:
        """Give each tile its document's row of `values`, as [tiles, 1, ...]."""
        return take(values, self.pairs.docs)[:, None]


class Documents(NamedTuple):
    """A sparse matrix by rows. Build one with `make_documents`."""

    words: Any  # [pairs]
    counts: Any  # [pairs]
    bounds: Any  # [documents + 1]
    features: Any  # [documents, features]
    strata: Any  # [rows, minibatches]: documents
    owners: Any  # [tiles]: each tile's row
    offsets: Any  # [tiles, pairs]: each slot's place in its document

    def epoch(self, key: jax.Array | None) -> jax.Array:
        """[minibatches, rows] documents: each stratum in turn, from a random place or its first."""
        if key is None:
            return jnp.asarray(self.strata).T
        n_rows, n_batches = self.strata.shape
        places = jnp.arange(n_batches)[:, None] + jax.random.randint(key, (n_rows,), 0, n_batches)
        return jnp.asarray(self.strata)[jnp.arange(n_rows), places % n_batches]

    def minibatch(self, docs: jax.Array) -> Minibatch:
        own = take(docs, self.owners)[:, None]
        places, ends = take(self.bounds, own) + self.offsets, take(self.bounds, own + 1)
        used, places = places < ends, jnp.minimum(places, ends - 1)
        pairs = Batch(take(self.words, places), take(self.counts, places) * used, self.owners)
        return Minibatch(pairs, take(self.features, docs))


def make_documents(counts: sparse.csr_array, features: np.ndarray, batch_size: int) -> Documents:
    """No document may be empty. To fill the last minibatch, a few are in two strata."""
    lengths, rng = np.diff(counts.indptr), np.random.default_rng(0)
    n_batches = ceil_div(len(lengths), batch_size)
    firsts = np.linspace(0, len(lengths) - n_batches, ceil_div(len(lengths), n_batches))
    order = np.lexsort((rng.random(len(lengths)), lengths))
    strata = rng.permuted(order[firsts.astype(int)[:, None] + np.arange(n_batches)], axis=1)
    width = 4 if lengths.mean() < 24 else 8
    tiles = ceil_div(lengths[strata].max(axis=1), width)
    owners = np.repeat(np.arange(len(tiles)), tiles)
    offsets = (np.arange(len(owners)) - (np.cumsum(tiles) - tiles)[owners]) * width
    indices = (counts.indices, counts.indptr, strata, owners, offsets[:, None] + np.arange(width))
    words, bounds, *layout = (x.astype(np.int32, copy=False) for x in indices)
    return Documents(words, counts.data.astype(np.float32), bounds, features, *layout)
