"""Regularised LDA on any devices, as a program for the run loop, and its state on disk."""

from collections.abc import Callable, Container
from functools import cached_property, lru_cache, partial
from typing import Any

import jax
import numpy as np

from medjax.arrays.compiling import bounded_jit
from medjax.arrays.digests import digest
from medjax.arrays.naming import leaf_names
from medjax.arrays.sharding import Shards
from medjax.corpus import Corpus
from medjax.engines import gibbs
from medjax.models import lda
from medjax.regularizers.base import HasState, Regularizer, Updates, View
from medjax.storage.parts import STATE, Arrays
from medjax.training.convergence import Convergence
from medjax.training.loop import History, Inputs, Program
from medjax.training.placement import Placement, first, local, on_shards
from medjax.training.samples import Sample, Samples


class ShardedRun:
    """A checkpoint is laid out as for one device, so that any number can go on from it.

    Args:
        placement: the corpus.
        build: makes the regulariser of some of this process's rows, padded to a number of them.
        hyper: of `models.lda`.
        config: likewise.
        sampled: the iterations whose states go into `samples`.
        most_samples: how many of the latest are kept; by default all.
    """

    def __init__(
        self,
        placement: Placement,
        build: Callable[[np.ndarray, int], Regularizer],
        hyper: lda.Hyper,
        config: lda.Config,
        sampled: Container[int] = (),
        most_samples: int | None = None,
    ) -> None:
        self.placement, self.config, self._build = placement, config, build
        corpus = placement.corpus
        shards = [(build(rows, corpus.n_docs), hyper) for rows in placement.rows]
        self.inputs = (corpus, *placement.stack(shards))
        take = partial(Sample.of, tokens=placement.joined, shared=first)
        self.samples = Samples(sampled, take, most_samples)

    def program(
        self,
        heat: Callable[[int], float],
        order: np.ndarray,
        finish: Callable[[lda.State], Any],
        convergence: Convergence | None = None,
    ) -> Program:
        """`heat` gives an iteration's factor of β. A checkpoint keeps the documents' `order`."""
        placement, (corpus, regularizer, hyper) = self.placement, self.inputs

        @lru_cache(maxsize=1)
        def inputs_for(factor: float) -> Inputs:
            heats = placement.stack([factor] * len(placement.rows))
            return corpus, regularizer, hyper._replace(heat=heats)

        def is_done(history: History) -> bool:
            return convergence is not None and convergence.is_done(history)

        def after_step(state: lda.State, history: History) -> None:
            if len(history) == 1 and placement.mesh.size > 1:
                self._check_copies(state)
            if convergence:
                convergence.record(state.chain.counts, history)
            if not is_done(history):  # The last state joins the samples in any case.
                self.samples.collect(state, history)

        return Program(
            on_shards(lda.begin_init, placement.mesh),
            on_shards(lda.begin_step, placement.mesh),
            lambda iteration: inputs_for(heat(iteration)),
            self.config,
            finish,
            end=on_shards(lda.end, placement.mesh) if isinstance(regularizer, Updates) else None,
            is_done=is_done,
            after_step=after_step,
            pack=lambda state: self._pack(state) | {"order": order},
            unpack=self._unpack,
        )

    def _pack(self, state: lda.State) -> Arrays:
        """The counts are left out, since the topics give them again."""
        collect, last = self.placement.collect_slots, self.samples.take(state)
        arrays = {
            "topics": collect(last.topics),
            "sample_topics": np.array([collect(sample.topics) for sample in self.samples]),
            "sample_coefs": np.array([sample.coef for sample in self.samples]),
        }
        names, leaves = leaf_names(state.regularizer, STATE), jax.tree.leaves(state.regularizer)
        for name, array, by_doc in zip(names, leaves, self._by_document, strict=True):
            arrays[name] = self.placement.collect_docs(array) if by_doc else first(array)
        return arrays

    def _unpack(self, arrays: Arrays) -> lda.State:
        placement, n_here = self.placement, len(self.placement.rows)
        if arrays["topics"].max() >= self.config.n_topics:
            raise ValueError("the checkpoint is damaged: it holds topics that the model lacks")
        topics = placement.parted(placement.deal_slots(arrays["topics"]).astype(np.int32))
        count = bounded_jit(on_shards(_count, placement.mesh), (3,))
        chain = count(np.uint32(0), topics, placement.corpus, self.config)
        samples = zip(arrays["sample_topics"], arrays["sample_coefs"], strict=True)
        self.samples[:] = [Sample(placement.deal_slots(topics), coef) for topics, coef in samples]

        outline, leaves = self._state_shapes(placement.corpus.n_docs), []
        names, (shapes, structure) = leaf_names(outline, STATE), jax.tree.flatten(outline)
        for name, wanted, by_doc in zip(names, shapes, self._by_document, strict=True):
            whole = arrays.get(name)
            if whole is not None and not by_doc:
                whole = self._over_our_words(whole, wanted.shape)
            if whole is None or whole.shape[by_doc:] != wanted.shape[by_doc:]:
                raise ValueError(f"the checkpoint is damaged: its {name} does not fit")
            leaves.append(
                placement.stack(placement.deal_docs(whole) if by_doc else [whole] * n_here)
            )
        return lda.State(chain, jax.tree.unflatten(structure, leaves))

    def _over_our_words(self, saved: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """A checkpoint's vocabulary may have been padded to another size than ours."""
        corpus = self.placement.corpus
        for axis, (size, wanted) in enumerate(zip(saved.shape, shape, strict=False)):
            if wanted == corpus.n_words and size >= first(corpus.real_words):
                saved = saved.take(np.arange(wanted), axis, mode="clip")
        return saved

    def _check_copies(self, state: lda.State) -> None:
        leaves = zip(jax.tree.leaves(state.regularizer), self._by_document, strict=True)
        shared = [local(array) for array, by_doc in leaves if not by_doc]
        digests = [digest(copies) for copies in zip(*shared, strict=True)]
        if len({each for part in self.placement.group.gather_json(digests) for each in part}) > 1:
            raise ValueError(
                "the regulariser's state differs between devices; pass each of its sums over "
                "documents through view.corpus.shards.sum, or use n_devices=1"
            )

    @cached_property
    def _by_document(self) -> list[bool]:
        """For each array of the regulariser's state, whether it grows with the documents."""
        n_docs = self.placement.corpus.n_docs
        fewer, more = (jax.tree.leaves(self._state_shapes(n_docs + i)) for i in (0, 1))
        return [a.shape != b.shape for a, b in zip(fewer, more, strict=True)]

    def _state_shapes(self, n_docs: int) -> Any:
        regularizer = self._build(self.placement.rows[0], n_docs)
        if not isinstance(regularizer, HasState):
            return None
        corpus: Corpus = jax.tree.map(
            lambda array: jax.ShapeDtypeStruct(array.shape[1:], array.dtype), self.placement.corpus
        )
        column: Any = jax.ShapeDtypeStruct((n_docs,), np.int32)
        corpus = corpus._replace(doc_lengths=column, doc_places=column, shards=Shards())

        def start(corpus: Corpus, regularizer: HasState) -> Any:
            counts = gibbs.no_counts(corpus, self.config.n_topics)
            return regularizer.init(jax.random.key(0), View(corpus, counts))

        return jax.eval_shape(start, corpus, regularizer)


def _count(_: Any, topics: jax.Array, corpus: Corpus, config: lda.Config) -> gibbs.Chain:
    return gibbs.make_chain(topics, corpus, config.n_topics)
