"""The background topic: the common words that every class uses about as much as any other.

They never reach the sampler, so the other topics spend their top words on what sets them apart.
"""

import numpy as np
from scipy import sparse

from medjax.estimators.training_set import TrainingSet

_COMMON_SHARE, _COMMON_DOCS = 0.01, 10
_MOST_SPREAD, _LEAST_MEAN = 0.4, 0.25


def find_background(data: TrainingSet) -> np.ndarray:
    """Whether each word is in it.

    A word's spread is the variance over the classes of its rate divided by its mean rate, less what
    chance would give. Classes weigh by the root of their size.
    """
    group, present = data.group, (data.counts > 0).astype(np.float32)
    frequencies = group.sum(np.bincount(present.indices, minlength=present.shape[1]))
    least = max(_COMMON_SHARE * group.sum(present.shape[0]), _COMMON_DOCS)
    common = np.flatnonzero(frequencies >= least)
    members = sparse.csr_array(data.codec.members(data.targets).T, dtype=np.float32)
    uses = group.sum((members @ present[:, common]).toarray()).astype(float)
    totals = group.sum(members @ present.sum(axis=1)).astype(float)
    sizes = group.sum(members.sum(axis=1))[totals > 0]
    uses, totals = uses[totals > 0], totals[totals > 0]
    common, rates = common[uses.any(axis=0)], uses[:, uses.any(axis=0)] / totals[:, None]
    found = np.zeros(len(frequencies), bool)
    if common.size and len(sizes) > 1:
        weights = np.sqrt(sizes) / np.sqrt(sizes).sum()
        means = weights @ rates
        by_chance = (weights * (1 - weights) / totals).sum() / means
        spreads = weights @ (rates / means - 1) ** 2 - by_chance
        # Classes that differ only in tone, as reviews do, are told by many slight leanings.
        if spreads.mean() >= _LEAST_MEAN:
            found[common] = spreads < min(_MOST_SPREAD, spreads.mean() / 2)
    return found
