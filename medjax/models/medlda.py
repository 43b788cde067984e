"""MedLDA: LDA whose posterior is regularised by the hinge loss of a linear classifier.

Chen and Zhu (2019), "Efficient Learning Algorithm for Maximum Entropy Discrimination Topic Models".

This is `models.lda` with the `MaxMargin` regulariser, in the paper's terms. Labels are a
[documents, tasks] array of +1 and -1, with 0 where a label is unknown.
"""

from typing import Literal, NamedTuple

import jax
from jax.typing import ArrayLike

from medjax.corpus import Corpus
from medjax.duals import hinge
from medjax.engines import gibbs
from medjax.models import lda
from medjax.regularizers.base import View
from medjax.regularizers.max_margin import MaxMargin, Solver


class Variant(NamedTuple):
    """A choice of parts for the three phases."""

    sampler: Literal["dense", "rejection"]
    svm_passes: int | None  # None runs to convergence
    preprocessing: Literal["dense", "support_vectors"]
    doc_epsilon: bool = False  # whether each document lowers ε to suit its λ
    shrink: bool = False  # whether the classifier skips the pairs that are clear of the margin

    @property
    def solver(self) -> Solver:
        return Solver(self.svm_passes, self.shrink, self.preprocessing == "support_vectors")


VARIANTS = {
    "monte_carlo": Variant("dense", None, "dense"),
    "rejection": Variant("rejection", None, "dense"),
    "coordinate_descent": Variant("rejection", 3, "dense"),
    "full": Variant("rejection", 3, "support_vectors"),
}


class Config(NamedTuple):
    """The settings that shape the compiled program."""

    n_topics: int
    variant: Variant = VARIANTS["full"]
    log_joint: bool = False  # whether `step` reports log p(W, Z), a pass over all the counts


class Hyper(NamedTuple):
    """The settings that may be traced, and so swept with `vmap`."""

    alpha: ArrayLike
    beta: ArrayLike
    c: ArrayLike
    margin: ArrayLike  # ℓ
    epsilon: ArrayLike
    label_start: ArrayLike = 0.0  # the share of tokens that start among their own class's topics
    doc_start: ArrayLike = 0.0  # how far that narrows to one of them for each document


class State(NamedTuple):
    chain: gibbs.Chain
    classifier: hinge.Solution


class Info(NamedTuple):
    topics_per_doc: jax.Array  # K_d
    peaks_per_doc: jax.Array  # K_λ
    support_vectors_per_doc: jax.Array  # L_SV
    rejection_rate: jax.Array
    fallback_rate: jax.Array
    svm_passes: jax.Array  # the mean over tasks
    svm_dual: jax.Array  # the sum over tasks
    log_joint: jax.Array | None


def paper_hyper(n_topics: int, c: ArrayLike = 3.0, margin: ArrayLike = 10.0) -> Hyper:
    """The paper's α = 10/K, β = 0.01 and ε = 2/K."""
    return Hyper(alpha=10 / n_topics, beta=0.01, c=c, margin=margin, epsilon=2 / n_topics)


def init(key: jax.Array, corpus: Corpus, labels: jax.Array, hyper: Hyper, config: Config) -> State:
    """Assign topics at random, and fit the classifier to them."""
    return State(*lda.init(key, corpus, *_as_lda(labels, hyper, config)))


def step(
    key: jax.Array, state: State, corpus: Corpus, labels: jax.Array, hyper: Hyper, config: Config
) -> tuple[State, Info]:
    """One iteration: weigh and resample the topics, then update the classifier."""
    new, info = lda.step(key, lda.State(*state), corpus, *_as_lda(labels, hyper, config))
    fields = info._asdict()
    return State(*new), Info(**fields.pop("regularizer"), **fields)


def doc_weights(
    state: State, corpus: Corpus, labels: jax.Array, config: Config, docs: jax.Array
) -> jax.Array:
    """The preprocessing phase: λ for the documents numbered `docs`."""
    regularizer = _as_lda(labels, paper_hyper(config.n_topics), config)[0]  # λ has no c or ℓ.
    return lda.doc_weights(lda.State(*state), corpus, regularizer, docs)


def update_topics(
    key: jax.Array, state: State, corpus: Corpus, labels: jax.Array, hyper: Hyper, config: Config
) -> tuple[State, gibbs.SweepInfo]:
    """The sampling phase, which calls `doc_weights` for each block as it reaches it."""
    new, info = lda.update_topics(key, lda.State(*state), corpus, *_as_lda(labels, hyper, config))
    return State(*new), info


def update_classifier(
    key: jax.Array, state: State, corpus: Corpus, labels: jax.Array, hyper: Hyper, config: Config
) -> tuple[State, hinge.Ascent]:
    """The classifier phase, started from the last iteration's multipliers."""
    regularizer, view = _as_lda(labels, hyper, config)[0], View(corpus, state.chain.counts)
    classifier, ascent = regularizer.ascend(key, state.classifier, view)
    return State(state.chain, classifier), ascent


def _as_lda(
    labels: jax.Array, hyper: Hyper, config: Config
) -> tuple[MaxMargin, lda.Hyper, lda.Config]:
    variant = config.variant
    return (
        MaxMargin(labels, hyper.c, hyper.margin, solver=variant.solver),
        lda.Hyper(
            hyper.alpha, hyper.beta, hyper.epsilon, hyper.label_start, doc_start=hyper.doc_start
        ),
        lda.Config(config.n_topics, variant.sampler, variant.doc_epsilon, config.log_joint),
    )
