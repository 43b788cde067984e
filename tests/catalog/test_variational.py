"""Online LDA, SAGE and the sparse codes, which share a pass over (word, count) pairs."""

import gzip
import json
import tracemalloc
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, special

import medjax
from medjax.corpus import as_counts
from medjax.data.files import streaming
from medjax.data.streams import shuffled
from medjax.engines import variational
from medjax.metrics.topics import match
from medjax.models import online_lda, sage, stc
from tests.synthetic import planted_corpus

DATA, FRESH = planted_corpus(600), planted_corpus(seed=1)
BATCHES = variational.make_batches(as_counts(DATA.counts))


def finds_planted_topics(model):
    columns = [model.vocabulary_.find(word) for word in DATA.words]
    return match(DATA.topic_word, model.topic_word_[:, columns])[1].min() > 0.9


def covers_planted_topics(model):
    """A spare topic splits a planted one in two, so each is compared with the sum of its parts."""
    counts = model.word_topic_counts_[[model.vocabulary_.find(word) for word in DATA.words]].T
    parts = np.eye(len(DATA.topic_word))[(counts @ DATA.topic_word.T).argmax(axis=1)]
    return match(DATA.topic_word, parts.T @ counts + 1e-9)[1].min() > 0.95


def test_a_sorted_stream_is_shuffled_across_its_parts():
    counts = as_counts(np.diag(np.arange(1, 301)))
    with shuffled((counts[start : start + 100] for start in (0, 100, 200)), 3, 0) as read:
        first, second = ([part.data.tolist() for part in read()] for _ in range(2))
    assert first == second
    assert sorted(sum(first, [])) == list(range(1, 301))
    assert all(120 < np.mean(part) < 180 for part in first)


@pytest.mark.slow
def test_medstc_keeps_sharing_words_between_topics():
    def topics_a_word(**settings):
        model = medjax.MedSTC(n_topics=3, n_iter=40, calibrate=False, **settings)
        return (model.fit(DATA.texts, DATA.labels).topic_word_ > 1e-3).sum(axis=0).mean()

    assert topics_a_word() > topics_a_word(overlap=0) + 0.5


def test_the_quick_exp_digamma_is_close():
    x = np.geomspace(0.05, 1e7, 500)
    np.testing.assert_allclose(variational.exp_digamma(x), np.exp(special.digamma(x)), rtol=3e-5)


def test_a_pass_equals_the_plain_e_step_for_documents_of_any_length():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.outer([0, 0.001, 3, *[0.02] * 80], np.ones(3000)))
    table, start = rng.random((3000, 4), np.float32), rng.random((83, 4), np.float32)
    solve, batches = variational.dirichlet_step(0.3, 2), variational.make_batches(as_counts(counts))
    sums, found, _ = jax.jit(lambda: variational.fold(batches, table, start, solve))()
    state = start
    for _ in range(3):
        before, weights = state, np.exp(special.digamma(state + 0.3))
        ratios = counts / (weights @ table.T)
        state = weights * (ratios @ table)
    np.testing.assert_allclose(found, before, rtol=1e-3)
    np.testing.assert_allclose(sums, table * (ratios.T @ weights), rtol=1e-3)


def test_the_bound_of_batch_variational_lda_never_falls():
    def iterate(carry, _):
        posterior, doc_topic = carry
        table, solve = online_lda.expected_topics(posterior), variational.dirichlet_step(0.2, 3)
        sums, doc_topic, bound = variational.fold(BATCHES, table, doc_topic, solve)
        return (sums + 0.1, doc_topic), bound - variational.dirichlet_kl(posterior, 0.1, 0)

    start = 1 + jax.random.uniform(jax.random.key(0), (60, 6)), jnp.zeros((600, 6))
    bounds = np.asarray(jax.lax.scan(iterate, start, length=30)[1]) / DATA.counts.sum()
    assert (np.diff(bounds) > -1e-5).all()
    assert -np.log(60) < bounds[-1] < -np.log(10)


