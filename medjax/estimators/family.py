"""How a model is trained, and what that leaves. Models on one engine share a family."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from medjax.arrays.processes import ProcessGroup
from medjax.data.documents import SMALL_CORPUS
from medjax.estimators.fitted import Fitted, Learnt
from medjax.estimators.heads import Head
from medjax.estimators.training_set import TrainingSet
from medjax.training import memory
from medjax.training.loop import Program


class Trained(NamedTuple):
    """What a program's `finish` returns."""

    learnt: Learnt
    head: Head | None = None  # if there are labels


def _dense_memory(model: Any, data: TrainingSet) -> float:
    return memory.estimate_dense(data.counts, data.settings.n_topics)


def keep_rows(model: Any, data: TrainingSet, rows: np.ndarray) -> TrainingSet:
    """A fold of these rows alone, which has seen only their words."""
    part = _unflattered(data).subset(rows)
    seen = (data.group.sum(part.counts.sum(axis=0)) > 0) | part.carried_words
    return part.replace(vocabulary=dataclasses.replace(data.vocabulary, seen=seen))


def hide_labels(model: Any, data: TrainingSet, rows: np.ndarray) -> TrainingSet:
    """A fold of every row, and so of the whole's shapes, in which only these have labels."""
    targets = np.zeros_like(data.targets)
    targets[rows] = data.targets[rows]
    return _unflattered(data).replace(targets=targets)


def _unflattered(data: TrainingSet) -> TrainingSet:
    """A fold cannot start from a model that has seen the labels of the rows that test it."""
    return data.replace(start=None) if data.start and data.start.saw_rows else data


class Family(NamedTuple):
    """Each function is given the model first.

    Attributes:
        program: makes the `Program` for a training set. Its `finish` returns a `Trained`.
        fitted: the class that infers documents from what was learnt.
        settings: those that the family's models share, or new defaults for them.
        complete: is called once the settings are resolved, with those of any checkpoint. It returns
            the training set with what it adds, or refuses it before any training.
        memory: estimates the peak bytes of a fit.
        identity: what a checkpoint must agree on, besides the data and the resolved settings.
        processes: those that share a fit.
        fold: the training set for a model that may learn only from some rows' labels. If it keeps
            the whole's shapes, the two fits share their compiled programs.
        shares_cores: whether a fit leaves cores to spare, and may run in a thread beside its folds.
        starts_warm: whether its program begins from the topics of `data.start`.
        small_corpus: the tokens of text from which `min_df` is 2 by default.
    """

    program: Callable[[Any, TrainingSet], Program] | None
    fitted: type[Fitted] = Fitted
    settings: Mapping[str, Any] = {}
    complete: Callable[[Any, TrainingSet, dict[str, Any]], TrainingSet] = lambda _, data, __: data
    memory: Callable[[Any, TrainingSet], float] = _dense_memory
    identity: Callable[[Any, TrainingSet], dict[str, Any]] = lambda model, data: {}
    processes: Callable[[Any], ProcessGroup] = lambda model: ProcessGroup()
    fold: Callable[[Any, TrainingSet, np.ndarray], TrainingSet] = keep_rows
    shares_cores: Callable[[Any], bool] = lambda model: False
    starts_warm: Callable[[Any, TrainingSet], bool] = lambda model, data: False
    small_corpus: int = SMALL_CORPUS
