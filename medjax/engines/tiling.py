"""Ragged documents in batches of one shape, each of whole documents cut into tiles."""

from typing import NamedTuple

import numpy as np

from medjax.arrays.indexing import ceil_div


class Tiling(NamedTuple):
    entries: np.ndarray  # [batches, tiles, width]: places in the flat data, or -1
    owners: np.ndarray  # [batches, tiles]: each tile's row in its batch
    docs: np.ndarray  # [batches, rows]: each row's document, or the number of documents

    def spread(self, values: np.ndarray, fill: int = 0) -> np.ndarray:
        """Lay out one value for each entry."""
        return np.append(values, values.dtype.type(fill))[self.entries]


def tile(indptr: np.ndarray, width: int, n_tiles: int) -> Tiling:
    """Fill batches of `n_tiles`, or of as many as the longest document needs."""
    lengths = np.diff(indptr)
    doc_tiles = np.maximum(ceil_div(lengths, width), 1)
    n_tiles, ends = max(n_tiles, int(doc_tiles.max())), np.cumsum(doc_tiles)
    starts, edges = ends - doc_tiles, [0]
    while edges[-1] < len(lengths):
        edges.append(int(np.searchsorted(ends, starts[edges[-1]] + n_tiles, side="right")))
    sizes = np.diff(edges)
    batches, leaders = np.repeat(np.arange(len(sizes)), sizes), np.repeat(edges[:-1], sizes)
    rows = np.arange(len(lengths)) - leaders
    tile_slots = batches * n_tiles + starts - starts[leaders]

    entries = np.full((len(sizes), n_tiles, width), -1, np.int32)
    flat = np.arange(indptr[-1], dtype=np.int32)
    entries.reshape(-1)[flat + np.repeat(tile_slots * width - indptr[:-1], lengths)] = flat
    owners = np.zeros((len(sizes), n_tiles), np.int32)
    tiles = np.arange(ends[-1]) + np.repeat(tile_slots - starts, doc_tiles)
    owners.reshape(-1)[tiles] = np.repeat(rows, doc_tiles)
    docs = np.full(
        (len(sizes), min(ceil_div(int(sizes.max()), 8) * 8, n_tiles)), len(lengths), np.int32
    )
    docs[batches, rows] = np.arange(len(lengths))
    return Tiling(entries, owners, docs)