def test_one_minibatch_at_a_rate_of_1_is_batch_variational_lda():
    config = online_lda.Config(6, group=len(BATCHES.docs))
    hyper = online_lda.Hyper(0.2, 0.1, 1, 0, 4, DATA.counts.sum())
    state = online_lda.init(jax.random.key(0), BATCHES, hyper, config)
    table = online_lda.expected_topics(state.word_topic + 0.1)
    sums = variational.fold(BATCHES, table, None, variational.dirichlet_step(0.2, 4))[0]
    new, _ = online_lda.step(None, state, BATCHES, hyper, config)
    np.testing.assert_allclose(new.word_topic, sums, rtol=1e-4)


def test_partial_fit_takes_new_words_and_goes_on_after_loading(tmp_path):
    parts = sorted(DATA.texts[:20])[:5], *np.reshape(DATA.texts, (6, -1)).tolist() * 20
    model = medjax.OnlineLDA(n_topics=8, alpha=0.1)
    for part in parts[:-1]:
        model.partial_fit(part)
    model.save(tmp_path)
    loaded = medjax.load(tmp_path).partial_fit(iter(parts[-1]))
    np.testing.assert_array_equal(loaded.topic_word_, model.partial_fit(parts[-1]).topic_word_)
    assert finds_planted_topics(model)


def quoted(texts):
    return "A title\n\nid;Text\n" + "".join(f'{i};"{text}"\r\n' for i, text in enumerate(texts))


@pytest.mark.parametrize(
    ("name", "encoding", "write"),
    [
        ("a.csv", "utf-8-sig", quoted),
        ("a.csv.gz", "utf-16", quoted),
        ("a.csv", "cp1252", quoted),
        ("a.csv", "utf-8", lambda texts: "".join(f"'{x}',{i % 2}\n" for i, x in enumerate(texts))),
        ("a.jsonl", "utf-8", lambda texts: "\n".join(json.dumps({"text": x}) for x in texts)),
        ("a.json", "utf-8", lambda texts: json.dumps([{"text": x} for x in texts], indent=1)),
    ],
)
def test_a_file_read_in_parts_is_the_file(name, encoding, write, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "PART_CHARACTERS", 3000)
    texts = [f"Café crème, déjà vu\n{text}" for text in DATA.texts[:100]]
    content = write(texts).encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    parts = [part.documents for part in streaming.read_in_parts(tmp_path / name)]
    assert sum(parts, []) == texts
    assert (len(parts) > 5) == (name != "a.json")


@pytest.mark.slow
def test_a_stream_trains_in_memory_that_does_not_grow(run, monkeypatch):
    monkeypatch.setattr(streaming, "PART_CHARACTERS", 100_000)
    peaks, flags = [], ["--model=online_lda", "--n_topics=8", "--alpha=0.1", "--overwrite"]
    for copies, n_iter in ((4, 8), (16, 2), (4, 1), (16, 1)):  # The first two compile.
        Path("lines.txt").write_text("\n".join(DATA.texts * copies))
        if n_iter == 1:
            tracemalloc.start()
        status, _, err = run("train", "--data=lines.txt", "--out=m", f"--n_iter={n_iter}", *flags)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert status == 0, err
        assert n_iter == 1 or covers_planted_topics(medjax.load("m"))
    assert "a part at a time" in err
    assert peaks[3] < 1.5 * peaks[2]


def test_sage_deviates_only_where_the_counts_do():
    frequencies = np.array([500.0, 300, 100, 60, 40])
    counts = np.column_stack([frequencies / 2, frequencies / 2 + [1, -2, 0, 1, 200]])
    deviations = np.asarray(sage.fit_deviations(frequencies, counts))
    assert not deviations[:, 0].any()
    assert deviations[:, 1].argmax() == 4
    free = sage.topics(frequencies, sage.fit_deviations(frequencies, counts, prior=0))
    np.testing.assert_allclose(free, counts / counts.sum(axis=0), rtol=4e-3)


