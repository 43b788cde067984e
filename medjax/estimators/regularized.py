"""The family of LDA under any regulariser: its settings, and its program on any devices."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from sklearn.utils.metaestimators import available_if

from medjax.arrays.processes import ProcessGroup
from medjax.arrays.sharding import widened
from medjax.corpus import Corpus, Schedule, TileLayout
from medjax.estimators import refit
from medjax.estimators.background import find_background
from medjax.estimators.base import TopicModel
from medjax.estimators.common_settings import ALPHA, BETA, INFERENCE_STEPS
from medjax.estimators.family import Family, Trained, keep_rows
from medjax.estimators.fitted import FittedCounts, Learnt
from medjax.estimators.saving import Provenance
from medjax.estimators.settings import Derived, Settings, per_topic, setting
from medjax.estimators.spectral import spectral_shares, start_table
from medjax.estimators.training_set import TrainingSet, damped
from medjax.models import lda
from medjax.regularizers.base import HasLogFactor, Regularizer
from medjax.training import memory
from medjax.training.convergence import LEAST_ITERATIONS, Convergence
from medjax.training.loop import History, Program
from medjax.training.placement import Placement, choose_devices, first
from medjax.training.samples import Pool, Sample
from medjax.training.sharded import ShardedRun

_SAMPLED_TOKENS = 2**27  # Samples are kept in memory, and a large corpus gains little from them.
_FACTOR_ROUNDS = 32  # Tokens that move together overshoot a factor that depends on them all.
_FACTOR_ROUND_TOKENS = 2**11
_COOLING = 0.4  # of the iterations


def _samples(data: TrainingSet) -> Any:
    most = min(12, _SAMPLED_TOKENS // data.n_tokens)
    return lambda s: max(min(most, 3 * s.n_iter // 5), 1)


SETTINGS = {
    "preset": setting(
        "Which defaults: auto suits them to the corpus; paper is the published algorithm alone.",
        "auto",
        str,
        choices=("auto", "paper"),
        recorded=False,
    ),
    "alpha": ALPHA.defaults_to(per_topic(10)),
    "beta": BETA.defaults_to(0.01),
    "epsilon": setting(
        "ε, the weight from which the rejection sampler treats a topic on its own. It changes the "
        "speed, and not the distribution.",
        low=0,
        high=np.inf,
    ).defaults_to(per_topic(2)),
    "damp_counts": setting(
        "Count a word's n repeats in a document as ceil(log2(1 + n)).", kind=bool
    ).defaults_to(False),
    "rounds": setting(
        "The parts in which a document is resampled; counts are refreshed after each.", kind=int
    ).defaults_to(Derived("4, or 32 if a label's factor depends on the counts", lambda data: 0)),
    "samples": setting(
        "How many later iterations are averaged into the model.", kind=int
    ).defaults_to(
        Derived("12, or fewer for a short run or past 11 million tokens", _samples), paper=1
    ),
    "inference_steps": INFERENCE_STEPS.defaults_to(20),
    "n_devices": setting(
        "The devices to train on; by default 1, or all if there are several processes.",
        kind=int,
        recorded=False,
    ),
}


def sure_iterations(s: Settings) -> int:
    """The iterations that are sure to be run."""
    return min(s.n_iter, LEAST_ITERATIONS) if getattr(s, "tolerance", 0) else s.n_iter


def sampled_iterations(s: Settings) -> range:
    """The latest of these are averaged with the last. They leave out the first two fifths."""
    gap = max(3 * sure_iterations(s) // (5 * s.samples), 1)
    return range(sure_iterations(s) - gap * (s.samples - 1), s.n_iter, gap)


def heat(s: Settings, iteration: int) -> float:
    """What multiplies β. It falls to 1 over the first two fifths, before any sample."""
    return getattr(s, "hot_start", 1.0) ** max(1 - iteration / (_COOLING * sure_iterations(s)), 0)


def _is_pooled(s: Settings) -> bool:
    """Whether the model is more than the chain's last state."""
    return s.samples > 1 or any(getattr(s, name, False) for name in ("refit", "background"))


