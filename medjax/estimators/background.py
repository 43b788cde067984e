"""The background topic: the common words that every class uses about as much as any other.

They never reach the sampler, so the other topics spend their top words on what sets them apart.
"""

import numpy as np
from scipy import sparse

from medjax.corpus import doc_frequencies
from medjax.estimators.training_set import TrainingSet

_COMMON_SHARE, _COMMON_DOCS = 0.01, 10
_MOST_SPREAD, _LEAST_MEAN = 0.4, 0.25
_MOST_EVIDENCE = 0.03  # a share of the words' χ² against the classes


def find_background(data: TrainingSet) -> np.ndarray:
    """Whether each word is in it: those of least spread, as far as little evidence is lost."""
    group, present = data.group, (data.counts > 0).astype(np.float32)
    frequencies = group.sum(doc_frequencies(present))
    least = max(_COMMON_SHARE * group.sum(present.shape[0]), _COMMON_DOCS)
    (rates, spreads), found = _spreads(data, present), np.zeros(len(frequencies), bool)
    common = np.flatnonzero((frequencies >= least) & (rates > 0))
    # Classes that differ only in tone, as reviews do, are told by many slight leanings.
    if not common.size or (mean := spreads[common].mean()) < _LEAST_MEAN:
        return found
    common, evidence = common[np.argsort(spreads[common], kind="stable")], rates * spreads
    is_cheap = np.cumsum(evidence[common]) <= _MOST_EVIDENCE * evidence.sum()
    found[common] = is_cheap & (spreads[common] < min(_MOST_SPREAD, mean / 2))
    return found


def _spreads(data: TrainingSet, present: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each word's mean rate in the classes, weighted by the root of their size; and its spread.

    That is the variance of its rates divided by their mean squared, less what chance would give.
    """
    members = sparse.csr_array(data.codec.members(data.targets).T, dtype=np.float32)
    own = (members @ present).tocoo()
    values, *cells = map(data.group.concatenate, (own.data, *own.coords))
    uses = sparse.csr_array((values, cells), own.shape, float)
    totals = uses.sum(axis=1)
    weights = np.sqrt(data.group.sum(members.sum(axis=1)) * (totals > 0), dtype=float)
    weights, totals = weights / max(weights.sum(), 1), np.maximum(totals, 1)
    rates = (weights / totals) @ uses
    by_chance = (weights * (1 - weights) / totals).sum() * rates
    variances = (weights / totals**2) @ uses.power(2) - rates**2 - by_chance
    return rates, variances / np.maximum(rates, 1e-30) ** 2
