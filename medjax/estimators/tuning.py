"""Search a regulariser's weights. They are traced, so every candidate runs the same programs."""

import itertools
import logging
from typing import Any

import numpy as np
from tqdm import tqdm

from medjax.data.documents import Counted
from medjax.estimators import folds
from medjax.estimators.base import TopicModel
from medjax.estimators.splitting import split
from medjax.estimators.training_set import TrainingSet
from medjax.metrics.classification import resampled_scores
from medjax.training import workers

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
    outer = split(data, data.settings.seed)[0]
    rows, validation_rows = split(data.subset(outer), data.settings.seed + 1)
    if len(validation_rows) < _MIN_VALIDATION_DOCS:
        raise ValueError("there are too few labelled documents to tune on; drop tune")
    train = model.family.fold(model, data, outer[rows])
    validation = data.subset(outer[validation_rows])

    def judge(candidate: dict[str, float]) -> Any:
        copy = model.copy_with(verbose=False)
        TopicModel.fit_prepared(copy, train.with_settings(**candidate))
        scores = copy.task_scores(Counted(validation.counts, {}))
        return data.codec.compare_targets(validation.targets, scores)

    _log.info("tuning: %d candidates on %s documents", len(candidates), f"{len(rows):,}")
    with workers.threads(folds.n_threads(model, train)) as submit:
        jobs = [submit(judge, candidate) for candidate in candidates]
        bar = tqdm(jobs, "tuning", unit="candidate", disable=not model.verbose)
        comparisons = [job.result() for job in bar]
    measure = next(iter(comparisons[0].scores()))
    scores = [comparison.scores()[measure] for comparison in comparisons]
    best = int(np.argmax(scores))
    ours, default = (resampled_scores(comparisons[i].tallies()) for i in (best, 0))
    best = best if scores[best] - scores[0] > np.std(ours - default) else 0
    table = [row | {measure: scores[i], "chosen": i == best} for i, row in enumerate(candidates)]
    return data.with_settings(**candidates[best]).replace(tuning=table)
