"""Online LDA."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, Self

import jax
import numpy as np

from medjax.arrays.compiling import bounded_jit
from medjax.arrays.indexing import ceil_div
from medjax.corpus import round_up
from medjax.data.documents import Documents
from medjax.data.streams import shuffled, survey
from medjax.engines.variational import Batches, make_batches
from medjax.estimators import preparation
from medjax.estimators.base import TopicModel
from medjax.estimators.common_settings import ALPHA, BATCH_SIZE, BETA, INFERENCE_STEPS
from medjax.estimators.family import Family, Trained
from medjax.estimators.fitted import FittedCounts, Learnt
from medjax.estimators.incremental import Incremental, with_rows
from medjax.estimators.saving import Provenance
from medjax.estimators.settings import Derived, NewDefault, per_topic, setting
from medjax.estimators.training_set import TrainingSet
from medjax.models import online_lda
from medjax.storage.checkpoint import Checkpoint
from medjax.storage.parts import Arrays
from medjax.training import loop, memory
from medjax.training.loop import Program

__all__ = ["OnlineLDA"]

_LEAST_UPDATES = 100
_init, _step = (bounded_jit(f, (-1,)) for f in (online_lda.init, online_lda.step))


def _program(model: TopicModel, data: TrainingSet) -> Program:
    def finish(state: online_lda.State) -> Trained:
        seen = data.vocabulary.seen  # The others keep nothing of the random start.
        counts = np.asarray(state.word_topic)[: len(seen)] * seen[:, None]
        return Trained(Learnt.of(data, counts=counts, updates=state.updates, tokens=data.n_tokens))

    *inputs, config = _arguments(data)
    return Program(online_lda.init, online_lda.step, tuple(inputs), config, finish)


def _arguments(data: TrainingSet) -> tuple[Batches, online_lda.Hyper, online_lda.Config]:
    """Shapes are padded to round sizes, so that parts of a stream share a program."""
    s, (n_docs, n_words) = data.settings, data.counts.shape
    batches = make_batches(data.counts[data.shuffle(n_docs)])
    (n_batches, n_rows), n_updates = batches.docs.shape, ceil_div(n_docs, s.batch_size)
    batches_an_update = round_up(ceil_div(n_batches, n_updates))
    spare = round_up(ceil_div(n_batches, batches_an_update)) * batches_an_update - n_batches

    def padded(array: np.ndarray) -> np.ndarray:
        return np.pad(array, [(0, spare)] + [(0, 0)] * (array.ndim - 1))

    arrays: Any = (
        jax.tree.map(padded, batches.batch),
        np.zeros((n_batches + spare, round_up(n_rows)), np.int32),  # No state is kept by document.
        np.pad(batches.word_totals, (0, -n_words % round_up(n_words // 16 + 1))),
        batches.doc_lengths.sum(keepdims=True),
    )
    hyper = online_lda.Hyper(
        s.alpha, s.beta, s.offset, s.decay, s.local_steps, float(data.n_tokens)
    )
    return Batches(*arrays), hyper, online_lda.Config(s.n_topics, batches_an_update)


class OnlineLDA(Incremental):
    """LDA by stochastic variational inference, for text that is too large or keeps arriving.

    Each minibatch is solved with the topics fixed. The topics then move toward what it suggests for
    the whole corpus, at the rate (τ0 + updates)^-κ. See `partial_fit` and `fit_stream`.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.OnlineLDA(n_topics=20).partial_fit(texts[::2]).partial_fit(texts[1::2])
        >>> len(model.top_words())
        20

    Reference:
        Hoffman, Blei and Bach 2010.
    """

    name = "online_lda"
    family = Family(_program, FittedCounts)

    n_iter = NewDefault(
        Derived(
            f"5, or enough for about {_LEAST_UPDATES} updates",
            lambda data: lambda s: max(_LEAST_UPDATES // ceil_div(data.n_docs, s.batch_size), 5),
        )
    )
    alpha = ALPHA.defaults_to(per_topic(10))
    beta = BETA.defaults_to(0.01)
    inference_steps = INFERENCE_STEPS.defaults_to(20)
    # More would settle the documents before the topics have formed.
    local_steps = setting("The E-steps on a document in training.", kind=int).defaults_to(5)
    batch_size = BATCH_SIZE.defaults_to(256)
    offset = setting("τ0, which slows the first updates.", low=1).defaults_to(2)
    decay = setting("κ, how fast the rate of the updates falls.", low=0, high=1).defaults_to(0.6)

    def part_program(self, data: TrainingSet, past: Arrays | None) -> tuple[Program, int]:
        if past is None:
            return _program(self, data), 1
        program = _program(self, data.replace(n_tokens=data.n_tokens + int(past["tokens"])))

        def resume(key: jax.Array, batches: Batches, *_: Any) -> online_lda.State:
            known = with_rows(past["counts"], len(batches.word_totals))
            return online_lda.State(*jax.device_put((known, past["updates"])))

        return dataclasses.replace(program, init=resume, step=_step, jit=False), 1

    def fit_stream(
        self, parts: Callable[[], Iterable[Documents]], checkpoint: Checkpoint | None = None
    ) -> Self:
        """`fit`, in memory that does not grow with the documents.

        `parts()` must yield the same lists of texts or of token lists each time. It is read twice:
        for the vocabulary, and to shuffle the counts into temporary files, which each pass reads.
        """
        data, n_parts = self._prepare_stream(parts(), checkpoint)
        s, identity = data.settings, preparation.identity(self, data)

        def step(key: jax.Array, state: online_lda.State, *_: Any) -> tuple[Any, dict[str, float]]:
            bound = 0.0
            for counts in read():
                if counts.nnz:
                    state, info = _step(key, state, *_arguments(data.replace(counts=counts)))
                    bound += float(info.bound) * counts.sum() / data.n_tokens
            return state, {"bound": bound}

        program = dataclasses.replace(_program(self, data), init=_init, step=step, jit=False)
        counted = (data.vocabulary.count(part).counts for part in parts())
        with shuffled(counted, n_parts, s.seed) as read:
            options = (self.verbose, checkpoint, identity)
            trained, history = loop.train(program, s.seed, s.n_iter, *options)
        return self.become(trained, Provenance(history))

    def _prepare_stream(
        self, parts: Iterable[Documents], checkpoint: Checkpoint | None
    ) -> tuple[TrainingSet, int]:
        """The first part's rows, with the vocabulary and totals of them all; and their number."""
        preparation.check_settings(self)
        given = preparation.given_settings(self, checkpoint)[1]
        found = survey(parts, preparation.tokenizer(self, given), preparation.limits(self))
        data = TrainingSet.of(found.vocabulary, found.first_counts)
        # A checkpoint then tells any change to the stream, and not just to its first part.
        hashes = data.hashes + np.uint64(int(found.fingerprint[:15], 16))
        data = data.replace(hashes=hashes, n_docs=found.n_docs, n_tokens=found.n_tokens)
        data = preparation.with_settings(self, data.replace(params=self.get_params()), given)
        memory.check(self.family.memory(self, data))
        return data, found.n_parts
