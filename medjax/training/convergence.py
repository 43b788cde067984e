"""Stop a Gibbs chain once log p(W, Z) has levelled off."""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import gammaln

from medjax.arrays.processes import ProcessGroup
from medjax.engines.gibbs import Counts
from medjax.training.loop import History
from medjax.training.placement import first, local

LEAST_ITERATIONS, SPAN = 100, 20
_NAME = "log_joint_a_token"


class Convergence(NamedTuple):
    """It is measured once a `SPAN`, in nats a token and up to a constant."""

    tolerance: float
    alpha: float
    beta: float
    n_words: int
    group: ProcessGroup

    def record(self, counts: Counts, history: History) -> None:
        """Add it to the last report, where a checkpoint keeps it. `counts` are stacked."""
        is_due = len(history) == 1 or len(history) % SPAN == 0
        history[-1][_NAME] = self._log_joint(counts) if is_due else history[-2][_NAME]

    def is_done(self, history: History) -> bool:
        if len(history) < LEAST_ITERATIONS or len(history) % SPAN:
            return False
        return abs(history[-1][_NAME] - history[-2][_NAME]) < self.tolerance

    def _log_joint(self, counts: Counts) -> float:
        """From tallies of the counts, so every layout of the corpus gives the same answer."""
        totals = first(counts.topic_totals).astype(float)
        cells = np.concatenate([table.ravel() for table in local(counts.doc_topic)])
        tallies = self.group.gather(np.bincount(cells))
        longest = max(map(len, tallies))
        docs = np.sum([np.pad(tally, (0, longest - len(tally))) for tally in tallies], axis=0)
        words = np.bincount(first(counts.word_topic).ravel())
        value = _log_rising(docs, self.alpha) + _log_rising(words, self.beta)
        return float((value - gammaln(totals + self.n_words * self.beta).sum()) / totals.sum())


def _log_rising(tally: np.ndarray, prior: float) -> float:
    return (tally * (gammaln(np.arange(len(tally)) + prior) - gammaln(prior))).sum()
