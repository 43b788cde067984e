"""Spread a corpus over devices, run the core on them, and bring its results back.

Every array on the devices is *stacked*: it has a first axis of shards, whether they hold different
documents or copies of one table. So a regulariser need not say which of its arrays are which.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from scipy import sparse

from medjax.arrays.compiling import named
from medjax.arrays.processes import ProcessGroup
from medjax.arrays.sharding import AXIS
from medjax.corpus import PADDING, Corpus, Schedule, TileLayout, make_shard

_SPLIT = PartitionSpec(AXIS)


def choose_devices(n_devices: int | None) -> tuple[ProcessGroup, Mesh]:
    """By default one device, or all of them if JAX runs on several processes."""
    n_processes = 1 if n_devices == 1 else jax.process_count()
    each, rest = divmod(n_devices or (jax.device_count() if n_processes > 1 else 1), n_processes)
    if rest:
        raise ValueError(f"n_devices must be a multiple of the {n_processes} processes")
    if each > jax.local_device_count():
        raise ValueError(
            f"n_devices is {n_devices}, but JAX has {jax.device_count()}; on a CPU, set "
            "JAX_NUM_CPU_DEVICES before starting Python"
        )
    processes = range(n_processes) if n_processes > 1 else [jax.process_index()]
    devices = [device for process in processes for device in jax.local_devices(process)[:each]]
    return ProcessGroup(n_processes), Mesh(np.array(devices), (AXIS,))


@cache
def on_shards(function: Callable, mesh: Mesh) -> Callable:
    """`function(key, *trees, config)`, for stacked trees. The key is the same on every shard."""

    def run(key: jax.Array, *arguments: Any) -> Any:
        *trees, config = arguments

        def one_shard(key: jax.Array, trees: Any) -> Any:
            result = function(key, *jax.tree.map(lambda array: array[0], trees), config)
            return jax.tree.map(lambda array: jax.numpy.asarray(array)[None], result)

        specs: Any = {"in_specs": (PartitionSpec(), _SPLIT), "out_specs": _SPLIT}
        return jax.shard_map(one_shard, mesh=mesh, check_vma=False, **specs)(key, trees)

    return named(run, function)


def local(array: jax.Array) -> list[np.ndarray]:
    """This process's shards of a stacked array."""
    shards = sorted(array.addressable_shards, key=lambda shard: shard.index[0].start or 0)
    return [np.asarray(shard.data)[0] for shard in shards]


def first(array: jax.Array) -> np.ndarray:
    """One copy of a stacked array that is the same on every shard."""
    return np.asarray(array.addressable_data(0))[0]


