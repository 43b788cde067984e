"""The flat, ragged corpus that the functional core trains on.

A *tile* holds a few tokens of one document, side by side in its *lanes*, so that they share the
work on that document's topics. Tiles are dealt into *rounds*, whose tokens are resampled at once,
and the rounds of neighbouring documents form a *block*. The layout is therefore the schedule too.
It depends only on the documents' lengths and order; a *shard* holds some documents' tiles of it.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from medjax.arrays.indexing import ceil_div
from medjax.arrays.sharding import Shards, widened

PADDING = -1
MAX_ENTRIES = 2**31 - 1  # JAX indexes with int32 by default.
MAX_TOPICS = 2**15
_MAX_LANES = 8
_BLOCK_TOKENS = 2**19
_MOST_BUCKETED_SLOTS = 2**23  # A larger corpus trains for far longer than it compiles.
_MOST_DOUBLED_WORDS = 2**16
_LEAST_DOCS, _LEAST_WORDS, _LEAST_TILES = 128, 64, 512  # of a bucket


class Schedule(NamedTuple):
    """How many tokens are resampled together.

    `Schedule(block_tokens=1, rounds=1, lanes=1)` is exact collapsed Gibbs sampling.

    Attributes:
        block_tokens: the most token slots in a block; by default as many as suit the back end.
        rounds: the rounds in a block. Counts are refreshed after each.
        lanes: the tokens in a tile; by default 8, or fewer where documents are short.
        room: the layout of a larger corpus, whose shapes this one takes if it fits in them.
        pad_blocks: whether a corpus of several blocks may be padded to round sizes.
    """

    block_tokens: int | None = None
    rounds: int = 4
    lanes: int | None = None
    room: TileLayout | None = None
    pad_blocks: bool = True

    @property
    def block_size(self) -> int:
        return self.block_tokens or widened(_BLOCK_TOKENS)


class Corpus(NamedTuple):
    """Tokens in the order in which a sweep visits them. Build one with `make_corpus`.

    The dtypes of `doc_lengths` and `word_totals` are the narrowest that hold any count of a
    document or a word, and the count tables take them over.
    """

    words: jax.Array  # [blocks, rounds, tiles, lanes]; PADDING in unused slots
    tile_docs: jax.Array  # [blocks, rounds, tiles]; never falls along a round
    block_docs: jax.Array  # [blocks, window]; consecutive documents that cover each block
    doc_lengths: jax.Array  # [documents]
    word_totals: jax.Array  # [vocabulary], over all shards
    real_docs: jax.Array  # D, over all shards
    real_words: jax.Array  # V; any words after these are padding
    own_docs: jax.Array  # those in this shard; any after them are empty padding
    doc_places: jax.Array  # [documents]; each one's number among all shards'
    tile_places: jax.Array  # [blocks, rounds, tiles]; each one's number in its whole round
    shards: Shards
    real_blocks: jax.Array  # any after these are padding
    round_tiles: jax.Array  # in a round of the schedule, on all shards together

    @property
    def n_docs(self) -> int:
        return self.doc_lengths.shape[-1]

    @property
    def n_words(self) -> int:
        return self.word_totals.shape[-1]


class Sequences(NamedTuple):
    """Documents' tokens in order, end to end, as the columns of their words."""

    tokens: np.ndarray
    ends: np.ndarray  # 0, then where each document stops
    sentence_ends: np.ndarray | None = None  # likewise; None if each document is one

    @classmethod
    def of(cls, documents: Iterable[Sequence[str]], columns: dict[str, int]) -> Sequences:
        """With -1 for a word that `columns` lacks, and each document as one sentence."""
        lengths = [0]

        def counted(document: Sequence[str]) -> Sequence[str]:
            lengths.append(len(document))
            return document

        tokens = itertools.chain.from_iterable(map(counted, documents))
        found = np.fromiter(map(columns.get, tokens, itertools.repeat(-1)), np.int32)
        ends = np.cumsum(lengths)
        return cls(found, ends, ends)

    def renumbered(self, columns: np.ndarray) -> Sequences:
        """With word w as `columns[w]`, and without those for which that is -1."""
        tokens = columns[self.tokens]
        kept = np.flatnonzero(tokens >= 0)
        sentence_ends = np.searchsorted(kept, self._sentence_ends())
        return Sequences(tokens[kept], np.searchsorted(kept, self.ends), np.unique(sentence_ends))

    def subset(self, rows: np.ndarray) -> Sequences:
        """These documents, in this order."""
        lengths = np.diff(self.ends)[rows]
        ends = np.append(0, np.cumsum(lengths))
        places = np.arange(ends[-1]) + np.repeat(self.ends[rows] - ends[:-1], lengths)
        is_last = np.isin(places + 1, self._sentence_ends())
        return Sequences(self.tokens[places], ends, np.append(0, np.flatnonzero(is_last) + 1))

    def _sentence_ends(self) -> np.ndarray:
        return self.ends if self.sentence_ends is None else self.sentence_ends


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


