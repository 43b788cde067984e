"""Set labelled rows aside to score on."""

import numpy as np

from medjax.data.splitting import SHARE, hold_out
from medjax.estimators.training_set import TrainingSet

MAX_TEST_DOCS, MAX_TRAINING_DOCS = 4000, 20_000
# A much smaller model is less sure than the whole's should be.
MAX_CALIBRATING_DOCS = 100_000


def split(
    data: TrainingSet, seed: int, fold: int = 0, calibrating: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on, and labelled rows to test on. Near-copies stay on one side.

    Each class is left a document to train on, so one with a single document is never tested. No two
    folds of a seed test the same row.
    """
    labelled, classes = data.labelled, data.codec.members(data.targets)
    wanted = min(round(SHARE * labelled.sum()), MAX_TEST_DOCS)
    held_out, reserved, ranks = hold_out(
        data.copies, seed, wanted * (fold + 1), [classes], labelled
    )
    if fold:
        held_out &= ~hold_out(data.copies, seed, wanted * fold, [classes], labelled).held_out
    rest = np.flatnonzero(~held_out)
    rest = rest[np.lexsort((ranks[rest], ~labelled[rest], ~reserved[rest]))]
    most = MAX_CALIBRATING_DOCS if calibrating else MAX_TRAINING_DOCS
    return np.sort(rest[:most]), np.flatnonzero(held_out & labelled)
