"""SCHOLAR (Card et al. 2018): ProdLDA that also learns from covariates and labels."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from medjax.data import covariates as coding
from medjax.data.documents import Counted
from medjax.estimators.autoencoders import ProdLDA
from medjax.estimators.classifier import LinearClassifier
from medjax.estimators.medlda import C
from medjax.estimators.neural import WithVectors, as_proportions
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import setting
from medjax.storage import parts
from medjax.storage.checkpoint import Checkpoint, digest


class UnlabelledScholar(WithVectors, ProdLDA):
    """What goes with a covariate, such as an author's habits, is kept out of the topics."""

    name: ClassVar[str] = "unlabelled_scholar"

    annealing: int | None = setting("The epochs over which batch norm fades.", kind=int)
    interactions: bool | None = setting("Let covariates change each topic's words.", kind=bool)
    sparsity: float | None = setting("The weight of a prior that zeroes word weights.", low=0)

    if TYPE_CHECKING:  # Set by `fit`.

        @cached_property
        def covariates_(self) -> list[coding.Feature]: ...

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {
            "annealing": lambda s: min(max(3 * s.n_iter // 4, 1), 10),
            "interactions": False,
            "sparsity": 0,
        }

    def fit(
        self, x: Any, y: Any = None, checkpoint: Checkpoint | None = None, covariates: Any = None
    ) -> Self:
        """`covariates` is a column, or a table or mapping of columns, of categories or numbers."""
        return self.fit_prepared(self.prepare(x, y, checkpoint, covariates), checkpoint)

    def prepare(
        self, x: Any, y: Any = None, checkpoint: Checkpoint | None = None, covariates: Any = None
    ) -> TrainingSet:
        return self._prepare(x, y, checkpoint, covariates)

    def transform(self, x: Any, covariates: Any = None) -> np.ndarray:
        """The encoder has learnt to do without `covariates`, and is never given a label."""
        counts = self.count(x).counts
        features, n_docs = self._features(counts), counts.shape[0]
        known = coding.encode(self.covariates_, coding.as_columns(covariates, n_docs), n_docs)
        features[:, features.shape[1] - known.shape[1] :] = known
        return as_proportions(self._encoded(counts, features)[1], counts)

    def covariate_words(self, n: int = 10, topic: int | None = None) -> dict[str, list[str]]:
        """The words that each covariate most favours, overall or within one topic."""
        n_topics, n_covariates = self.settings_.n_topics, len(self.covariates_)
        rows, seen = np.asarray(self._restored()[3].table).T[n_topics:], self.vocabulary_.seen
        if topic is not None and not (self.settings_.interactions and 0 <= topic < n_topics):
            raise ValueError(f"topic needs interactions=True, and a number under {n_topics}")
        rows = rows[:n_covariates] if topic is None else rows[n_covariates + topic :: n_topics]
        # A rare word's weight is large by chance.
        rows = rows * np.exp(np.asarray(self._restored()[1].background) / 4)
        names = [self.vocabulary_.name(column) for column in np.flatnonzero(seen).tolist()]
        return {
            feature.name: [names[i] for i in np.argsort(-row)[:n] if row[i] > 0]
            for feature, row in zip(self.covariates_, rows, strict=True)
        }

    def _side_information(self, data: TrainingSet) -> tuple[tuple, np.ndarray | None]:
        known = coding.encode(coding.learn(data.covariates), data.covariates, len(data.hashes))
        exclusive = bool(data.codec and data.codec.is_exclusive)
        shape = (data.targets.shape[1], exclusive, known.shape[1], data.settings.interactions)
        return shape, np.hstack([data.targets.astype(np.float32), known])

    def _network_vectors(self, data: TrainingSet) -> np.ndarray | None:
        return data.vectors and self._vectors(data)

    def _hyper(self, data: TrainingSet) -> Any:
        return super()._hyper(data)._replace(sparsity=data.settings.sparsity / len(data.hashes))

    def _width(self, data: TrainingSet) -> int:
        each = 1 + data.settings.interactions * data.settings.n_topics
        return super()._width(data) + 2 * each * len(coding.learn(data.covariates))

    def _completed(self, data: TrainingSet, saved: dict[str, Any]) -> TrainingSet:
        if data.settings.interactions and not data.covariates:
            raise ValueError("interactions needs covariates, or --covariate_columns")
        return super()._completed(data, saved)

    def _identity(self, data: TrainingSet) -> dict[str, Any]:
        given = digest([self._side_information(data)[1]])[:12] if data.covariates else None
        return super()._identity(data) | {"covariates": given}

    def _publish(self, data: TrainingSet, word_topic: np.ndarray, **arrays: Any) -> Any:
        self.covariates_ = coding.learn(data.covariates)
        return super()._publish(data, word_topic, **arrays)

    def _pack(self) -> tuple[dict[str, Any], parts.Arrays]:
        header, arrays = super()._pack()
        return header | {"covariates": self.covariates_}, arrays

    def _unpack(self, header: dict[str, Any], arrays: parts.Arrays) -> None:
        super()._unpack(header, arrays)
        self.covariates_ = [coding.Feature(*feature) for feature in header["covariates"]]


class Scholar(LinearClassifier, UnlabelledScholar):
    """With a classifier on the proportions. Its probabilities are not calibrated."""

    name: ClassVar[str] = "scholar"

    c: float | None = setting(C, low=0)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen = super().defaults(data)
        n_topics = max(chosen["n_topics"], min(len(data.codec.classes), 1000))
        # Against a few words, a heavy label would make a class's topics all alike.
        return chosen | {"n_topics": n_topics, "c": np.clip(data.typical_length / 4, 5, 20)}

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        config, weights, *_ = super().fit_prepared(data, checkpoint)._restored()
        self._set_weights(data, np.asarray(config.label_weights(weights)))
        self.calibration_ = (1.0, 0.0)
        return self

    def _word_shares(self, counted: Counted) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """An encoder has no part for each word, so a topic goes to the words that it favours."""
        counts, phi = counted.counts, self.topic_word_.T
        for doc, proportions in enumerate(self._proportions(counts)):
            pairs = slice(counts.indptr[doc], counts.indptr[doc + 1])
            words = phi[counts.indices[pairs]] * counts.data[pairs, None]
            yield counts.indices[pairs], words * (proportions / (words.sum(axis=0) + 1e-300))
