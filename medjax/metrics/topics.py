"""Scores of topics. `top` is a [topics, T] array of each topic's most probable word columns."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
lazy from scipy.optimize import linear_sum_assignment
lazy from scipy.spatial import KDTree

from medjax.engines.batching import infer_proportions
from medjax.engines.inference import Topics

_EM_STEPS = 20
_RARE = 5e-5
_PUSHES = 50
_CHUNK_ENTRIES = 2**20


def rank_words(word_topic: np.ndarray, n: int, distinctive: bool) -> np.ndarray:
    """`top` by count or, if `distinctive`, by count^¾ log(φ_kw / (p(w) + 1/20,000)).

    That floor keeps out names and signatures, which are rare but wholly one topic's. Ties go to the
    lower column. A topic of fewer than `n` words is filled up with the first columns that it lacks.
    """
    n, held = min(n, len(word_topic)), word_topic > 0
    held[:n] = True
    words, topics = np.divmod(np.flatnonzero(held), word_topic.shape[1])
    counts = word_topic[words, topics].astype(np.float64)
    scores = counts
    if distinctive:
        totals = np.bincount(words, counts) + _RARE * counts.sum()
        by_chance = totals[words] * np.bincount(topics, counts)[topics]
        lifts = np.maximum(counts, 1) * counts.sum() / np.maximum(by_chance, 1)
        scores = np.where(counts > 0, counts**0.75 * np.log(lifts), -np.inf)
    order = np.lexsort((-counts, -scores, topics))
    firsts = np.searchsorted(topics[order], np.arange(word_topic.shape[1]))
    return words[order][firsts[:, None] + np.arange(n)]


def perplexity(
    topics: Topics, counts: sparse.csr_array, infer: Callable[[sparse.csr_array], np.ndarray]
) -> float:
    """Document completion: fit each document to a random half of its tokens, score the rest.

    Documents of under two tokens are skipped; NaN if that leaves nothing. A uniform model scores V.
    """
    seen, rest = halves(counts)
    if (held := rest.tocoo()).nnz == 0:
        return float("nan")
    theta = infer(seen) * np.asarray(topics.scales)
    weights = np.asarray(topics.weights)
    log_likelihood = 0.0
    chunk = max(_CHUNK_ENTRIES // theta.shape[1], 1)
    for start in range(0, held.nnz, chunk):
        pairs = slice(start, start + chunk)
        rows = weights[held.col[pairs]] + np.asarray(topics.smoothing, np.float32)
        probabilities = np.einsum("pk,pk->p", rows, theta[held.row[pairs]])
        log_likelihood += held.data[pairs] @ np.log(probabilities, dtype=np.float64)
    return float(np.exp(-log_likelihood / held.data.sum()))


def halves(counts: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The tokens that completion shows, and those that it scores. They are alike for all models."""
    counts = counts[counts.sum(axis=1) >= 2]
    seen = counts.copy()
    seen.data = np.random.default_rng(0).binomial(counts.data, 0.5)
    held = counts - seen
    seen.eliminate_zeros()
    return seen, held


def dirichlet_mixtures(topics: Topics, alpha: float, counts: sparse.csr_array) -> np.ndarray:
    """The mean of θ under a symmetric prior."""
    lengths = counts.sum(axis=1)[:, None].astype(np.float32)
    theta = infer_proportions(topics, counts, alpha, _EM_STEPS) * lengths + np.float32(alpha)
    return theta / theta.sum(axis=1, keepdims=True)


def sparsity(values: np.ndarray) -> float:
    """The share that are within 1e-8 of 0."""
    return float(np.mean(np.abs(values) <= 1e-8))


def roots(word_topic: np.ndarray) -> np.ndarray:
    """[topics, words], to compare by. Roots keep a few common words from making all look alike."""
    return np.sqrt(word_topic.T, dtype=np.float32) + np.float32(1e-12)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each row of the first with each of the second."""
    ours, theirs = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (first, second))
    return ours @ theirs.T


def match(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair two sets of topics one to one: each of the first's partner, and their cosine."""
    likeness = cosines(first, second)
    pairs = linear_sum_assignment(likeness, maximize=True)
    return pairs[1], likeness[pairs]


def exclusivity(topic_word: np.ndarray, top: np.ndarray) -> np.ndarray:
    """[topics]: the mean over each one's top words of φ_kw / Σ_j φ_jw."""
    totals = np.maximum(topic_word.sum(axis=0), 1e-300)
    return (np.take_along_axis(topic_word, top, axis=1) / totals[top]).mean(axis=1)


def repeated(top: np.ndarray) -> dict[int, int]:
    """Each topic that shares 70% of its top words with an earlier one, and the first such."""
    rows = np.repeat(np.arange(len(top)), top.shape[1])
    members = sparse.csr_array((np.ones(top.size), (rows, top.ravel())))
    later, earlier = sparse.tril(members @ members.T >= 0.7 * top.shape[1], -1).nonzero()
    return dict(sorted(zip(later.tolist(), earlier.tolist(), strict=True), reverse=True))


def diversity(top: np.ndarray) -> float:
    """The share of distinct words among all topics' top words."""
    return np.unique(top).size / top.size


def plane(topic_word: np.ndarray) -> np.ndarray:
    """[topics, 2] coordinates that best keep the topics' Hellinger distances."""
    points = np.sqrt(np.asarray(topic_word) / 2)
    points -= points.mean(axis=0)
    values, vectors = np.linalg.eigh(points @ points.T)
    coordinates = (vectors * np.sqrt(np.maximum(values, 0)))[:, :-3:-1]
    return np.pad(coordinates, [(0, 0), (0, 2 - coordinates.shape[1])])


def spaced(points: np.ndarray) -> np.ndarray:
    """[points, 2], scaled to about 0 to 1 and pushed apart until a label fits on each."""
    gap = min(0.05, 0.6 / len(points) ** 0.5)
    points = points / np.maximum(np.ptp(points, axis=0), 1e-9)
    points += np.random.default_rng(0).normal(0, gap / 100, points.shape)  # Twins need a direction.
    for _ in range(_PUSHES):
        first, second = KDTree(points).query_pairs(gap, output_type="ndarray").T
        offsets = points[first] - points[second]
        pushes = offsets * (gap / np.linalg.norm(offsets, axis=1, keepdims=True) - 1) / 3
        np.add.at(points, first, pushes)
        np.subtract.at(points, second, pushes)
    return points
