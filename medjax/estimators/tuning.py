"""Search a regulariser's weights: every candidate trains at once, under `vmap`."""

import itertools
import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np

from medjax.data.documents import Counted
from medjax.estimators.background import find_background
from medjax.estimators.base import TopicModel
from medjax.estimators.regularized import sampled_iterations
from medjax.estimators.splitting import split
from medjax.estimators.training_set import TrainingSet
from medjax.metrics.classification import resampled_scores
from medjax.models import lda
from medjax.training import loop, memory
from medjax.training.samples import Sample, Samples

_MIN_VALIDATION_DOCS = 10
_log = logging.getLogger("medjax")


def search(model: TopicModel, data: TrainingSet) -> TrainingSet:
    """`data` with the best of `model.searched` in its settings, and the table in its `tuning`.

    It never sees the rows that the held-out score tests on. The defaults stay unless a candidate
    beats them by more than the standard error of the difference.
    """
    steps = {name: each for name, each in model.searched.items() if getattr(model, name) is None}
    if not steps:
        remedy = f"leave {' or '.join(model.searched)} unset" if model.searched else "drop tune"
        raise ValueError(f"tune has nothing to search in this {model.name}; {remedy}")
    if data.group.size > 1:
        raise ValueError("tune needs one process; tune on a part of the data, and give the result")
    values = ([getattr(data.settings, name) * x for x in each] for name, each in steps.items())
    candidates = [dict(zip(steps, row, strict=True)) for row in itertools.product(*values)]
    outer = data.subset(split(data, data.settings.seed)[0])
    train, validation = map(outer.subset, split(outer, data.settings.seed + 1))
    if len(validation.targets) < _MIN_VALIDATION_DOCS:
        raise ValueError("there are too few labelled documents to tune on; drop tune")
    if data.background is not None:
        train = train.replace(background=find_background(train))
    memory.check(len(candidates) * model.family.memory(model, train))

    _log.info("tuning: %d candidates on %s documents", len(candidates), f"{len(train.targets):,}")
    counted = Counted(validation.counts, {})
    comparisons = [
        data.codec.compare_targets(validation.targets, fitted.task_scores(counted))
        for fitted in _fit_together(model, train, candidates)
    ]
    measure = next(iter(comparisons[0].scores()))
    scores = [comparison.scores()[measure] for comparison in comparisons]
    best = int(np.argmax(scores))
    ours, default = (resampled_scores(comparisons[i].tallies()) for i in (best, 0))
    best = best if scores[best] - scores[0] > np.std(ours - default) else 0
    table = [row | {measure: scores[i], "chosen": i == best} for i, row in enumerate(candidates)]
    return data.with_settings(**candidates[best]).replace(tuning=table)


def _fit_together(
    model: TopicModel, data: TrainingSet, candidates: list[dict[str, float]]
) -> Iterator[TopicModel]:
    s, (inputs, config) = data.settings, model.core_arguments(data)
    grid = {name: np.array([row[name] for row in candidates], np.float32) for name in candidates[0]}
    samples = Samples(sampled_iterations(s))
    program = loop.Program(_init, _step, (*inputs, grid), config, after_step=samples.collect)
    states, _ = loop.train(program, s.seed, s.n_iter, model.verbose)
    for lane, candidate in enumerate(candidates):
        state = jax.tree.map(lambda array, lane=lane: np.asarray(array)[lane], states)
        earlier = [Sample(topics[lane], coef[lane]) for topics, coef in samples]
        yield model.copy_with().adopt(
            data.with_settings(**candidate), inputs[0], state, [], earlier
        )


def _with(function: Callable, *arguments: Any) -> Callable:
    """`function` of a candidate, and of its state if it takes one."""
    key, corpus, regularizer, hyper, config = arguments
    return lambda candidate, *state: function(
        key, *state, corpus, regularizer._replace(**candidate), hyper, config
    )


def _init(key: jax.Array, *arguments: Any) -> lda.State:
    *inputs, grid, config = arguments
    return jax.vmap(_with(lda.init, key, *inputs, config))(grid)


def _step(key: jax.Array, states: lda.State, *arguments: Any) -> tuple[lda.State, lda.Info]:
    *inputs, grid, config = arguments
    states, infos = jax.vmap(_with(lda.step, key, *inputs, config))(grid, states)
    return states, jax.tree.map(partial(jax.numpy.mean, axis=0), infos)
