"""The models that need no labels: LDA, and LDA with seed words or sparse proportions."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from medjax.estimators.preparation import TrainingSet
from medjax.estimators.regularized import RegularizedLDA
from medjax.estimators.settings import setting
from medjax.regularizers.knowledge import SeedWords, Sparsity
from medjax.regularizers.learnt_priors import LearntPriors

_WEIGHT = "The regulariser's weight; 0 gives LDA."
# Where every λ is 1/K, a threshold just over that rejects next to nothing.
_FLAT: dict[str, Any] = {"epsilon": lambda s: 1.001 / s.n_topics}


class UnlabelledLDA(RegularizedLDA):
    hot_start: float | None = setting("How many times as large beta is at the start.", low=1)
    doc_start: float | None = setting(
        "The share of a document's tokens that start in one topic.", low=0, high=1
    )

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        """Under a small β, a word that starts in the wrong topic is slow to leave."""
        is_free = self.preset == "auto" and self.beta is None
        return super().defaults(data) | {
            "hot_start": 16 if is_free else 1,
            "doc_start": 0.7 * (self.preset == "auto"),
        }


class LDA(UnlabelledLDA):
    """Latent Dirichlet allocation, by collapsed Gibbs sampling."""

    name: ClassVar[str] = "lda"

    learn_priors: bool | None = setting(
        "Learn whichever of alpha and beta is not given.", kind=bool
    )

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | _FLAT | {"learn_priors": False}

    def regularizer(self, data: TrainingSet) -> LearntPriors | None:
        s = data.settings
        learnt = LearntPriors(s.alpha, s.beta, self.alpha is None, self.beta is None)
        return learnt if s.learn_priors else None

    def _publish_with(self, data: TrainingSet, word_topic: np.ndarray, own: Any) -> Self:
        names = [name for name in ("alpha", "beta") if own and getattr(self, name) is None]
        settings = data.settings._replace(**{name: float(getattr(own, name)) for name in names})
        return self._publish(data._replace(settings=settings), word_topic)


class SeededLDA(UnlabelledLDA):
    """LDA whose first topics each grow from a list of words."""

    name: ClassVar[str] = "seeded_lda"

    seed_words: str | Sequence[Sequence[str]] | None = setting(
        "A list of words for each of the first topics, as in nasa,orbit;hockey,puck.", kind=list
    )
    weight: float | None = setting(_WEIGHT, low=0, high=50)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen = super().defaults(data) | _FLAT
        return chosen | {"n_topics": max(chosen["n_topics"], len(self._lists()) + 1), "weight": 10}

    def regularizer(self, data: TrainingSet) -> SeedWords:
        lists = self._lists()
        if not 0 < len(lists) <= data.settings.n_topics:
            raise ValueError(f"seed_words must have from 1 to n_topics lists; got {len(lists)}")
        pairs, absent = [], []
        for topic, words in enumerate(lists):
            columns = list(map(data.vocabulary.find, words))
            if all(column is None for column in columns):
                raise ValueError(f"none of the seed words {words} is in the vocabulary")
            pairs += [(column, topic) for column in columns if column is not None]
            absent += [word for word, column in zip(words, columns, strict=True) if column is None]
        if absent:
            warnings.warn(f"seed words not in the vocabulary: {', '.join(absent)}", stacklevel=1)
        seeds: Any = np.array(pairs, np.int32)
        return SeedWords(seeds[:, 0], seeds[:, 1], data.settings.weight)

    def _lists(self) -> list[list[str]]:
        lists = self.seed_words if self.seed_words is not None else ()
        if isinstance(lists, str):
            return [part.replace(",", " ").split() for part in lists.split(";") if part.strip()]
        if any(isinstance(words, str) for words in lists):
            raise ValueError("seed_words must hold a list of words for each topic")
        return [list(map(str, words)) for words in lists]


class SparseLDA(UnlabelledLDA):
    """LDA whose documents are pressed to use few topics."""

    name: ClassVar[str] = "sparse_lda"

    weight: float | None = setting(_WEIGHT, low=0, high=50)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"weight": 0.1}

    def regularizer(self, data: TrainingSet) -> Sparsity:
        return Sparsity(data.settings.weight)
