"""Set labelled rows aside to score on."""

import numpy as np

from medjax.estimators.preparation import TrainingSet

SHARE = 0.2
MAX_TEST_DOCS, MAX_TRAINING_DOCS = 4000, 20_000


def split(data: TrainingSet, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on, and labelled rows to test on. Duplicates stay on one side.

    Each class is left a document to train on, so one with a single document is never tested.
    """
    rng = np.random.default_rng(seed)
    # Empty documents all hash to 0, but are not copies of one another.
    distinct = np.where(data.hashes == 0, np.arange(len(data.hashes), dtype=np.uint64), data.hashes)
    groups = np.unique(distinct, return_inverse=True)[1]
    places = rng.permutation(groups.max() + 1)[groups]
    members = data.codec.members(data.targets)
    last_of_class = [places[rows].max() for rows in members.T if rows.any()]
    reserved = np.isin(places, last_of_class)
    labelled = data.labelled
    candidates = np.sort(places[labelled & ~reserved])
    wanted = min(round(SHARE * labelled.sum()), MAX_TEST_DOCS, len(candidates))
    held = (places <= candidates[wanted - 1] if wanted else False) & ~reserved
    rest = np.flatnonzero(~held)
    rest = rest[np.lexsort((places[rest], ~labelled[rest], ~reserved[rest]))]
    return np.sort(rest[:MAX_TRAINING_DOCS]), np.flatnonzero(held & labelled)