def doc_frequencies(counts: sparse.csr_array) -> np.ndarray:
    """How many documents hold each word."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def check_table_sizes(
    n_docs: int, n_words: int, n_topics: int, n_tasks: int = 1, word_terms: bool = False
) -> None:
    """Refuse a model whose tables cannot be indexed, before anything is allocated."""
    if not 1 <= n_topics <= MAX_TOPICS:
        raise ValueError(f"n_topics must be between 1 and {MAX_TOPICS:,}; got {n_topics:,}")
    _check_entries("documents x topics", n_docs * n_topics, "use fewer topics or documents")
    _check_entries("words x topics", n_words * n_topics, "use fewer topics or words")
    _check_entries("documents x labels", n_docs * n_tasks, "use fewer labels or documents")
    _check_entries("words x labels", n_words * n_tasks * word_terms, "drop word_terms")


def count_type(totals: np.ndarray) -> np.dtype:
    """The narrowest that holds any part of these totals."""
    return np.dtype(np.uint16 if totals.max(initial=0) < 2**16 else np.int32)


def round_up(size: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16, 24..."""
    step = 2 ** max(size.bit_length() - 2, 0)
    return ceil_div(size, step) * step


def _power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()


def round_vocabulary(n_words: int) -> int:
    """The size to which a vocabulary is padded, so that similar ones share a program."""
    if n_words > _MOST_DOUBLED_WORDS:
        return round_up(n_words)
    return max(_power_of_two(n_words), _LEAST_WORDS)


class Sizes(NamedTuple):
    """What every shard is padded to."""

    n_shards: int
    n_docs: int
    n_blocks: int
    n_tiles: int  # in a round
    window: int