def _core_settings(
    model: TopicModel, whole: TrainingSet, data: TrainingSet, n_words: int
) -> tuple[lda.Hyper, lda.Config]:
    """For `data`, the foreground of `whole`, in a corpus that is padded to `n_words`."""
    s = data.settings
    starts = {name: getattr(s, name, 0.0) for name in ("label_start", "doc_start")}
    sampler, doc_epsilon = getattr(s, "sampler_kind", None), getattr(s, "doc_epsilon", False)
    hyper = lda.Hyper(s.alpha, s.beta, s.epsilon, **starts)
    if data.start and model.family.starts_warm(model, whole):
        weights = data.start.word_weights(data, whole.settings.n_topics)
        table = start_table(np.arange(len(weights)), weights, len(weights))
    else:
        table = model.word_starts(data)
    if table is not None:
        hyper = hyper._replace(word_starts=np.pad(table, [(0, n_words - len(table)), (0, 0)]))
    return hyper, lda.Config(s.n_topics, sampler, doc_epsilon)


def complete(model: TopicModel, data: TrainingSet, saved: dict[str, Any]) -> TrainingSet:
    """Choose the schedule. Building the regulariser for that also lets it refuse the data."""
    s, block_tokens = data.settings, saved.get("block_tokens")
    if s.samples > s.n_iter:
        raise ValueError(f"samples cannot be more than n_iter, {s.n_iter}")
    if isinstance(model.regularizer(data.foreground()), HasLogFactor):
        rounds = s.rounds or _FACTOR_ROUNDS
        schedule = Schedule(block_tokens or rounds * widened(_FACTOR_ROUND_TOKENS), rounds, 1)
    else:
        # The dense sampler skips padding, but it would slow the other by up to a third.
        kind = getattr(s, "sampler_kind", None) or lda.fastest_sampler(s.n_topics)
        schedule = Schedule(block_tokens, s.rounds or Schedule().rounds, pad_blocks=kind == "dense")
    epsilon = min(s.epsilon, 1.0)  # λ never exceeds 1.
    return data.with_settings(rounds=schedule.rounds, epsilon=epsilon).replace(schedule=schedule)


def _program(model: TopicModel, data: TrainingSet) -> Program:
    sampled, (order, places) = data.foreground(), data.order()
    s = sampled.settings
    mesh = choose_devices(model.n_devices)[1]
    placement = Placement(damped(sampled.counts, s), places, data.schedule, data.group, mesh)

    def build(rows: np.ndarray, n_docs: int) -> Regularizer:
        return model.regularizer(sampled.subset(rows).padded(n_docs))

    core = _core_settings(model, data, sampled, placement.corpus.n_words)
    run = ShardedRun(placement, build, *core, sampled_iterations(s), s.samples - 1)
    convergence = None
    if tolerance := getattr(s, "tolerance", 0):
        convergence = Convergence(tolerance, s.alpha, s.beta, data.counts.shape[1], data.group)

    def finish(state: lda.State) -> Trained:
        last = first(state.chain.counts.word_topic), jax.tree.map(first, state.regularizer)
        samples = [*run.samples, run.samples.take(state)]
        return _trained(model, data, placement.host_corpus(), *last, samples)

    return run.program(lambda iteration: heat(s, iteration), order, finish, convergence)


def _trained(
    model: TopicModel,
    data: TrainingSet,
    corpus: Corpus,
    last_counts: np.ndarray,
    last_state: Any,
    samples: Sequence[Sample],
) -> Trained:
    data = data.with_settings(samples=len(samples))
    pool, head, background = None, None, data.background
    if background is not None:
        background = damped(data.counts, data.settings).sum(axis=0) * background
    is_carried = data.start and data.start.carried
    if _is_pooled(data.settings) or is_carried:
        pool = Pool(samples, corpus, background)
    if pool and is_carried:
        earlier = data.start.counts(data.vocabulary, data.settings.n_topics)
        pool.add(earlier * data.start.carried)
    if model.head.has_labels:
        coef = pool.coef if pool else samples[0].coef
        if len(coef) != data.targets.shape[1]:
            raise TypeError("the regulariser's state needs a coef, with a row for each task")
        held_out = refit.held_out_proportions(data, pool) if pool and data.settings.refit else None
        head = model.make_head(data, coef, held_out)
    counts = data.group.sum(pool.counts) if pool else last_counts[: data.counts.shape[1]]
    return Trained(model.keep_state(Learnt.of(data, counts=counts), last_state), head)


