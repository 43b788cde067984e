"""One fit of regularised LDA on its devices: its samples, and its state on disk."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from medjax.arrays.sharding import Shards
from medjax.corpus import Corpus
from medjax.engines import gibbs
from medjax.models import lda
from medjax.regularizers.base import Regularizer, View
from medjax.storage.checkpoint import Checkpoint, digest
from medjax.storage.parts import Arrays, member
from medjax.training import loop
from medjax.training.placement import Placement, first, local, on_shards

_log = logging.getLogger("medjax")


class Sample(NamedTuple):
    topics: np.ndarray  # shaped like `corpus.words`
    coef: np.ndarray

    @classmethod
    def of(cls, state: tuple[Any, Any]) -> Sample:
        """Its `coef` has no rows if the regulariser has no classifier."""
        chain, own = state
        coef = getattr(own, "coef", np.empty((0, chain.counts.topic_totals.shape[-1])))
        return cls(np.array(chain.topics, np.uint16), np.array(coef))


class Run:
    """A checkpoint is laid out as for one device, so that any number can go on from it.

    Args:
        placement: the corpus.
        build: makes the regulariser of some of this process's rows, padded to a number of them.
        hyper: of `models.lda`.
        config: likewise.
    """

    def __init__(
        self,
        placement: Placement,
        build: Callable[[np.ndarray, int], Regularizer],
        hyper: lda.Hyper,
        config: lda.Config,
    ) -> None:
        self.placement, self.config, self._build = placement, config, build
        corpus = placement.corpus
        shards = [(build(rows, corpus.n_docs), hyper) for rows in placement.rows]
        self.inputs = (corpus, *placement.stack(shards))
        self.samples: list[Sample] = []
        self._marks: Any = None

    def train(
        self,
        seed: int,
        n_iter: int,
        sampled: range,
        progress: bool,
        checkpoint: Checkpoint | None,
        identity: dict[str, Any],
        order: np.ndarray,
        heat: Callable[[int], float],
    ) -> tuple[np.ndarray, Any, loop.History]:
        """Return the last C_kw, one shard's regulariser state and the history.

        `samples` then ends with the last state's.
        """
        group, mesh = self.placement.group, self.placement.mesh
        saved = checkpoint.read(identity) if checkpoint else None
        group.agree("their checkpoints, so give them one shared folder", saved and len(saved[1]))
        if saved:
            _log.info("resuming after iteration %d", len(saved[1]))

        def keep(state: lda.State, history: loop.History) -> None:
            if len(history) == 1 and mesh.size > 1:
                self._check_copies(state)
            if len(history) in sampled:
                self.samples.append(self._sample(state))
            if checkpoint:
                checkpoint.write_if_due(
                    identity, lambda: self._pack(state) | {"order": order}, history, group
                )

        def inputs_at(iteration: int) -> tuple[Any, ...]:
            corpus, regularizer, hyper = self.inputs
            heats = self.placement.stack([heat(iteration)] * len(self.placement.rows))
            return corpus, regularizer, hyper._replace(heat=heats)

        init, step = (on_shards(function, mesh) for function in (lda.init, lda.step))
        resumed = saved and (self._unpack(saved[0]), saved[1])
        state, history = loop.train(
            init, step, inputs_at, self.config, seed, n_iter, progress, resumed, keep
        )
        self.samples.append(self._sample(state))
        return first(state.chain.counts.word_topic), jax.tree.map(first, state.regularizer), history

    def _sample(self, state: lda.State) -> Sample:
        coef = getattr(state.regularizer, "coef", None)
        return Sample(
            self.placement.joined(state.chain.topics).astype(np.uint16),
            np.empty((0, self.config.n_topics)) if coef is None else np.array(first(coef)),
        )

    def _pack(self, state: lda.State) -> Arrays:
        """The counts are left out, since the topics give them again."""
        collect, last = self.placement.collect_slots, self._sample(state)
        arrays = {
            "topics": collect(last.topics),
            "sample_topics": np.array([collect(sample.topics) for sample in self.samples]),
            "sample_coefs": np.array([sample.coef for sample in self.samples]),
        }
        for (path, array), by_doc in zip(
            jax.tree.leaves_with_path(state.regularizer), self._by_document(), strict=True
        ):
            arrays[member(path)] = self.placement.collect_docs(array) if by_doc else first(array)
        return arrays

    def _unpack(self, arrays: Arrays) -> lda.State:
        placement, n_here = self.placement, len(self.placement.rows)
        if arrays["topics"].max() >= self.config.n_topics:
            raise ValueError("the checkpoint is damaged: it holds topics that the model lacks")
        topics = np.split(placement.deal_slots(arrays["topics"]).astype(np.int32), n_here)
        count = jax.jit(on_shards(_count, placement.mesh), static_argnums=3)
        chain = count(np.uint32(0), placement.stack(topics), placement.corpus, self.config)
        samples = zip(arrays["sample_topics"], arrays["sample_coefs"], strict=True)
        self.samples = [Sample(placement.deal_slots(topics), coef) for topics, coef in samples]

        shapes, structure = jax.tree.flatten_with_path(self._state_shapes(placement.corpus.n_docs))
        leaves = []
        for (path, wanted), by_doc in zip(shapes, self._by_document(), strict=True):
            whole = arrays.get(member(path))
            if whole is None or whole.shape[by_doc:] != wanted.shape[by_doc:]:
                raise ValueError(f"the checkpoint is damaged: its {member(path)} does not fit")
            leaves.append(
                placement.stack(placement.deal_docs(whole) if by_doc else [whole] * n_here)
            )
        return lda.State(chain, jax.tree.unflatten(structure, leaves))

    def _check_copies(self, state: lda.State) -> None:
        leaves = zip(jax.tree.leaves(state.regularizer), self._by_document(), strict=True)
        shared = [local(array) for array, by_doc in leaves if not by_doc]
        digests = [digest(copies) for copies in zip(*shared, strict=True)]
        if len({each for part in self.placement.group.gather_json(digests) for each in part}) > 1:
            raise ValueError(
                "the regulariser's state differs between devices; pass each of its sums over "
                "documents through view.corpus.shards.sum, or use n_devices=1"
            )

    def _by_document(self) -> list[bool]:
        """For each array of the regulariser's state, whether it grows with the documents."""
        if self._marks is None:
            n_docs = self.placement.corpus.n_docs
            fewer, more = (jax.tree.leaves(self._state_shapes(n_docs + i)) for i in (0, 1))
            self._marks = [a.shape != b.shape for a, b in zip(fewer, more, strict=True)]
        return self._marks

    def _state_shapes(self, n_docs: int) -> Any:
        regularizer = self._build(self.placement.rows[0], n_docs)
        if not hasattr(regularizer, "init"):
            return None
        corpus: Corpus = jax.tree.map(
            lambda array: jax.ShapeDtypeStruct(array.shape[1:], array.dtype), self.placement.corpus
        )
        column: Any = jax.ShapeDtypeStruct((n_docs,), np.int32)
        corpus = corpus._replace(doc_lengths=column, doc_places=column, shards=Shards())

        def start(corpus: Corpus, regularizer: Regularizer) -> Any:
            counts = gibbs.no_counts(corpus, self.config.n_topics)
            return regularizer.init(jax.random.key(0), View(corpus, counts))

        return jax.eval_shape(start, corpus, regularizer)


def _count(_: Any, topics: jax.Array, corpus: Corpus, config: lda.Config) -> gibbs.Chain:
    return gibbs.make_chain(topics, corpus, config.n_topics)
