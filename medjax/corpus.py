"""The flat, ragged corpus that the functional core trains on.

A *tile* holds a few tokens of one document, side by side in its *lanes*, so that they share the
work on that document's topics. Tiles are dealt into *rounds*, whose tokens are resampled at once,
and the rounds of neighbouring documents form a *block*. The layout is therefore the schedule too.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

PADDING = -1
MAX_ENTRIES = 2**31 - 1  # JAX indexes with int32 by default.
MAX_TOPICS = 2**15
_MAX_LANES = 8


class Schedule(NamedTuple):
    """How many tokens are resampled together.

    `Schedule(block_tokens=1, rounds=1, lanes=1)` is exact collapsed Gibbs sampling.

    Attributes:
        block_tokens: the most token slots in a block.
        rounds: the rounds in a block. Counts are refreshed after each.
        lanes: the tokens in a tile; by default 8, or fewer where documents are short.
    """

    block_tokens: int = 2**19
    rounds: int = 4
    lanes: int | None = None


class Corpus(NamedTuple):
    """Tokens in the order in which a sweep visits them. Build one with `make_corpus`.

    The dtypes of `doc_lengths` and `word_totals` are the narrowest that hold any count of a
    document or a word, and the count tables take them over.
    """

    words: jax.Array  # [blocks, rounds, tiles, lanes]; PADDING in unused slots
    tile_docs: jax.Array  # [blocks, rounds, tiles]; never falls along a round
    block_docs: jax.Array  # [blocks, window]; consecutive documents that cover each block
    doc_lengths: jax.Array  # [documents]
    word_totals: jax.Array  # [vocabulary]
    real_docs: jax.Array  # D; any documents after these are empty padding
    real_words: jax.Array  # V, likewise

    @property
    def n_docs(self) -> int:
        return self.doc_lengths.shape[-1]

    @property
    def n_words(self) -> int:
        return self.word_totals.shape[-1]


def as_counts(matrix: Any) -> sparse.csr_array:
    """Return a documents x words matrix as canonical CSR, refusing anything but counts."""
    if not sparse.issparse(matrix):
        matrix = np.asarray(matrix)
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported; pass word counts")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            "a count matrix must be numeric, documents x words; "
            f"got shape {matrix.shape} and dtype {matrix.dtype}"
        )
    counts = sparse.csr_array(matrix)
    values = counts.data
    if not np.isfinite(values).all():
        raise ValueError("the count matrix holds NaN or infinite values; pass word counts")
    if (values < 0).any():
        raise ValueError("Negative values in data that should be word counts; pass counts")
    if values.dtype.kind == "f" and (values != np.floor(values)).any():
        raise ValueError("the count matrix holds fractional values; pass word counts, not TF-IDF")
    _check_entries("tokens", int(values.sum(dtype=np.float64)), "train on fewer documents")
    arrays = (values.astype(np.int32, copy=False), counts.indices, counts.indptr)
    counts = sparse.csr_array(arrays, shape=counts.shape)
    counts.check_format(full_check=True)  # JAX would clamp a bad index in silence.
    if not (counts.has_canonical_format and values.all()):
        counts = counts.copy()  # Until here it shares the caller's arrays.
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts


def check_table_sizes(n_docs: int, n_words: int, n_topics: int, n_tasks: int = 1) -> None:
    """Refuse a model whose tables cannot be indexed, before anything is allocated."""
    if not 1 <= n_topics <= MAX_TOPICS:
        raise ValueError(f"n_topics must be between 1 and {MAX_TOPICS:,}; got {n_topics:,}")
    _check_entries("documents x topics", n_docs * n_topics, "use fewer topics or documents")
    _check_entries("words x topics", n_words * n_topics, "use fewer topics or words")
    _check_entries("documents x labels", n_docs * n_tasks, "use fewer labels or documents")


def count_type(totals: np.ndarray) -> np.dtype:
    """The narrowest that holds any part of these totals."""
    return np.dtype(np.uint16 if totals.max(initial=0) < 2**16 else np.int32)


def round_up(size: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16, 24..."""
    step = 2 ** max(size.bit_length() - 2, 0)
    return -(-size // step) * step


def make_corpus(matrix: Any, schedule: Schedule = Schedule(), bucket: bool = False) -> Corpus:
    """Lay out a documents x words count matrix for sampling. Runs on the host.

    With `bucket`, a corpus of one block, which compiles for longer than it trains, is padded to
    round sizes so that similar corpora share a program. Pad its labels with 0 to `n_docs` rows.
    """
    counts = as_counts(matrix)
    if counts.nnz == 0:
        raise ValueError("every document is empty: there are no words to train on")
    lengths = counts.sum(axis=1, dtype=np.int64)
    lanes = schedule.lanes or _lanes_for(lengths, schedule.rounds)
    doc_tiles = np.maximum(-(-lengths // lanes), 1)
    n_tiles = int(doc_tiles.sum())
    n_blocks = min(-(-n_tiles * lanes // schedule.block_tokens), n_tiles)
    round_tiles = -(-n_tiles // (n_blocks * schedule.rounds))
    n_docs, n_words = counts.shape
    bucket = bucket and n_blocks == 1
    if bucket:
        round_tiles, n_docs, n_words = map(round_up, (round_tiles, n_docs, n_words))
    n_slots = n_blocks * round_tiles * schedule.rounds
    _check_entries("token slots", n_slots * lanes, "train on fewer documents")

    words = np.full((n_slots, lanes), PADDING, np.int32)
    _fill_tiles(words, counts, lengths, doc_tiles)
    tile_docs = np.full(n_slots, n_docs - 1, np.int32)
    tile_docs[:n_tiles] = np.repeat(np.arange(len(lengths), dtype=np.int32), doc_tiles)

    dealt = (n_blocks, round_tiles, schedule.rounds)
    tile_docs = tile_docs.reshape(dealt)
    first_docs, last_docs = tile_docs[:, 0, 0], tile_docs[:, -1, -1]
    window = n_docs if bucket else (last_docs - first_docs).max() + 1
    first_docs = np.minimum(first_docs, n_docs - window)
    arrays = (
        words.reshape(*dealt, lanes).swapaxes(1, 2),
        tile_docs.swapaxes(1, 2),
        (first_docs[:, None] + np.arange(window)).astype(np.int32),
        _totals(lengths, n_docs),
        _totals(counts.sum(axis=0, dtype=np.int64), n_words),
        *np.array(counts.shape, np.int32),
    )
    return Corpus(*jax.device_put(arrays))


def _check_entries(name: str, entries: int, remedy: str) -> None:
    if entries > MAX_ENTRIES:
        raise ValueError(
            f"{name} = {entries:,} is past the limit of {MAX_ENTRIES:,}, and would need "
            f"{entries * 4 / 1e9:,.1f} GB at 4 bytes each; {remedy}"
        )


def _lanes_for(lengths: np.ndarray, rounds: int) -> int:
    """The widest tile that still spreads a typical document over every round."""
    tokens_a_round = max(np.median(lengths[lengths > 0]) / rounds, 1)
    return min(2 ** int(np.log2(tokens_a_round)), _MAX_LANES)


def _fill_tiles(
    words: np.ndarray, counts: sparse.csr_array, lengths: np.ndarray, doc_tiles: np.ndarray
) -> None:
    """Deal each document's tokens round its tiles, so a word's repeats fall in different rounds."""
    doc_tiles = doc_tiles.astype(np.int32)
    first_tiles = np.cumsum(doc_tiles, dtype=np.int32) - doc_tiles
    batch = 2**9  # Keeps the per-token index arrays small.
    for start in range(0, len(lengths), batch):
        docs = slice(start, start + batch)
        pairs = slice(counts.indptr[start], counts.indptr[min(start + batch, len(lengths))])
        sizes = lengths[docs]
        starts = (np.cumsum(sizes) - sizes).astype(np.int32)
        positions = np.arange(sizes.sum(), dtype=np.int32) - np.repeat(starts, sizes)
        lane, tile = np.divmod(positions, np.repeat(doc_tiles[docs], sizes))
        slots = (tile + np.repeat(first_tiles[docs], sizes)) * words.shape[1] + lane
        words.reshape(-1)[slots] = np.repeat(counts.indices[pairs], counts.data[pairs])


def _totals(totals: np.ndarray, size: int) -> np.ndarray:
    return np.pad(totals.astype(count_type(totals)), (0, size - len(totals)))
