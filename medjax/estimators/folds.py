"""Predict labelled rows with models that never saw their labels."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from medjax.corpus import doc_frequencies
from medjax.data.documents import Counted, only_words
from medjax.data.splitting import SHARE
from medjax.estimators.base import TopicModel
from medjax.estimators.splitting import split
from medjax.estimators.training_set import TrainingSet
from medjax.estimators.word_terms import fit_word_terms
from medjax.training import memory, workers

_ENOUGH_PREDICTIONS = 800
_STOCK_REPEATS, _STOCK_SHARE = 5, 0.05
_MOST_MEMORY = 0.5  # of the machine's, for all the fits that run at once

type Take = Callable[[TopicModel, TrainingSet, np.ndarray], TrainingSet]  # as `Family.fold`


class Fold(NamedTuple):
    train: np.ndarray  # rows
    test: np.ndarray
    scores: np.ndarray  # [test rows, tasks]; for classes, log odds
    word_scores: Any  # those of the words' own linear model; None unless it was asked for


def needs_folds(data: TrainingSet) -> bool:
    """Whether the fit itself does."""
    return any(getattr(data.settings, name, False) for name in ("calibrate", "word_terms"))


@contextlib.contextmanager
def running(model: TopicModel, data: TrainingSet, with_words: bool) -> Iterator[TrainingSet]:
    """`data` with its `folds`, which run on spare cores if its own fit leaves any.

    There is one or, for a small corpus that is calibrated, up to five.
    """
    if data.folds:
        yield data
        return
    wanted = np.ceil(_ENOUGH_PREDICTIONS / max(SHARE * data.n_labelled_docs, 1))
    splits = list(_usable_splits(data, int(min(wanted, 1 / SHARE)) if needs_folds(data) else 1))
    with started(model, data, splits, with_words) as wait:
        yield data.replace(folds=wait)


@contextlib.contextmanager
def started(
    model: TopicModel,
    data: TrainingSet,
    splits: list[tuple[np.ndarray, np.ndarray]],
    with_words: bool,
) -> Iterator[Callable[[], list[Fold]]]:
    """A function that waits for a fold of each pair of training and test rows."""
    with workers.threads(n_threads(model, data)) as submit:
        jobs = [
            (
                rows,
                submit(_scores, model, data, *rows, model.family.fold),
                submit(_word_scores, data, *rows) if with_words else None,
            )
            for rows in splits
        ]
        yield lambda: [
            Fold(*rows, ours.result(), words and words.result()) for rows, ours, words in jobs
        ]


def run_fold(
    model: TopicModel, data: TrainingSet, train: np.ndarray, test: np.ndarray, take: Take
) -> Fold:
    """Fit a copy of `model`, with the whole's settings, to what `take` makes of `train`."""
    return Fold(
        train, test, _scores(model, data, train, test, take), _word_scores(data, train, test)
    )


def n_threads(model: TopicModel, data: TrainingSet) -> int:
    """For fits to `data`. One more than the spare cores keeps them busy when jobs are uneven."""
    if not (model.family.shares_cores(model) and workers.spare_cores()):
        return 0
    fits = int(_MOST_MEMORY * memory.available() / model.family.memory(model, data))
    return max(min(workers.spare_cores() + 1, fits - 1), 0)


def _scores(
    model: TopicModel, data: TrainingSet, train: np.ndarray, test: np.ndarray, take: Take
) -> np.ndarray:
    is_alone = not workers.is_worker()
    is_long = len(test) >= _ENOUGH_PREDICTIONS / 2  # Five quick bars would only be noise.
    part = take(model, data, train)
    copy = model.copy_with(verbose=model.verbose and is_long and is_alone)
    # The whole gives its own warnings; but a filter would also hide those of another thread.
    with warnings.catch_warnings(action="ignore") if is_alone else contextlib.nullcontext():
        TopicModel.fit_prepared(copy, part)
    return copy.head_.log_odds(copy.task_scores(_as_new(data, train, test, part.carried_words)))


def _word_scores(data: TrainingSet, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    taught = train[data.labelled[train]]
    terms, intercepts = fit_word_terms(data.counts[taught], data.targets[taught])
    return terms.scores(data.counts[test]) + intercepts


def _usable_splits(data: TrainingSet, n_folds: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if needs_folds(data):
        data = _with_stock_texts_apart(data)
    for fold in range(n_folds):
        train, test = split(data, data.settings.seed, fold, needs_folds(data))
        if data.group.sum([len(test), np.isin(train, data.labelled_docs).sum()]).all():
            yield train, test


def _with_stock_texts_apart(data: TrainingSet) -> TrainingSet:
    """Where many rows are texts that come again and again, new rows will repeat those too."""
    is_stock = np.bincount(data.copies)[data.copies] >= _STOCK_REPEATS
    if is_stock.mean() < _STOCK_SHARE:
        return data
    return data.replace(copies=np.where(is_stock, -1 - np.arange(len(is_stock)), data.copies))


def _as_new(data: TrainingSet, train: np.ndarray, test: np.ndarray, carried: np.ndarray) -> Counted:
    """Without the words that a vocabulary learnt from the `train` rows would lack."""
    vocabulary, least = data.vocabulary, 1
    if vocabulary.words is not None:
        least = data.limits.least(vocabulary.tokenizer, data.n_tokens)
    frequencies = doc_frequencies(data.counts[train])
    known, tested = (data.group.sum(frequencies) >= least) | carried, data.subset(test)
    sequences = None
    if in_order := tested.extras.get("sequences"):
        sequences = in_order.sequences.renumbered(np.where(known, np.arange(len(known)), -1))
    return Counted(only_words(tested.counts, known), {}, sequences)
