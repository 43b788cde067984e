"""DMM and the biterm models."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

import medjax
from medjax.corpus import PADDING, as_counts
from medjax.engines import items
from medjax.models import mixture
from tests import exact
from tests.synthetic import planted_corpus

ALPHA, BETA, K, V = 0.7, 0.4, 3, 3
DATA = planted_corpus()


def posterior(bags, carried_words=0, carried_items=0):
    """Of every assignment, from the Dirichlet integrals."""
    logs = []
    for topics in itertools.product(range(K), repeat=len(bags)):
        members = np.eye(K)[list(topics)]
        words, sizes = bags.T @ members + BETA + carried_words, members.sum(axis=0) + ALPHA
        logs.append(
            special.gammaln(words).sum()
            - special.gammaln(words.sum(axis=0)).sum()
            + special.gammaln(sizes + carried_items).sum()
        )
    return special.softmax(logs)


def visits(laid_out, carried=None, terms=items.Terms()):
    def sweep(chain, key):
        chain, _ = items.sweep(key, chain, laid_out, ALPHA, BETA, carried, terms)
        return chain, chain.topics[:, 0]

    start = items.random_chain(jax.random.key(0), laid_out, V, K)
    samples = jax.lax.scan(sweep, start, jax.random.split(jax.random.key(1), 60_000))[1]
    states = np.ravel_multi_index(np.asarray(samples)[20::6].T, [K] * samples.shape[1])
    return np.bincount(states, minlength=K ** samples.shape[1])


def test_dmm_samples_the_enumerated_posterior_with_repeated_words():
    bags = np.array([[3, 1, 1], [0, 1, 0], [1, 0, 4], [2, 0, 0]])
    laid_out = items.documents(as_counts(bags), n_tiles=1)
    assert (laid_out.lengths > 0).sum(axis=1).tolist() == [1] * 4
    assert exact.p_value(visits(laid_out), posterior(bags)) > 1e-4


@pytest.mark.parametrize("carry", [0, 1])
def test_btm_samples_the_enumerated_posterior(carry):
    words = np.array([[0, 0], [0, 1], [2, 1], [2, PADDING]])
    bags = np.array([np.bincount(pair[pair != PADDING], minlength=V) for pair in words])
    past = np.array([[1.5, 0, 0], [0, 0.5, 0], [0, 2, 0]], np.float32) * carry
    carried = items.Tallies(past, past.sum(axis=0), past.sum(axis=0) / 2)
    found = visits(items.pairs(words, n_tiles=1), carried if carry else None)
    assert exact.p_value(found, posterior(bags, past, carried.items)) > 1e-4


@pytest.mark.parametrize("are_pairs", [False, True])
def test_replaced_terms_sample_their_enumerated_posterior(are_pairs):
    rng, words = np.random.default_rng(0), np.array([[0, 0], [0, 1], [2, 1], [2, 2]])
    theta, priors = rng.dirichlet([2] * K, 4), rng.gamma(1, size=(V, K))
    bags = np.array([np.bincount(pair, minlength=V) for pair in words]) * (1 if are_pairs else 3)
    terms = items.Terms(
        lambda numbers, sizes: jnp.asarray(theta)[numbers],
        lambda w, counts, totals: (counts + jnp.asarray(priors)[w]) / (totals + priors.sum(axis=0)),
    )
    logs = []
    for topics in itertools.product(range(K), repeat=4):
        counts = bags.T @ np.eye(K)[list(topics)] + priors
        log_words = special.gammaln(counts).sum() - special.gammaln(counts.sum(axis=0)).sum()
        logs.append(log_words + np.log(theta[range(4), topics]).sum())
    laid_out = items.pairs(words, 1) if are_pairs else items.documents(as_counts(bags), 1)
    assert exact.p_value(visits(laid_out, terms=terms), special.softmax(logs)) > 1e-4


def test_btm_is_dmm_when_every_document_has_two_words():
    bags = as_counts([[2, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 2]])
    words, docs = mixture.biterms(mixture.shuffled(bags))
    assert docs.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(visits(items.pairs(words, 1)), visits(items.documents(bags, 1)))


def test_a_short_document_gives_all_its_pairs_and_a_long_one_a_window():
    words, docs = mixture.biterms(
        mixture.shuffled(as_counts([[2, 1, 1], [0, 0, 0], [0, 1, 0], [50, 25, 25]]))
    )
    pairs = sorted(map(sorted, words[docs == 0].tolist()))
    assert pairs == [[0, 0], [0, 1], [0, 1], [0, 2], [0, 2], [1, 2]]
    assert np.bincount(docs).tolist() == [6, 0, 1, sum(100 - gap for gap in range(1, 15))]


def test_dmm_finds_the_clusters_and_with_alpha_0_an_emptied_one_stays_empty():
    pure = DATA.counts[:, :30]
    model = medjax.DMM(n_topics=20, alpha=0).fit(pure)
    found = [iteration["clusters"] for iteration in model.history_]
    assert found == sorted(found, reverse=True)
    assert (model.n_clusters_, sorted(model.cluster_sizes_)[-3:]) == (3, [50] * 3)
    assert medjax.assess(model, pure, DATA.labels)["nmi"] == pytest.approx(1)


def test_new_documents_follow_each_models_formula():
    dmm, btm = (
        kind(n_topics=4, alpha=0.5, beta=0.2).fit(DATA.counts) for kind in (medjax.DMM, medjax.BTM)
    )
    document = np.bincount([3, 3, 40], minlength=60)[None]
    n, m = dmm.word_topic_counts_ + 0.2, dmm.cluster_sizes_ + 0.5
    total = n.sum(axis=0)
    expected = m * n[3] * (n[3] + 1) * n[40] / (total * (total + 1) * (total + 2))
    np.testing.assert_allclose(dmm.transform(document)[0], expected / expected.sum(), rtol=1e-4)
    phi, m = btm.topic_word_, btm.fitted_.arrays["items"] + 0.5
    each = [m * phi[:, v] * phi[:, w] for v, w in ((3, 3), (3, 40), (3, 40))]
    expected = np.mean([p / p.sum() for p in each], axis=0)
    np.testing.assert_allclose(btm.transform(document)[0], expected, rtol=1e-4)


def test_btms_window_runs_over_the_words_in_their_order(tmp_path):
    texts = ["sun sky the sun sky. Cod eel cod eel", "cod eel cod eel sun sky sun sky"] * 50
    medjax.BTM(n_topics=2, pair_window=2, alpha=1).fit(texts).save(tmp_path)
    model = medjax.load(tmp_path)
    assert model.word_topic_counts_.sum() == 2 * 7 * len(texts)
    assert sorted(map(sorted, model.top_words(2))) == [["cod", "eel"], ["sky", "sun"]]
    pairs = model.transform(["sun cod", "cod eel", "eel sun"])
    np.testing.assert_allclose(model.transform(["sun cod eel sun"])[0], pairs.mean(axis=0), 1e-5)


def test_btm_shuffles_what_has_no_order():
    assert not medjax.BTM().prepare(DATA.counts).settings.word_order
    assert not medjax.BTM(phrases=True).prepare(DATA.texts).settings.word_order
    with pytest.raises(ValueError, match="word_order needs texts"):
        medjax.BTM(word_order=True).fit(DATA.counts)


def test_online_btm_of_one_slice_is_btm():
    online, plain = medjax.OnlineBTM(n_topics=6, n_iter=5), medjax.BTM(n_topics=6, n_iter=5)
    np.testing.assert_allclose(
        online.fit(DATA.texts).topic_word_, plain.fit(DATA.texts).topic_word_
    )


@pytest.mark.parametrize("carry", [0, 0.5])
def test_a_slice_passes_on_its_counts_times_the_carry(carry, tmp_path):
    first, second = DATA.tokens[:75], [[*tokens, "new"] for tokens in DATA.tokens[75:]]
    sizes = [
        2 * len(mixture.biterms(mixture.shuffled(medjax.BTM().prepare(x).counts))[1])
        for x in (first, second)
    ]
    medjax.OnlineBTM(n_topics=6, n_iter=5, carry=carry).partial_fit(first).save(tmp_path)
    stepwise = medjax.load(tmp_path).partial_fit(second)
    at_once = medjax.OnlineBTM(n_topics=6, n_iter=9, n_slices=2, carry=carry).fit(first + second)
    assert stepwise.vocabulary_.words[-1] == "new"
    for model in (stepwise, at_once):
        assert model.word_topic_counts_.sum() == pytest.approx(carry * sizes[0] + sizes[1])


@pytest.mark.parametrize(
    ("n_docs", "length", "window"), [(50, 300, 15), (3000, 300, 5), (60_000, 8, 15)]
)
def test_only_much_long_text_narrows_the_window(n_docs, length, window):
    assert medjax.BTM().prepare(np.full((n_docs, 4), length // 4)).settings.pair_window == window