class Placement:
    """This process's documents, dealt to its devices so that each has its share of every block.

    Args:
        counts: this process's documents.
        places: each one's number in the order of the whole corpus.
        schedule: of the whole corpus.
        group: the processes.
        mesh: their devices, as many of each.

    Attributes:
        corpus: stacked.
        rows: for each device here, the rows of `counts` that it holds.
    """

    def __init__(
        self,
        counts: sparse.csr_array,
        places: np.ndarray,
        schedule: Schedule,
        group: ProcessGroup,
        mesh: Mesh,
    ) -> None:
        self.group, self.mesh, self.places = group, mesh, places
        every_place, each = group.gather(places), mesh.size // group.size
        lengths = np.zeros(sum(map(len, every_place)), np.int64)
        lengths[np.concatenate(every_place)] = group.concatenate(counts.sum(axis=1, dtype=np.int64))
        word_totals = group.sum(counts.sum(axis=0, dtype=np.int64))
        self.layout = TileLayout.of(lengths, schedule, bucket=True)
        shards = [part for held in every_place for part in self.layout.deal(np.sort(held), each)]
        mine, order = shards[group.rank * each :][:each], np.argsort(places)
        self.rows = [order[np.searchsorted(places[order], docs)] for docs in mine]
        sizes, whole = self.layout.sizes(shards), np.arange(len(places))
        self.corpus = self.stack(
            [
                make_shard(
                    counts if np.array_equal(rows, whole) else counts[rows],
                    docs,
                    self.layout,
                    sizes,
                    word_totals,
                )
                for rows, docs in zip(self.rows, mine, strict=True)
            ]
        )

    def stack(self, trees: list[Any]) -> Any:
        """Put a tree on each device here."""
        sharding = NamedSharding(self.mesh, _SPLIT)

        def put(*parts: Any) -> jax.Array:
            arrays = [np.asarray(part)[None] for part in parts]
            shape = (self.mesh.size, *arrays[0].shape[1:])
            arrays = jax.device_put(arrays, self.mesh.local_devices)
            return jax.make_array_from_single_device_arrays(shape, sharding, arrays)

        return jax.tree.map(put, *trees)

    def joined(self, slots: jax.Array) -> np.ndarray:
        """This process's part of an array shaped like the tokens, as more blocks of one shard."""
        return self._join(local(slots))

    def parted(self, joined: np.ndarray) -> jax.Array:
        """The reverse of `joined`."""
        shape, parts = self.corpus.words.shape[1:], np.split(joined, len(self.rows))
        padding = [(0, full - size) for full, size in zip(shape, parts[0].shape, strict=True)]
        return self.stack([np.pad(part, padding) for part in parts])

    def host_corpus(self) -> Corpus:
        """This process's tokens, `joined`, with the rows of its counts for their documents."""
        tile_docs = zip(self.rows, local(self.corpus.tile_docs), strict=True)
        rows = [np.append(rows, 0).take(docs, mode="clip") for rows, docs in tile_docs]
        joined: Any = {"words": self.joined(self.corpus.words), "tile_docs": self._join(rows)}
        lengths: Any = np.zeros(len(self.places))
        return jax.tree.map(first, self.corpus)._replace(**joined, doc_lengths=lengths)

    def collect_slots(self, joined: np.ndarray) -> np.ndarray:
        """From `joined` on every process to the layout of a single shard."""
        if self.mesh.size == 1:
            return joined
        whole = np.zeros(self.layout.shape, joined.dtype)
        tiles = self._tiles()
        used = (self.joined(self.corpus.words) != PADDING).any(axis=-1)
        whole.reshape(-1, whole.shape[-1])[tiles[used]] = joined[used]
        return self.group.sum(whole)

    def deal_slots(self, whole: np.ndarray) -> np.ndarray:
        """The reverse of `collect_slots`."""
        if whole.shape != self.layout.shape:
            raise ValueError("the checkpoint is damaged: its topics do not fit the documents")
        if self.mesh.size == 1:
            return whole
        return whole.reshape(-1, whole.shape[-1]).take(self._tiles(), axis=0, mode="clip")

    def collect_docs(self, array: jax.Array) -> np.ndarray:
        """From a stacked array with a row for each document to one in the corpus's order."""
        whole = np.zeros((len(self.layout.lengths), *array.shape[2:]), array.dtype)
        for rows, part in zip(self.rows, local(array), strict=True):
            whole[self.places[rows]] = part[: len(rows)]
        return self.group.sum(whole)

    def deal_docs(self, whole: np.ndarray) -> list[np.ndarray]:
        """Each device's rows of `whole`, padded."""
        n_docs, rest = self.corpus.n_docs, [(0, 0)] * (whole.ndim - 1)
        parts: list[Any] = [whole.take(self.places[rows], axis=0) for rows in self.rows]
        paddings: list[Any] = [[(0, n_docs - len(part)), *rest] for part in parts]
        return list(map(np.pad, parts, paddings, strict=True))

    def _join(self, parts: list[np.ndarray]) -> np.ndarray:
        if self.mesh.size > 1:
            return np.concatenate(parts)
        n_blocks, _, n_tiles, _ = self.layout.shape
        return np.ascontiguousarray(parts[0][:n_blocks, :, :n_tiles])  # Without its padding.

    def _tiles(self) -> np.ndarray:
        """Where each `joined` tile is among all the tiles."""
        n_blocks, n_rounds, n_tiles, _ = self.layout.shape
        starts = np.arange(n_blocks * n_rounds).reshape(n_blocks, n_rounds, 1) * n_tiles
        return np.concatenate([starts + places for places in local(self.corpus.tile_places)])