@pytest.mark.parametrize("seed", range(3))
def test_sage_finds_planted_topics_and_ranks_their_words_by_deviation(seed):
    model = medjax.SAGE(n_topics=6, random_state=seed).fit(DATA.texts)
    assert finds_planted_topics(model)
    best = [model.vocabulary_.words[column] for column in model.deviations_.argmax(axis=1)]
    assert [words[0] for words in model.top_words(1)] == best


@pytest.mark.parametrize("seed", range(4))
def test_a_words_code_matches_an_independent_search(seed):
    rng, hyper = np.random.default_rng(seed), stc.Hyper(0.7, 0.1, 0, 0)
    phi, theta, count = rng.dirichlet([0.5] * 9)[:5] / 10**seed, rng.random(5) ** 4, 1 + seed

    def objective(s):
        fit = s @ phi + stc.FLOOR
        return fit - count * np.log(fit) + 0.7 * ((s - theta) ** 2).sum() + 0.1 * s.sum()

    best = optimize.minimize(objective, theta + 1, bounds=[(0, None)] * 5, tol=1e-13).x
    found = stc.word_codes(phi[None, None], np.array([[count]]), theta[None], hyper)
    np.testing.assert_allclose(found[0, 0], best, atol=1e-4)


@pytest.mark.parametrize("penalties", [{}, {"doc_penalty": 1, "doc_ridge": 0}])
def test_stcs_objective_never_rises_and_its_zeros_grow_with_the_penalty(penalties):
    zeros = []
    for word_penalty in (0, 0.3, 2):
        model = medjax.STC(n_topics=6, word_penalty=word_penalty, **penalties).fit(DATA.counts)
        assert (np.diff([iteration["objective"] for iteration in model.history_]) < 1e-5).all()
        zeros.append(model.history_[-1]["sparsity"])
    assert zeros[0] < zeros[1] < zeros[2]
    codes = model.codes(FRESH.counts)
    np.testing.assert_allclose(model.transform(FRESH.counts), codes / codes.sum(1)[:, None], 1e-5)


@pytest.mark.slow
def test_medstc_is_stc_at_a_weight_of_0_and_otherwise_learns_the_classes():
    plain = medjax.STC(n_topics=6).fit(DATA.texts)
    settings = {name: x for name, x in plain.settings_._asdict().items() if name != "seed"}
    unweighted = medjax.MedSTC(**settings, c=0, label_start=0, overlap=0).fit(
        DATA.texts, DATA.labels
    )
    np.testing.assert_allclose(unweighted.topic_word_, plain.topic_word_, atol=1e-6)
    model = medjax.MedSTC(n_topics=6).fit(DATA.texts, DATA.labels)
    assert model.score(FRESH.texts, FRESH.labels) > 0.95
    explanation = model.explain(FRESH.texts[0])
    assert sum(value for _, value in explanation.words) == pytest.approx(explanation.score, 1e-4)


def test_a_streams_defaults_are_those_of_the_whole_and_not_of_its_first_part():
    texts = planted_corpus(600).texts
    found = medjax.OnlineLDA()._prepare_stream([texts[:2], texts[2:]], None)[0].settings
    assert found == medjax.OnlineLDA().prepare(texts).settings


def test_a_stream_of_several_files_reads_each_by_the_first_ones_columns(run):
    rows = [f"{text},{'noise ' * 99}" for text in DATA.texts[:40]]
    Path("a.csv").write_text("\n".join(["text,notes", *rows]))
    Path("b.csv").write_text(
        "\n".join(["notes,text", *(",".join(x.split(",")[::-1]) for x in rows)])
    )
    status, _, err = run("train", "--model=online_lda", "--data=?.csv", "--out=m", "--n_iter=1")
    assert (status, "a part at a time" in err) == (0, True), err
    assert sorted(medjax.load("m").vocabulary_.words) == sorted(DATA.words)
