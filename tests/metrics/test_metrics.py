"""Inference and the scores, against values worked by hand or by other code."""

from functools import partial

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from medjax.corpus import as_counts
from medjax.engines.batching import infer_proportions
from medjax.engines.inference import Topics
from medjax.metrics import classification, topics


def as_topics(topic_word):
    return Topics(jnp.asarray(topic_word.T, jnp.float32), 0.0, jnp.ones(len(topic_word)))


def test_batched_inference_equals_plain_em_for_any_length():
    rng = np.random.default_rng(0)
    topic_word = rng.dirichlet(np.full(3000, 0.2), 5)
    counts = rng.poisson(np.outer([0.001, 3, *[0.02] * 60, 0.5], np.ones(3000)))
    inferred = infer_proportions(as_topics(topic_word), as_counts(counts), 0.3, 7)
    for row, proportions in zip(counts, inferred, strict=True):
        weights = np.ones(5)
        for _ in range(7):
            responsibilities = weights[:, None] * topic_word / (weights @ topic_word)
            weights = responsibilities @ row + 0.3
        np.testing.assert_allclose(proportions, (weights - 0.3) / row.sum(), atol=1e-5)


def test_perplexity_is_the_number_of_words_a_model_cannot_tell_apart(planted):
    def perplexity(topic_word, counts, alpha):
        infer = partial(topics.dirichlet_mixtures, as_topics(topic_word), alpha)
        return topics.perplexity(as_topics(topic_word), as_counts(counts), infer)

    uniform = np.full((6, 60), 1 / 60)
    assert perplexity(uniform, planted.counts, 0.1) == pytest.approx(60, rel=1e-5)
    assert perplexity(planted.topic_word, planted.topic_word * 500, 1e-6) == pytest.approx(10)
    assert np.isnan(perplexity(uniform, np.eye(60), 0.1))


def test_diversity_by_hand():
    assert topics.diversity(np.array([[0, 1], [1, 2]])) == 0.75


@pytest.mark.parametrize("seed", range(3))
def test_classification_scores_match_scikit_learn(seed):
    truth, predicted = np.random.default_rng(seed).random((2, 50, 4)) < [0.5, 0.2, 0.05, 0]
    assert classification.accuracy(truth, predicted) == metrics.accuracy_score(truth, predicted)
    for average, score in (("micro", classification.micro_f1), ("macro", classification.macro_f1)):
        expected = metrics.f1_score(truth, predicted, average=average, zero_division=0)
        assert score(truth, predicted) == pytest.approx(expected)


def test_scores_by_class_and_confusions_match_scikit_learn():
    truth, predicted = np.random.default_rng(0).integers(3, size=(2, 200))
    hot = np.eye(3, dtype=bool)
    comparison = classification.Comparison(
        hot[truth], hot[predicted], np.arange(200), list("abc"), False
    )
    precision, recall, f1, sizes = metrics.precision_recall_fscore_support(
        truth, predicted, average=None
    )
    rows = [row[1:] for row in comparison.by_class()]
    np.testing.assert_allclose(rows, np.column_stack([sizes, precision, recall, f1]))
    matrix = metrics.confusion_matrix(truth, predicted)
    assert [len(docs) for docs in comparison.mistakes().values()] == sorted(matrix[~hot])[::-1]
    assert all(matrix[pair] == len(docs) for pair, docs in comparison.mistakes().items())
    wilson = stats.binomtest(int(matrix.trace()), 200).proportion_ci(method="wilson")
    assert comparison.interval() == pytest.approx(wilson)
    assert comparison._replace(multi_label=True).interval() == pytest.approx(wilson, abs=0.015)


def test_distinctive_words_outrank_common_ones():
    word_topic = np.array([[50, 900], [40, 0], [0, 3], [40, 0]])
    assert topics.rank_words(word_topic, 3, distinctive=False).tolist() == [[0, 1, 3], [0, 2, 1]]
    assert topics.rank_words(word_topic, 3, distinctive=True)[0].tolist() == [1, 3, 0]


def test_three_topics_keep_their_distances_on_the_plane():
    points = topics.plane(np.eye(3))
    np.testing.assert_allclose(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1), 1)


def test_a_repeated_topic_is_paired_with_the_first_that_it_repeats():
    top = np.array([range(10), range(20, 30), range(3, 13), range(24, 34), range(1, 11)])
    assert topics.repeated(top) == {2: 0, 4: 0}
