"""SCHOLAR: ProdLDA that also learns from covariates and labels."""

from collections import defaultdict
from typing import Any, cast

import numpy as np
lazy from scipy import special

from medjax.catalog.autoencoders import PRODLDA_SETTINGS
from medjax.data.covariates import Feature
from medjax.estimators import variational
from medjax.estimators.base import TopicModel
from medjax.estimators.common_settings import C
from medjax.estimators.editing import check_topic
from medjax.estimators.family import hide_labels
from medjax.estimators.fitted import Summary
from medjax.estimators.inputs import Covariates, WordVectors, vector_coverage
from medjax.estimators.settings import Derived, NewDefault, Settings, of_settings, setting
from medjax.estimators.supervised import Classifier, topics_for_classes
from medjax.estimators.training_set import TrainingSet
from medjax.estimators.variational import Autoencoder, FittedAutoencoder
lazy from medjax.engines.autoencoder import Design
lazy from medjax.models.autoencoders import SCHOLAR

__all__ = ["Scholar", "UnlabelledScholar"]


class FittedScholar(FittedAutoencoder):
    def covariate_weights(self, topic: int | None = None) -> dict[str, np.ndarray]:
        """What each adds to the seen words' log weights, beside an average document's."""
        n_topics = self.settings.n_topics
        features = [Feature(*each) for each in self.inputs.get(Covariates.name, ())]
        rows = np.asarray(self.decoder.table).T[n_topics:]
        rows = rows[: len(features)] if topic is None else rows[len(features) + topic :: n_topics]
        averages: dict[str, Any] = defaultdict(float)
        for feature, row in zip(features, rows, strict=True):
            averages[feature.column] += (feature.level is not None) * feature.mean * row
        return {x.name: row - averages[x.column] for x, row in zip(features, rows, strict=True)}

    def covariate_words(self, n: int, topic: int | None = None) -> dict[str, dict[str, float]]:
        # A rare word's weight is large by chance.
        trust = np.exp(np.asarray(self.network.weights.background) / 4)
        words = list(map(self.vocabulary.name, np.flatnonzero(self.vocabulary.seen).tolist()))
        return {
            name: {words[i]: float(row[i]) for i in np.argsort(-row * trust)[:n] if row[i] > 0}
            for name, row in self.covariate_weights(topic).items()
        }

    def covariate_sizes(self) -> dict[str, float]:
        usual = np.log(self.word_topic().sum(axis=1)[self.vocabulary.seen] + 1e-30)
        return {
            name: float(np.abs(special.softmax(usual + row) - special.softmax(usual)).sum() / 2)
            for name, row in self.covariate_weights().items()
        }

    def summary(self, n_words: int) -> Summary:
        sizes = self.covariate_sizes()
        notes = (
            f"{name} goes with: {' '.join(words)} (it changes {sizes[name]:.1%} of the words)"
            for name, words in self.covariate_words(n_words).items()
        )
        return Summary(notes=(*super().summary(n_words).notes, *notes))


def _check_interactions(model: TopicModel, data: TrainingSet, saved: dict[str, Any]) -> TrainingSet:
    if data.settings.interactions and Covariates.name not in data.extras:
        raise ValueError("interactions needs covariates, or --covariate_columns")
    return data


_SETTINGS = {
    "annealing": setting(
        "The epochs over which the decoder's batch norm fades.", kind=int
    ).defaults_to(
        of_settings(
            "10, or three quarters of a shorter run", lambda s: min(max(3 * s.n_iter // 4, 1), 10)
        )
    ),
    "interactions": setting(
        "Let each covariate also change the words within each topic.", kind=bool
    ).defaults_to(False),
    "sparsity": setting(
        "The strength of a prior that holds word weights at 0. About 1 zeroes most.", low=0
    ).defaults_to(0),
}
_FAMILY = variational.FAMILY._replace(
    fitted=FittedScholar,
    settings=_SETTINGS | PRODLDA_SETTINGS,
    complete=_check_interactions,
)


def _design(model: TopicModel, settings: Settings) -> Design:
    return SCHOLAR


def _covariate_words(
    model: TopicModel, n: int = 10, topic: int | None = None, weights: bool = False
) -> dict[str, list[Any]]:
    """The `n` words that each covariate most favours, overall or within one `topic`.

    With `weights`, each is paired with what the covariate adds to its log weight.
    """
    if topic is not None:
        if not model.settings_.interactions:
            raise ValueError("topic needs interactions=True")
        topic = model.fitted_.groups[check_topic(topic, model.settings_.n_topics)][0]
    found = cast(FittedScholar, model.fitted_.original).covariate_words(n, topic)
    return {name: list(words.items() if weights else words) for name, words in found.items()}


def _covariate_sizes(model: TopicModel) -> dict[str, float]:
    """The share of an average document's words that each covariate changes."""
    return cast(FittedScholar, model.fitted_.original).covariate_sizes()


class UnlabelledScholar(Autoencoder):
    """ProdLDA that keeps what goes with an author, a date or a source out of its topics.

    Words come from softmax(b + θW + cU), where c is the document's `covariates`, which `fit` takes.
    `word_vectors`, if given, start the encoder.

    Example:
        >>> texts, packages = medjax.demo_corpus()
        >>> model = medjax.UnlabelledScholar(n_topics=20, n_iter=10, max_words=1000)
        >>> words = model.fit(texts, covariates={"package": packages}).covariate_words(10)
        >>> "filter" in words["package=signal"]
        True

    Reference:
        Card et al. 2018.
    """

    name = "unlabelled_scholar"
    family = _FAMILY
    inputs = (Covariates, WordVectors)
    design, covariate_words = _design, _covariate_words
    covariate_sizes_ = property(_covariate_sizes)
    vector_coverage_ = property(vector_coverage)


class Scholar(Classifier):
    """ProdLDA with a classifier on its proportions, and with any `covariates` that `fit` is given.

    The loss is `UnlabelledScholar`'s plus c times the labels' cross-entropy. Nothing after `fit`
    shows the encoder a label.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> model = medjax.Scholar(n_topics=20, n_iter=10, max_words=1000).fit(texts, labels)
        >>> model.predict(texts[:3]).shape
        (3,)

    Reference:
        Card et al. 2018.
    """

    name = "scholar"
    family = _FAMILY._replace(fold=hide_labels)
    inputs = (Covariates, WordVectors)
    design, covariate_words = _design, _covariate_words
    covariate_sizes_ = property(_covariate_sizes)
    codes, perplexity_bound = variational.codes, variational.perplexity_bound
    deviations_, vector_coverage_ = property(variational.deviations), property(vector_coverage)

    n_topics = NewDefault(
        Derived(
            "as for MedLDA, up to 50; but one or more a class, up to 1,000",
            lambda x: max(min(topics_for_classes(x), 50), min(len(x.codec.classes), 1000)),
        )
    )
    # Against a few words, a heavy label would make a class's topics all alike.
    c = C.defaults_to(
        Derived("N/4, from 5 to 20", lambda data: np.clip(data.typical_length / 4, 5, 20)), low=0
    )
