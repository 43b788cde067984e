"""The family of the variational auto-encoders: their fit, codes and two perplexities."""

import warnings
from collections.abc import Hashable
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from medjax.arrays.compiling import bounded_jit
from medjax.data.documents import Counted, Documents
from medjax.estimators import neural
from medjax.estimators.base import TopicModel
from medjax.estimators.family import Family, Trained
from medjax.estimators.fitted import (
    Fitted,
    Learnt,
    Summary,
    WordShares,
    as_proportions,
    each_document,
    note_repeats,
)
from medjax.estimators.heads import Classes
from medjax.estimators.inputs import Covariates, WordVectors, word_vectors
from medjax.estimators.settings import Settings, of_settings, setting
from medjax.estimators.training_set import TrainingSet
from medjax.metrics.topics import halves
from medjax.storage import parts
from medjax.training.loop import Program
lazy from medjax.engines import autoencoder, descent
lazy from medjax.models import loss_terms

_NETWORK = "network"  # Opens the names of its arrays.

SETTINGS = neural.SETTINGS | {
    "hidden_size": setting(
        "The units of each hidden layer of the encoder.", kind=int, high=10_000
    ).defaults_to(100),
    "dropout": setting(
        "The share of the encoder's hidden units that training drops.", low=0, high=0.95
    ).defaults_to(0),
    "kl_weight": setting(
        "The weight of the divergence from the prior; 1 gives the ELBO.", low=0
    ).defaults_to(1),
    "warm_up": setting(
        "The epochs over which `kl_weight` is reached, from 0.", kind=int, low=0
    ).defaults_to(of_settings("5, or a quarter of a shorter run", lambda s: min(s.n_iter // 4, 5))),
}


class FittedAutoencoder(Fitted):
    """Also `network.*`, and `feature_shape`, the last fields of the engine's config."""

    design: autoencoder.Design

    @classmethod
    def of(cls, model: TopicModel, learnt: Learnt) -> Self:
        fitted = cls(learnt)
        fitted.design = model.design(learnt.settings)
        fitted.reads_covariates = Covariates in model.inputs
        return fitted

    @cached_property
    def config(self) -> autoencoder.Autoencoder:
        return _config(self.design, self.settings, self.arrays["feature_shape"])

    @cached_property
    def network(self) -> descent.Network:
        outline = self.config.outline(int(self.vocabulary.seen.sum()), _numbers(self.settings))
        return parts.unpack_state(self.arrays, descent.Network(*outline), _NETWORK)

    @cached_property
    def decoder(self) -> autoencoder.Decoder:
        return _call(self.config, "decoder", *self.network, _numbers(self.settings))

    def word_weights(self) -> np.ndarray:
        if self.design.mixture:
            return self.topic_word()
        rows = np.zeros((self.settings.n_topics, len(self.vocabulary.seen)), np.float32)
        rows[:, self.vocabulary.seen] = np.asarray(self.decoder.table).T[: len(rows)]
        return rows

    def encode(self, counted: Counted) -> tuple[np.ndarray, np.ndarray]:
        """The codes, and the weights that stand for them."""
        function = partial(_call, self.config, "encode", *self.network)
        both = self._map(
            function, counted.counts, 2 * self.config.n_topics, self._features(counted)
        )
        codes, weights = np.hsplit(both, 2)
        return codes, weights

    def infer(self, counted: Counted) -> np.ndarray:
        return as_proportions(self.encode(counted)[1], counted.counts)

    def perplexity(self, counted: Counted) -> float:
        shown, held = halves(counted.counts)
        half = Counted(shown, {})
        features = np.hstack([self.encode(half)[0], self._features(half)])
        logs = self._map(partial(_call, self.config, "complete", self.decoder), held, 1, features)
        return _perplexity(logs, held)

    def perplexity_bound(self, counted: Counted) -> float:
        counts, prior = counted.counts, self.config.prior(getattr(self.settings, "alpha", 1))
        function = partial(_call, self.config, "bound", *self.network, self.decoder, prior)
        bounds = self._map(function, counts, 1, self._features(counted))
        return _perplexity(bounds[np.diff(counts.indptr) > 0], counts)

    def perplexities(self, counted: Counted) -> dict[str, float]:
        return super().perplexities(counted) | {"perplexity_bound": self.perplexity_bound(counted)}

    def word_shares(self, counted: Counted) -> WordShares:
        """An encoder has no part for each word, so a topic goes to the words that it favours."""
        phi, documents = self.topic_word().T, each_document(counted.counts)
        for proportions, (columns, repeats) in zip(self.infer(counted), documents, strict=True):
            words = phi[columns] * repeats[:, None]
            yield columns, words * (proportions / (words.sum(axis=0) + 1e-300))

    def summary(self, n_words: int) -> Summary:
        """Left with more topics than it needs, a network makes copies, not empty ones."""
        return Summary(notes=note_repeats(self))

    def _features(self, counted: Counted) -> np.ndarray:
        """With every label unknown, and any covariate that was not given."""
        n_tasks, n_covariates = self.config.n_tasks, self.config.n_covariates
        features = np.zeros((counted.counts.shape[0], n_tasks + n_covariates), np.float32)
        if counted.covariates is not None:
            features[:, n_tasks:] = counted.covariates
        return features

    def _map(
        self, function: Any, counts: sparse.csr_array, width: int, features: np.ndarray
    ) -> np.ndarray:
        return neural.map_minibatches(function, counts, self.vocabulary, width, features)


def _program(model: TopicModel, data: TrainingSet) -> Program:
    s, design, covariates = data.settings, model.design(data.settings), data.covariates
    exclusive = model.head.has_classes and data.codec.is_exclusive
    shape = (data.targets.shape[1], exclusive, covariates.shape[1], getattr(s, "interactions", 0))
    config, numbers = _config(design, s, shape), _numbers(s) | {"n_docs": float(data.n_docs)}
    hyper = autoencoder.Hyper(**{x: numbers[x] for x in autoencoder.Hyper._fields if x in numbers})
    totals = data.counts.sum(axis=0)[data.vocabulary.seen]
    # A penalty needs vectors, but an encoder only starts from those that were given.
    has_vectors = WordVectors.name in data.extras or (
        WordVectors in model.inputs and design.penalty
    )
    constants = autoencoder.Constants(
        hyper,
        (totals / totals.sum()).astype(np.float32),
        word_vectors(data) if has_vectors else None,
        numbers,
    )

    def finish(network: descent.Network) -> Trained:
        table = np.asarray(_call(config, "decoder", *network, _numbers(s)).table)[:, : s.n_topics]
        phi = table if design.mixture else neural.leaning(table, data)
        phi = phi * (np.arange(s.n_topics) < network.buffers.n_active)
        arrays = parts.pack_state(network, _NETWORK) | {"feature_shape": np.array(shape, int)}
        learnt = neural.learnt_topics(model, data, phi, **arrays)
        for note in note_repeats(Fitted(learnt)):
            warnings.warn(note, stacklevel=2)
        if not model.head.has_classes:
            return Trained(learnt)
        return Trained(
            learnt, Classes(np.asarray(loss_terms.classifier(network.weights)), data.codec)
        )

    warm_up = max(s.warm_up + 1, getattr(s, "annealing", 0))
    features = np.hstack([data.targets.astype(np.float32), covariates])
    return neural.program(model, data, config, constants, finish, warm_up, features)


def _memory(model: TopicModel, data: TrainingSet) -> float:
    s = data.settings
    effects = data.covariates.shape[1] * (1 + getattr(s, "interactions", 0) * s.n_topics)
    return neural.estimate_memory(data, s.hidden_size + 2 * (s.n_topics + effects))


def _config(design: autoencoder.Design, s: Settings, shape: Any) -> autoencoder.Autoencoder:
    return autoencoder.Autoencoder(design, s.n_topics, s.hidden_size, *map(int, shape))


def _numbers(s: Settings) -> dict[str, float]:
    return {name: float(x) for name, x in vars(s).items() if isinstance(x, int | float)}


def _perplexity(log_likelihoods: np.ndarray, counts: sparse.csr_array) -> float:
    return float(np.exp(-log_likelihoods.sum(dtype=float) / counts.sum())) if counts.nnz else np.nan


@partial(bounded_jit, static=(0, 1))
def _call(config: Hashable, method: str, *arguments: Any) -> Any:
    return getattr(config, method)(*arguments)


# Every step updates every word's weights, and a word in one document only adds noise to the topics.
FAMILY = Family(
    _program,
    FittedAutoencoder,
    SETTINGS,
    memory=_memory,
    identity=neural.identity,
    small_corpus=50_000,
)


def _fitted(model: TopicModel) -> FittedAutoencoder:
    return cast(FittedAutoencoder, model.fitted_.original)


def codes(model: TopicModel, x: Documents | Counted) -> np.ndarray:
    """Documents x topics: what the decoder reads, at the mean of each document's Gaussian."""
    return _fitted(model).encode(model.count(x))[0]


def perplexity_bound(model: TopicModel, x: Documents | Counted) -> float:
    """exp(-Σ ELBO / tokens), on whole documents. It is not comparable with `perplexity`."""
    return _fitted(model).perplexity_bound(model.count(x))


def deviations(model: TopicModel) -> np.ndarray:
    """W, topics x words: what a topic adds to each word's log weight. A mixture has none."""
    if _fitted(model).design.mixture:
        raise AttributeError
    return model.fitted_.word_weights()


class Autoencoder(TopicModel):
    """The base of a variational auto-encoder. A subclass gives a `name` and a `design`.

    Its settings fill `engines.autoencoder.Hyper`, and the numbers of the design's terms, by name.
    """

    family = FAMILY
    codes, perplexity_bound, deviations_ = codes, perplexity_bound, property(deviations)

    def design(self, settings: Settings) -> autoencoder.Design:
        """The parts of the network, as in `medjax.models.autoencoders`."""
        raise NotImplementedError