def _memory(model: TopicModel, data: TrainingSet) -> float:
    s, n_here = data.settings, len(choose_devices(model.n_devices)[1].local_devices)
    n_kept = s.samples * _is_pooled(s)
    return memory.estimate(data.counts, s.n_topics, data.targets.shape[1], n_kept, n_here)


def _identity(model: TopicModel, data: TrainingSet) -> dict[str, Any]:
    return {"preset": model.preset, "block_tokens": data.schedule.block_size}


def _processes(model: TopicModel) -> ProcessGroup:
    return choose_devices(model.n_devices)[0]


def _fold(model: TopicModel, data: TrainingSet, rows: np.ndarray) -> TrainingSet:
    """On one device, most of a corpus is padded to the shapes of the whole."""
    part = keep_rows(model, data, rows)
    if data.background is not None:  # The whole's was chosen with every label in view.
        part = part.replace(background=find_background(part))
    if choose_devices(model.n_devices)[1].size > 1 or 2 * len(rows) < len(data.targets):
        return part
    lengths = damped(data.foreground().counts, data.settings).sum(axis=1, dtype=np.int64)
    room = TileLayout.of(lengths, data.schedule, bucket=True)
    return part.replace(schedule=data.schedule._replace(room=room))


def _shares_cores(model: TopicModel) -> bool:
    """Several devices would mix up the sums that two fits exchange."""
    return choose_devices(model.n_devices)[1].size == 1


FAMILY = Family(
    _program,
    FittedCounts,
    SETTINGS,
    complete,
    _memory,
    _identity,
    _processes,
    _fold,
    _shares_cores,
    starts_warm=lambda model, data: True,
)
_if_regularized = available_if(lambda model: model.family.program is _program)


def regularizer(model: TopicModel, data: TrainingSet) -> Regularizer:
    """Build the regulariser, from `data.targets`, `covariates`, `settings` and `vocabulary`.

    It is called once for each device, with that device's rows.
    """
    raise NotImplementedError


def word_starts(model: TopicModel, data: TrainingSet) -> np.ndarray | None:
    """[words, choices]: a token starts in a random topic of its word's row, unless that is -1."""
    s = data.settings
    if not getattr(s, "spectral_start", False):
        return None
    return start_table(
        *spectral_shares(data.counts, s.n_topics, s.seed, data.group), data.counts.shape[1]
    )


def keep_state(model: TopicModel, learnt: Learnt, state: Any) -> Learnt:
    """Return `learnt`, with whatever else the model keeps of its regulariser's last `state`."""
    return learnt


@_if_regularized
def core_arguments(
    model: TopicModel, data: TrainingSet
) -> tuple[tuple[Corpus, Regularizer, lda.Hyper], lda.Config]:
    """What `models.lda.init` and `step` take after the key and the state, for one device."""
    whole, data = data, data.foreground()
    corpus = data.corpus()
    hyper, config = _core_settings(model, whole, data, corpus.n_words)
    return (corpus, jax.device_put(model.regularizer(data.padded(corpus.n_docs))), hyper), config


@_if_regularized
def adopt[Model: TopicModel](
    model: Model,
    data: TrainingSet,
    corpus: Corpus,
    state: tuple[Any, Any],
    history: History,
    earlier: Sequence[Sample] = (),
) -> Model:
    """Become the model of a `state` that the core reached, averaged with `earlier` samples."""
    (chain, own), samples = state, [*earlier, Sample.of(state)]
    trained = _trained(model, data, corpus, np.array(chain.counts.word_topic), own, samples)
    return model.become(trained, Provenance.of(data, history))


class RegularizedLDA(TopicModel):
    """The base of a model without labels that is LDA under a regulariser.

    A subclass gives a `name`, any settings, and `regularizer`. See `medjax.regularizers.base`.
    """

    family = FAMILY
    regularizer, word_starts, keep_state = regularizer, word_starts, keep_state
    core_arguments, adopt = core_arguments, adopt