class TileLayout(NamedTuple):
    """The schedule of a whole corpus. Tiles are numbered in the order of the documents."""

    shape: tuple[int, int, int, int]  # blocks, rounds, tiles, lanes
    lengths: np.ndarray
    doc_tiles: np.ndarray
    first_tiles: np.ndarray
    bucket: bool
    room: Sizes | None = None

    @classmethod
    def of(cls, lengths: np.ndarray, schedule: Schedule, bucket: bool) -> TileLayout:
        if not lengths.any():
            raise ValueError("every document is empty: there are no words to train on")
        if schedule.room and (inside := schedule.room._holding(lengths)):
            return inside
        lanes = schedule.lanes or _lanes_for(lengths, schedule.rounds)
        doc_tiles = np.maximum(ceil_div(lengths, lanes), 1)
        n_tiles = int(doc_tiles.sum())
        n_blocks = min(ceil_div(n_tiles * lanes, schedule.block_size), n_tiles)
        round_tiles = ceil_div(n_tiles, n_blocks * schedule.rounds)
        round_tiles = round_up(round_tiles) if bucket and n_blocks == 1 else round_tiles
        shape = (n_blocks, schedule.rounds, round_tiles, lanes)
        bucket &= n_blocks == 1 or (
            schedule.pad_blocks and math.prod(shape) <= _MOST_BUCKETED_SLOTS
        )
        _check_entries("token slots", math.prod(shape), "train on fewer documents")
        return cls(shape, lengths, doc_tiles, np.cumsum(doc_tiles) - doc_tiles, bucket)

    def _holding(self, lengths: np.ndarray) -> TileLayout | None:
        """Fewer documents, spread over the same blocks and padded to the same sizes."""
        n_blocks, n_rounds, most, lanes = self.shape
        doc_tiles = np.maximum(ceil_div(lengths, lanes), 1)
        round_tiles = ceil_div(int(doc_tiles.sum()), n_blocks * n_rounds)
        if round_tiles > most:
            return None
        shape, firsts = (n_blocks, n_rounds, round_tiles, lanes), np.cumsum(doc_tiles) - doc_tiles
        sizes = self.sizes([np.arange(len(self.lengths))])
        return TileLayout(shape, lengths, doc_tiles, firsts, self.bucket, sizes)

    def deal(self, docs: np.ndarray, n_shards: int) -> list[np.ndarray]:
        """Part some documents, in order, so that each part has an equal share of every block."""
        tiles = self.doc_tiles[docs]
        blocks = self.first_tiles[docs] // (self.shape[1] * self.shape[2])
        totals = np.bincount(blocks, tiles)
        before = np.cumsum(tiles) - tiles / 2 - (np.cumsum(totals) - totals)[blocks]
        owners = (before * n_shards / totals[blocks]).astype(int)
        return [docs[owners == shard] for shard in range(n_shards)]

    def sizes(self, shards: list[np.ndarray]) -> Sizes:
        """For shards of these documents."""
        n_docs, n_tiles, window = max(map(len, shards)), 1, 1
        for docs in shards:
            rounds, _, owners = self.tiles_of(docs)
            firsts, lasts = self.block_bounds(rounds, owners)
            n_tiles = max(n_tiles, int(np.bincount(rounds).max(initial=0)))
            window = max(window, int((lasts - firsts).max()) + 1)
        if self.room:
            return self.room._replace(window=max(window, self.room.window))
        n_blocks, n_tiles = self.shape[0], self.shape[2] if len(shards) == 1 else n_tiles
        needed = Sizes(len(shards), n_docs, n_blocks, n_tiles, window)
        return _rounded(needed, self.shape[2]) if self.bucket else needed

    def tiles_of(self, docs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each tile's round in the sweep, its place in that round, and its index in `docs`."""
        counts, (_, n_rounds, n_tiles, _) = self.doc_tiles[docs], self.shape
        owners = np.repeat(np.arange(len(docs), dtype=np.int32), counts)
        gaps = (self.first_tiles[docs] - (np.cumsum(counts) - counts)).astype(np.int32)
        numbers = np.arange(len(owners), dtype=np.int32) + gaps[owners]
        blocks, within = np.divmod(numbers, n_rounds * n_tiles)
        places, rounds = np.divmod(within, n_rounds)
        return blocks * n_rounds + rounds, places, owners

    def block_bounds(self, rounds: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and last of `owners` in each block; the next, for a block that has none."""
        edges = np.searchsorted(rounds // self.shape[1], np.arange(self.shape[0] + 1))
        owners = np.append(owners, owners[-1:] if len(owners) else [0])
        starts = edges[:-1]
        lasts = np.maximum(edges[1:] - 1, starts)
        return owners[starts], owners[lasts]


def _rounded(needed: Sizes, round_tiles: int) -> Sizes:
    """The sizes that similar corpora share. `round_tiles` is of all the shards together."""
    n_shards, n_docs, n_blocks, n_tiles, window = needed
    n_docs = max(round_up(n_docs), _LEAST_DOCS)
    if n_blocks < 4:  # As if they were full, since one more would make each much smaller.
        window = window * _power_of_two(round_tiles) // round_tiles
    window = n_docs if n_blocks == 1 else min(_power_of_two(window), n_docs)
    if n_shards > 1:
        return Sizes(n_shards, n_docs, n_blocks, round_up(n_tiles), window)
    # A sweep skips unused tiles and blocks, so these steps can be long.
    n_tiles = max(_power_of_two(n_tiles), _LEAST_TILES if n_blocks == 1 else 1)
    n_blocks = 1 if n_blocks == 1 else max(_power_of_two(n_blocks), 4)
    return Sizes(n_shards, n_docs, n_blocks, n_tiles, window)


def make_corpus(matrix: Any, schedule: Schedule = Schedule(), bucket: bool = False) -> Corpus:
    """Lay out a documents x words count matrix for sampling, as one shard. Runs on the host.

    With `bucket`, a corpus of up to 8 million tokens is padded to round sizes, so that similar
    corpora share a program. Pad its labels with 0 to `n_docs` rows.
    """
    counts = as_counts(matrix)
    lengths, word_totals = (counts.sum(axis=axis, dtype=np.int64) for axis in (1, 0))
    layout, docs = TileLayout.of(lengths, schedule, bucket), np.arange(len(lengths))
    return jax.device_put(make_shard(counts, docs, layout, layout.sizes([docs]), word_totals))


def make_shard(
    counts: sparse.csr_array,
    docs: np.ndarray,
    layout: TileLayout,
    sizes: Sizes,
    word_totals: np.ndarray,
) -> Corpus:
    """The shard, still on the host, of `counts`, which are the layout's documents `docs`."""
    n_blocks, n_rounds, round_tiles, lanes = layout.shape
    rounds, places, owners = layout.tiles_of(docs)
    order, totals = np.argsort(rounds, kind="stable"), np.bincount(rounds)
    # Each round's tiles close up, and keep their order.
    tile_slots = np.empty(len(order), np.int32)
    shifts = np.arange(len(totals)) * sizes.n_tiles - (np.cumsum(totals) - totals)
    tile_slots[order] = np.arange(len(order)) + np.repeat(shifts, totals)

    shape, more_blocks = (sizes.n_blocks, n_rounds, sizes.n_tiles), sizes.n_blocks - n_blocks
    firsts, lasts = (
        np.pad(x, (0, more_blocks), "edge") for x in layout.block_bounds(rounds, owners)
    )
    words = np.full((*shape, lanes), PADDING, np.int32)
    _fill_tiles(words, tile_slots, counts, layout.lengths[docs], layout.doc_tiles[docs])
    tile_docs = np.broadcast_to(lasts[:, None, None], shape).astype(np.int32, order="C")
    tile_places = np.full(shape, round_tiles, np.int32)  # Padding is past the end.
    tile_docs.reshape(-1)[tile_slots], tile_places.reshape(-1)[tile_slots] = owners, places
    firsts = np.minimum(firsts, sizes.n_docs - sizes.window)
    n_words = round_vocabulary(len(word_totals)) if layout.bucket else len(word_totals)
    arrays: Any = (
        words,
        tile_docs,
        (firsts[:, None] + np.arange(sizes.window)).astype(np.int32),
        _padded(layout.lengths[docs], sizes.n_docs, count_type(layout.lengths)),
        _padded(word_totals, n_words, count_type(word_totals)),
        *np.array([len(layout.lengths), len(word_totals), len(docs)], np.int32),
        _padded(docs, sizes.n_docs, np.int32),
        tile_places,
        Shards(sizes.n_shards, round_tiles) if sizes.n_shards > 1 else Shards(),
        *np.array([n_blocks, round_tiles], np.int32),
    )
    return Corpus(*arrays)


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
    words: np.ndarray,
    tile_slots: np.ndarray,
    counts: sparse.csr_array,
    lengths: np.ndarray,
    doc_tiles: np.ndarray,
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
        own_tiles = np.repeat(doc_tiles[docs], sizes)
        lane, tile = np.divmod(positions, own_tiles)
        slots = tile_slots[tile + np.repeat(first_tiles[docs], sizes)] * words.shape[-1] + lane
        words.reshape(-1)[slots] = np.repeat(counts.indices[pairs], counts.data[pairs])


def _padded(values: np.ndarray, size: int, dtype: Any) -> np.ndarray:
    return np.pad(values.astype(dtype), (0, size - len(values)))
