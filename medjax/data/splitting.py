"""Set rows aside at random, with the copies of a document on one side."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

SHARE = 0.2  # of the rows, wherever a score needs some held out


class HeldOutRows(NamedTuple):
    held_out: np.ndarray  # whether each row is
    reserved: np.ndarray  # whether it had to stay
    ranks: np.ndarray  # its place in the random order; copies share one


def hold_out(
    keys: np.ndarray,
    seed: int,
    wanted: int,
    kept: Iterable[np.ndarray | sparse.csr_array] = (),
    counted: np.ndarray | None = None,
) -> HeldOutRows:
    """Hold out about `wanted` rows, or as many as can be spared.

    Args:
        keys: equal for copies.
        seed: fixes the choice.
        wanted: how many. Copies of the last one chosen come too.
        kept: tables with a row for each key, such as of classes or of words. Each column keeps a
            row that is not 0 there out of the held-out part.
        counted: which rows count toward `wanted`; by default all.
    """
    groups = np.unique(keys, return_inverse=True)[1]
    ranks = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    reserved = np.zeros(len(keys), bool)
    for table in map(sparse.csr_array, kept):
        last = np.full(table.shape[1], -1)
        np.maximum.at(last, table.indices, np.repeat(ranks, np.diff(table.indptr)))
        reserved |= np.isin(ranks, last)
    candidates = ranks[~reserved if counted is None else counted & ~reserved]
    last_rank = np.sort(candidates)[:wanted].max(initial=-1)
    return HeldOutRows((ranks <= last_rank) & ~reserved, reserved, ranks)
