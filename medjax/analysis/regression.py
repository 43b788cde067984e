"""Least squares on topic shares that are themselves uncertain.

The method of composition (Roberts et al. 2014) draws the shares from their posterior, fits each
draw, and pools the fits. An estimate is linear in the shares, Σ_d h_d s_d, so the limit of endless
draws has a closed form: its variance is Σ_d h_d² (e_d² + 2 v_d), for residuals e and posterior
variances v. One v is in each draw's own residuals, and the other is between the draws.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
lazy from scipy import special

from medjax.data.documents import Counted
from medjax.estimators.fitted import Fitted
from medjax.estimators.training_set import damped

_CHUNK_CELLS = 2**18


class Shares(NamedTuple):
    """Both are [documents, topics]."""

    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, fitted: Fitted, counted: Counted, means: np.ndarray | None = None) -> Shares:
        """A token's topic is uncertain: k with a chance r_k in proportion to share_k φ_kw."""
        means = fitted.infer(counted) if means is None else means
        counts = damped(counted.counts, fitted.settings)
        phi = np.ascontiguousarray(fitted.topic_word().T, np.float32)
        variances = np.empty_like(means)
        for rows in _chunks(len(means), means.shape[1] * max(counts.nnz // max(len(means), 1), 1)):
            part = counts[rows]
            owners = np.repeat(np.arange(part.shape[0]), np.diff(part.indptr))
            chances = phi[part.indices] * means[rows][owners]
            chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1e-30)
            weights = part.data / part.sum(axis=1, dtype=np.float32)[owners] ** 2
            cells = weights.astype(np.float32), np.arange(part.nnz), part.indptr
            adding = sparse.csr_array(cells, (part.shape[0], part.nnz))
            variances[rows] = adding @ (chances * (1 - chances))
        return cls(means, np.maximum(variances, 0))

    def subset(self, rows: np.ndarray) -> Shares:
        return Shares(self.means[rows], self.variances[rows])


class Estimates(NamedTuple):
    """Each is [topics, contrasts]. The interval is of 95%, and the test has two sides."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray


def estimate(shares: Shares, design: sparse.csr_array, contrasts: np.ndarray) -> Estimates:
    """Regress each topic's share on `design`; each row of `contrasts` weighs its coefficients.

    A residual counts by HC3, which allows unequal spreads. But a small group may show no spread at
    all in a rare topic, so the variance is never less than if the spreads were equal.
    """
    (n_docs, n_columns), gram = design.shape, (design.T @ design).toarray()
    if n_docs <= n_columns:
        raise ValueError(f"{n_docs:,} usable documents are too few for so many terms")
    scales = np.sqrt(np.outer(*[np.diag(gram)] * 2))
    if np.linalg.matrix_rank(gram / scales, 1e-9, hermitian=True) < n_columns:
        raise ValueError("one covariate follows from the others, so leave it out")
    inverse = np.linalg.inv(gram / scales) / scales
    coefficients, weights = inverse @ (design.T @ shares.means), inverse @ contrasts.T
    robust, uncertain, squares = 0, 0, 0
    for rows in _chunks(n_docs, n_columns + shares.means.shape[1]):
        part = design[rows]
        errors = (shares.means[rows] - part @ coefficients) ** 2
        leverages, pulls = (part * (part @ inverse)).sum(axis=1), (part @ weights) ** 2
        robust += (errors.T / np.maximum(1 - leverages, 1e-3) ** 2) @ pulls
        uncertain += 2 * shares.variances[rows].T @ pulls
        squares += errors.sum(axis=0)
    freedom = n_docs - n_columns
    equal = np.outer(squares / freedom, (contrasts.T * weights).sum(axis=0))
    # The floor is float32's rounding, which must not pass for an effect on a constant share.
    spread = np.sqrt(np.maximum(robust, equal) + uncertain + 1e-12 * (contrasts.T * weights).sum(0))
    found, reach = coefficients.T @ contrasts.T, special.stdtrit(freedom, 0.975) * spread
    p = 2 * special.stdtr(freedom, -np.abs(found) / spread)
    return Estimates(found, found - reach, found + reach, p)


def _chunks(n_rows: int, width: int) -> Iterator[slice]:
    size = max(_CHUNK_CELLS // width, 16)
    return (slice(start, start + size) for start in range(0, n_rows, size))
