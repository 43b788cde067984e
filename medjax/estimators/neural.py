"""What the neural models share: minibatches, early stopping, word vectors and a saved network.

Their cores are imported when first used, since Equinox and optax are slow to import.
"""

import logging
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import sparse

from medjax.data.alignment import align
from medjax.data.documents import Vocabulary
from medjax.engines.batching import map_documents, normalised
from medjax.engines.minibatches import Minibatch, make_documents
from medjax.estimators.learner import Learner
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import Settings, setting
from medjax.storage import parts
from medjax.storage.checkpoint import Checkpoint, digest
from medjax.training import memory
lazy from medjax.engines import descent

_FEWEST_HELD_OUT, _MOST_HELD_OUT = 20, 2000
_ALARMING_COVERAGE = 0.5
_RARE_SHARE = 5e-4  # of the documents
_LEANING = 3  # the standard deviation of what is added to the words' log frequencies
_log = logging.getLogger("medjax")


class NeuralSettings(Settings):
    beta = 1e-20  # so that a topic that is not in use still sums to 1


class Neural(Learner):
    """`n_iter` is the most epochs. The model is that of the epoch with the least held-out loss."""

    batch_size: int | None = setting("About how many documents make an update.", kind=int)
    learning_rate: float | None = setting("Adam's first step size.", high=1)
    momentum: float | None = setting("Adam's β₁.", low=0, high=0.999)
    held_out_share: float | None = setting(
        "The share of the documents that say when to stop.", low=0, high=0.5
    )
    patience: int | None = setting("Stop after this many epochs without progress.", kind=int)

    _settings_type: ClassVar[type[Settings]] = NeuralSettings

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen = super().defaults(data)
        return chosen | {
            "n_topics": min(chosen["n_topics"], 50),  # More tend to repeat one another.
            "n_iter": 200,
            "batch_size": int(np.clip(np.count_nonzero(data.hashes) // 32, 16, 200)),
            "learning_rate": 0.01,
            "momentum": 0.9,
            "held_out_share": 0.05,
            "patience": 5,
        }

    def memory_needed(self, data: TrainingSet) -> float:
        s, n_words = data.settings, int(data.vocabulary.seen.sum())
        return memory.estimate_network(data.counts, n_words, self._width(data), s.batch_size)

    def _width(self, data: TrainingSet) -> int:
        """The weights that each word has."""
        return data.settings.n_topics

    def _descend(
        self,
        data: TrainingSet,
        checkpoint: Checkpoint | None,
        config: Any,
        constants: Any,
        warm_up: float = 0,
        features: np.ndarray | None = None,
    ) -> Any:
        """The best weights and buffers. A network knows only the words that training saw."""
        s, counts = data.settings, seen_columns(data.counts, data.vocabulary)
        features = np.zeros((len(data.hashes), 0), np.float32) if features is None else features
        documents = descent.Data(
            *(make_documents(counts[rows], features[rows], s.batch_size) for rows in _split(data))
        )
        schedule = descent.Schedule(s.learning_rate, s.momentum, float(warm_up))
        inputs = (documents, schedule, constants)
        return self._train(data, checkpoint, (descent.init, descent.step), inputs, config).best

    def _has_converged(self, settings: Settings, history: list[dict[str, float]]) -> bool:
        return bool(history) and history[-1]["stale_epochs"] >= settings.patience

    def _publish_topics(self, data: TrainingSet, phi: Any, **arrays: Any) -> None:
        """From φ, [seen words, topics]. A topic's size is its share of some documents' tokens."""
        seen, phi = data.vocabulary.seen, np.asarray(phi)
        word_topic = np.zeros((len(seen), phi.shape[1]), np.float32)
        word_topic[seen] = np.maximum(phi, 1e-20) * phi.any(axis=0)
        self._publish(data, word_topic.copy(), **arrays)
        counts = data.counts[:: -(-len(data.hashes) // _MOST_HELD_OUT)]
        lengths = counts.sum(axis=1) + 1e-3
        shares = (lengths[:, None] * self._proportions(counts)).sum(axis=0) / lengths.sum()
        word_topic *= np.maximum(shares * data.n_tokens, 1)
        self._publish(data, word_topic, **arrays)

    def _map(
        self, function: Callable, counts: sparse.csr_array, width: int, features: Any = None
    ) -> np.ndarray:
        """[documents, width], from a compiled `function` of a minibatch."""
        features = np.zeros((counts.shape[0], 0), np.float32) if features is None else features
        counts = seen_columns(counts, self.vocabulary_)
        return map_documents(lambda *x: function(Minibatch(*x)), counts, width, features)


class WithVectors(Neural):
    word_vectors: Any = setting(
        "A GloVe, word2vec or .npz file of word vectors.", kind=object, recorded=False
    )

    if TYPE_CHECKING:  # Set by `fit`: the shares of the words and tokens that had one, or None.

        @cached_property
        def vector_coverage_(self) -> dict[str, float] | None: ...

    def _completed(self, data: TrainingSet, saved: dict[str, Any]) -> TrainingSet:
        if self.word_vectors is None:
            return data
        aligned = align(self.word_vectors, data.vocabulary, data.counts)
        message = "word_vectors cover {words:.1%} of the words and {tokens:.1%} of the tokens"
        if aligned.coverage and aligned.coverage["tokens"] < _ALARMING_COVERAGE:
            warnings.warn(message.format_map(aligned.coverage), stacklevel=5)
        else:
            _log.info(message.format_map(aligned.coverage or {}))
        return data._replace(vectors=aligned)

    def _vectors(self, data: TrainingSet) -> np.ndarray:
        """Those that were given, or else some that are learnt from the documents."""
        aligned = data.vectors or align(None, data.vocabulary, data.counts)
        return aligned.vectors[data.vocabulary.seen]

    def _publish(self, data: TrainingSet, word_topic: np.ndarray, **arrays: Any) -> Any:
        self.vector_coverage_ = data.vectors and data.vectors.coverage
        return super()._publish(data, word_topic, **arrays)

    def _identity(self, data: TrainingSet) -> dict[str, Any]:
        given = data.vectors and digest([data.vectors.vectors])[:12]
        return super()._identity(data) | {"word_vectors": given}

    def _pack(self) -> tuple[dict[str, Any], parts.Arrays]:
        header, arrays = super()._pack()
        return header | {"vector_coverage": self.vector_coverage_}, arrays

    def _unpack(self, header: dict[str, Any], arrays: parts.Arrays) -> None:
        super()._unpack(header, arrays)
        self.vector_coverage_ = header["vector_coverage"]


def seen_columns(counts: sparse.csr_array, vocabulary: Vocabulary) -> sparse.csr_array:
    return counts if vocabulary.seen.all() else counts[:, np.flatnonzero(vocabulary.seen)]


def as_proportions(weights: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """A network has an answer for an empty document too, but no grounds for it."""
    return normalised(weights * (np.diff(counts.indptr) > 0)[:, None])


def leaning(table: np.ndarray, data: TrainingSet) -> np.ndarray:
    """A φ for [seen words, topics] log weights: the words of a document that leans hard on one."""
    n_docs = np.bincount(data.counts.indices)[np.flatnonzero(data.vocabulary.seen), None]
    table = table - table.mean(axis=1, keepdims=True, dtype=float)
    trust = n_docs / (n_docs + _RARE_SHARE * len(data.hashes))  # A rare word's weight is chance.
    logits = table * (_LEANING / (table.std() + 1e-12)) * trust + np.log(n_docs)
    odds = np.exp(logits - logits.max(axis=0))
    return odds / odds.sum(axis=0)


def _split(data: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on, and rows to judge by. If too few can be spared, they are the same.

    Copies stay together, and each word and each class keeps a document to train on.
    """
    rows = np.flatnonzero(data.hashes)
    groups = np.unique(data.hashes[rows], return_inverse=True)[1]
    places = np.random.default_rng(data.settings.seed).permutation(groups.max() + 1)[groups]
    marks = [data.counts[rows]]
    if data.codec:
        marks.append(sparse.csr_array(data.codec.members(data.targets)[rows]))
    spare = np.ones(len(rows), bool)
    for held in marks:
        last = np.full(held.shape[1], -1)
        np.maximum.at(last, held.indices, np.repeat(places, np.diff(held.indptr)))
        spare &= ~np.isin(places, last)
    wanted = min(int(data.settings.held_out_share * len(rows)), _MOST_HELD_OUT, int(spare.sum()))
    if wanted < _FEWEST_HELD_OUT:
        return rows, rows[np.argsort(places)[:_MOST_HELD_OUT]]
    held_out = spare & (places <= np.sort(places[spare])[wanted - 1])
    return rows[~held_out], rows[held_out]
