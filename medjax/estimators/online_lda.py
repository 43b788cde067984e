"""Online LDA."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import jax
import numpy as np
from scipy import sparse

from medjax.corpus import round_up
from medjax.data.documents import Limits, Vocabulary, row_hashes
from medjax.data.text.tokenizer import EDITION
from medjax.engines.variational import Batches, make_batches
from medjax.estimators.incremental import Incremental, shuffled, with_rows
from medjax.estimators.learner import ALPHA, BETA, STEPS
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import setting
from medjax.models import online_lda
from medjax.storage.checkpoint import Checkpoint, digest
from medjax.training import loop, memory

_LEAST_UPDATES = 100


class OnlineLDA(Incremental):
    """Stochastic variational LDA, which needs only a part of the corpus at a time."""

    name: ClassVar[str] = "online_lda"

    alpha: float | None = setting(ALPHA)
    beta: float | None = setting(BETA)
    inference_steps: int | None = setting(STEPS, kind=int)
    local_steps: int | None = setting("The E-steps on a document in training.", kind=int)
    batch_size: int | None = setting("About how many documents make an update.", kind=int)
    offset: float | None = setting("τ0, in the rate (τ0 + updates)^-κ.", low=1)
    decay: float | None = setting("κ, in that rate.", low=0, high=1)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        n_updates = -(-len(data.hashes) // (self.batch_size or 256))
        return super().defaults(data) | {
            "n_iter": max(_LEAST_UPDATES // n_updates, 5),
            "alpha": lambda s: 10 / s.n_topics,
            "beta": 0.01,
            "inference_steps": 20,
            "local_steps": 5,  # More would settle the documents before the topics have formed.
            "batch_size": 256,
            "offset": 2,
            "decay": 0.6,
        }

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        *inputs, config = _arguments(data, data.n_tokens)
        core = (online_lda.init, online_lda.step)
        state = self._train(data, checkpoint, core, tuple(inputs), config)
        return self._publish(
            data, _topics(state, data), updates=state.updates, tokens=data.n_tokens
        )

    def fit_stream(
        self, parts: Callable[[], Iterable[Any]], checkpoint: Checkpoint | None = None
    ) -> Self:
        """`fit`, in memory that does not grow with the documents.

        `parts()` must yield the same lists of texts or of token lists each time. It is read once
        for the vocabulary, and once for each pass. Rows are shuffled only within a part.
        """
        data, n_tokens = self._survey(parts, checkpoint)

        def step(key: jax.Array, state: online_lda.State, *_: Any) -> tuple[Any, online_lda.Info]:
            bound = 0.0
            for part in parts():
                counts = data.vocabulary.count(part).counts
                if counts.nnz:
                    state, info = _step(
                        key, state, *_arguments(data._replace(counts=counts), n_tokens)
                    )
                    bound += float(info.bound) * counts.sum() / n_tokens
            return state, online_lda.Info(np.float32(bound))  # type: ignore[arg-type]

        *inputs, config = _arguments(data, n_tokens)
        state = self._train(data, checkpoint, (_init, step), tuple(inputs), config, jit=False)
        return self._publish_part(
            data, _topics(state, data), updates=state.updates, tokens=n_tokens
        )

    def _absorb(self, data: TrainingSet, is_first: bool) -> Self:
        n_tokens = data.n_tokens + (0 if is_first else int(self.arrays_["tokens"]))
        arguments, key = _arguments(data, n_tokens), loop.key_for(data.settings.seed, 0)
        if is_first:
            state = _init(key, *arguments)
        else:
            known = with_rows(self.word_topic_counts_, len(arguments[0].word_totals))
            state = online_lda.State(*jax.device_put((known, self.arrays_["updates"])))
        state, info = _step(key, state, *arguments)
        self.history_.append(loop.checked(info, len(self.history_) + 1))
        return self._publish_part(
            data, _topics(state, data), updates=state.updates, tokens=n_tokens
        )

    def _survey(
        self, parts: Callable[[], Iterable[Any]], checkpoint: Checkpoint | None
    ) -> tuple[TrainingSet, int]:
        """The first part under the vocabulary of them all, and their tokens."""
        self.check_settings()
        saved, given = self._given(checkpoint)
        edition = saved.get("tokenizer_edition", EDITION)
        tokenizer, first = self._tokenizer(bool(self.characters), edition), None
        frequencies, totals, n_docs, fingerprint = Counter[str](), Counter[str](), 0, ""
        for part in parts():
            vocabulary, counts = Vocabulary.learn(part, tokenizer, Limits(1))
            if vocabulary.words is None:
                raise ValueError(
                    "fit_stream takes texts or token lists; give matrices to partial_fit"
                )
            if first is None and counts.nnz:
                tokenizer, first, used = (
                    vocabulary.tokenizer or tokenizer,
                    part,
                    vocabulary.tokenizer,
                )
            for tally, sums in (
                (frequencies, (counts > 0).sum(axis=0)),
                (totals, counts.sum(axis=0)),
            ):
                tally.update(dict(zip(vocabulary.words, sums.tolist(), strict=True)))
            n_docs, fingerprint = (
                n_docs + counts.shape[0],
                digest([fingerprint, row_hashes(counts)]),
            )
        if first is None:
            raise ValueError("every document is empty: there are no words to train on")
        words = sorted(frequencies)
        in_order = np.array([frequencies[word] for word in words])
        words = [words[i] for i in self._limits().keep(in_order, n_docs, totals.total(), used)]
        n_tokens = sum(map(totals.__getitem__, words))
        vocabulary = Vocabulary(words, np.ones(len(words), bool), used)
        counts = vocabulary.count(first).counts
        # The checkpoint then tells any change to the stream, and not just to its first part.
        hashes = row_hashes(counts) + np.uint64(int(fingerprint[:15], 16))
        data = TrainingSet(vocabulary, counts, hashes, None, np.zeros((len(hashes), 0), "i1"), None)  # type: ignore[arg-type]
        # The defaults see only sizes, which must be those of the whole stream.
        whole = data._replace(
            counts=sparse.csr_array([[n_tokens]]), hashes=np.broadcast_to(hashes[:1], n_docs)
        )
        data = data._replace(settings=self._resolve(whole, given))
        memory.check(self.memory_needed(data))
        return data, n_tokens


_init, _step = (jax.jit(f, static_argnames="config") for f in (online_lda.init, online_lda.step))


def _arguments(data: TrainingSet, n_tokens: int) -> tuple[Batches, Any, online_lda.Config]:
    """Shapes are padded to round sizes, so that parts of a stream share a program."""
    s, (n_docs, n_words) = data.settings, data.counts.shape
    batches = make_batches(data.counts[shuffled(data, n_docs)])
    n_batches, n_rows = batches.docs.shape
    group = round_up(-(-n_batches // -(-n_docs // s.batch_size)))
    spare = round_up(-(-n_batches // group)) * group - n_batches

    def padded(array: Any) -> np.ndarray:
        return np.pad(array, [(0, spare)] + [(0, 0)] * (array.ndim - 1))

    arrays: Any = (
        jax.tree.map(padded, batches.batch),
        np.zeros((n_batches + spare, round_up(n_rows)), np.int32),  # No state is kept by document.
        np.pad(batches.word_totals, (0, -n_words % round_up(n_words // 16 + 1))),
        batches.doc_lengths.sum(keepdims=True),
    )
    hyper = online_lda.Hyper(s.alpha, s.beta, s.offset, s.decay, s.local_steps, float(n_tokens))
    return Batches(*arrays), hyper, online_lda.Config(s.n_topics, group)


def _topics(state: online_lda.State, data: TrainingSet) -> np.ndarray:
    """A word that was never seen keeps nothing of the random start, and any other keeps a trace."""
    seen = data.vocabulary.seen
    return np.maximum(np.asarray(state.word_topic)[: len(seen)], np.float32(1e-20)) * seen[:, None]
