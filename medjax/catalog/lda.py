"""The models that need no labels: LDA, and LDA with seed words or sparse proportions."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
lazy from scipy.optimize import linear_sum_assignment

from medjax.estimators import regularized, spectral
from medjax.estimators.common_settings import SIZES, topics_for
from medjax.estimators.fitted import Learnt
from medjax.estimators.regularized import RegularizedLDA
from medjax.estimators.settings import Derived, NewDefault, of_settings, per_topic, setting
from medjax.estimators.training_set import TrainingSet
from medjax.regularizers.knowledge import SeedWords, Sparsity
from medjax.regularizers.learnt_priors import LearntPriors

__all__ = ["LDA", "SeededLDA", "SparseLDA"]

_WEIGHT = setting("The strength of the regulariser; 0 gives LDA.", low=0, high=50)
# Where every λ is 1/K, a threshold just over that rejects next to nothing.
_FLAT = NewDefault(per_topic(1.001))
_SETTINGS = {
    "n_iter": SIZES["n_iter"].defaults_to(
        of_settings("at most 500, or 100 if tolerance is 0", lambda s: 500 if s.tolerance else 100),
        paper=100,
    ),
    "tolerance": setting(
        "From 100 iterations on, stop when 20 change log p(W, Z) by less than this for each token.",
        low=0,
    ).defaults_to(
        Derived("0.01, or 0 if you give n_iter", lambda x: 0 if x.params["n_iter"] else 0.01),
        paper=0,
    ),
    # Under a small β, a word that starts in the wrong topic is slow to leave.
    "hot_start": setting(
        "How many times as large β is at the start. It cools over 40 iterations, or over two "
        "fifths of a given `n_iter`.",
        low=1,
    ).defaults_to(
        Derived("16, or 1 if you give beta", lambda data: 16 if data.params["beta"] is None else 1),
        paper=1,
    ),
    "doc_start": setting(
        "The share of a document's tokens that start in one random topic.", low=0, high=1
    ).defaults_to(0.7, paper=0),
    "spectral_start": setting(
        "Start the common words in topics that a singular value decomposition finds.", kind=bool
    ).defaults_to(
        of_settings(
            f"on up to K = {spectral.MOST_TOPICS}", lambda s: s.n_topics <= spectral.MOST_TOPICS
        ),
        paper=False,
    ),
}
UNLABELLED = regularized.FAMILY._replace(settings=regularized.SETTINGS | _SETTINGS)


class LDA(RegularizedLDA):
    """Latent Dirichlet allocation. Start here for paragraphs or longer text without labels.

    Each topic is a distribution φ_k ~ Dir(β) over the words, and each document a mixture
    θ_d ~ Dir(α) of topics. Collapsed Gibbs sampling redraws each token's topic in proportion to
    (C_dk + α)(C_kw + β) / (C_k + Vβ).

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.LDA(n_topics=20).fit(texts)
        >>> model.transform(texts[:3]).shape
        (3, 20)

    Reference:
        Blei et al. 2003; Griffiths and Steyvers 2004.
    """

    name = "lda"
    family = UNLABELLED

    learn_priors = setting(
        "Learn a symmetric α and β, but not one that you give.", kind=bool
    ).defaults_to(False)
    epsilon = _FLAT

    def regularizer(self, data: TrainingSet) -> LearntPriors | None:
        s = data.settings
        learnt = LearntPriors(s.alpha, s.beta, self.alpha is None, self.beta is None)
        return learnt if s.learn_priors else None

    def keep_state(self, learnt: Learnt, state: Any) -> Learnt:
        names = [name for name in ("alpha", "beta") if state and getattr(self, name) is None]
        priors = {name: float(getattr(state, name)) for name in names}
        return learnt._replace(settings=learnt.settings._replace(**priors))


def _seed_lists(given: str | Sequence[Sequence[str]] | None) -> list[list[str]]:
    if isinstance(given, str):
        return [part.replace(",", " ").split() for part in given.split(";") if part.strip()]
    lists = () if given is None else given
    if any(isinstance(words, str) for words in lists):
        raise ValueError("seed_words must hold a list of words for each topic")
    return [list(map(str, words)) for words in lists]


class SeededLDA(RegularizedLDA):
    """LDA whose first topics each grow from a list of words, for when you know some subjects.

    A seed word's weight in its own topic is multiplied by exp(`weight`). With a count matrix the
    seed words are column numbers.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.SeededLDA(seed_words=[["filter", "frequency"]], n_topics=20).fit(texts)
        >>> "filter" in model.top_words(10)[0]
        True

    Reference:
        Blei et al. 2003, under a posterior regulariser.
    """

    name = "seeded_lda"
    family = UNLABELLED

    n_topics = NewDefault(
        Derived(
            "one for each 1,000 tokens, from 10 to 100; and more than there are lists of seeds",
            lambda data: max(topics_for(data), len(_seed_lists(data.params["seed_words"])) + 1),
        )
    )
    seed_words = setting(
        "A list of words for each of the first topics, or one string: nasa,orbit;hockey,puck. It "
        "must be given.",
        kind=list,
    )
    weight = _WEIGHT.defaults_to(10)
    epsilon = _FLAT

    def regularizer(self, data: TrainingSet) -> SeedWords:
        lists = _seed_lists(data.settings.seed_words)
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

    def word_starts(self, data: TrainingSet) -> np.ndarray | None:
        """Each list's topic starts as the words that keep company with its seeds."""
        s, group = data.settings, data.group
        if not s.spectral_start:
            return None
        seeds = self.regularizer(data)
        words, weights = spectral.spectral_shares(data.counts, s.n_topics, s.seed, group)
        present, lists = (data.counts > 0).astype(np.float32), np.asarray(seeds.topics)
        owners = sparse.coo_array((np.ones(len(lists)), (np.arange(len(lists)), lists)))
        seeded = (present[:, np.asarray(seeds.words)] @ owners > 0).astype(np.float32)
        together = group.sum((present[:, words].T @ seeded).toarray())
        frequencies = group.sum(present[:, words].sum(axis=0))[:, None]
        by_chance = frequencies * group.sum(seeded.sum(axis=0)) / data.n_docs
        company = np.maximum(together - by_chance, 0) ** 2 / (frequencies + 10)
        company /= company.sum(axis=0) + 1e-30
        # Each takes the place of the spectral topic that is most like it.
        replaced = linear_sum_assignment(np.sqrt(company.T) @ np.sqrt(weights), maximize=True)[1]
        weights = np.hstack([company, np.delete(weights, replaced, axis=1)])
        return spectral.start_table(words, weights, data.counts.shape[1])


class SparseLDA(RegularizedLDA):
    """LDA whose documents are pressed to use few topics.

    It penalises the entropy of each document's proportions, which multiplies a topic's weight in a
    document by (C_dk + 1) to the power `weight`.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.SparseLDA(n_topics=20, weight=0.5).fit(texts)
        >>> model.history_[-1]["topics_per_doc"] < 10
        True

    Reference:
        Blei et al. 2003, under a posterior regulariser.
    """

    name = "sparse_lda"
    family = UNLABELLED

    weight = _WEIGHT.defaults_to(0.1)

    def regularizer(self, data: TrainingSet) -> Sparsity:
        return Sparsity(data.settings.weight)
