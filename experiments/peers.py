"""Time the models without labels beside other libraries, in one run, and print a table.

python -m experiments.peers --corpora=FOLDER --studies=dmm,btm

Everyone is given the same tokens and every core. Our time is a warm `fit` from counts; a peer's
leaves out loading its documents. Quality is always measured by medjax, on the bare topics.
"""

import itertools
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from scipy import sparse

import medjax
from experiments.benchmarks import libraries
from experiments.datasets import corpora
from experiments.datasets.corpora import Split
from experiments.support import command
from medjax.cli.arguments import define_path
from medjax.data.files import read_dataset
from medjax.estimators.assessment import top_word_sequences
from medjax.estimators.neural import leaning
from medjax.metrics import coherence, proportions, topics
from medjax.report.tables import markdown

type Rows = Iterator[list[str]]
_LADDER = (10, 14, 20, 28, 40, 56, 80, 112, 160, 224)


def lda(
    folder: Path, corpus: str, n_topics: int, peers: tuple[str, ...], ladder: Any = _LADDER
) -> Rows:
    data = corpora.count_text(folder / corpus)
    runs = {name: partial(libraries.LDA[name], data.x_train, n_topics, 100) for name in peers}
    model = medjax.LDA(n_topics=n_topics)
    yield from _race(f"LDA, {corpus}, K = {n_topics}", data, model, runs, ladder)


def fixed_priors(folder: Path) -> Rows:
    """Left to itself, tomotopy learns α, and we cool β."""
    data = corpora.count_text(folder / "20newsgroups")
    runs = {
        name: partial(run, data.x_train, 200, 100, fixed=True)
        for name, run in libraries.LDA.items()
    }
    model = medjax.LDA(n_topics=200, alpha=0.05, beta=0.01)
    yield from _race("LDA, K = 200, α = 0.05, β = 0.01", data, model, runs)


def long_btm(folder: Path) -> Rows:
    """Beside our own LDA, each with its defaults."""
    parts = (folder / f"20newsgroups/{part}.jsonl.gz" for part in ("train", "test"))
    train, test = (read_dataset(part).documents for part in parts)

    def measure(kind: Any) -> tuple[float, str]:
        model = kind(n_topics=50, max_words=2000)
        data = model.prepare(train)
        model.fit_prepared(model.copy_with(n_iter=2).prepare(train))
        seconds, _ = libraries.timed(model.fit_prepared, data)
        return seconds, f"NPMI {model.evaluate(test)['npmi']:.3f}"

    yield _row("BTM, 20newsgroups, K = 50", "our LDA", *measure(medjax.LDA), *measure(medjax.BTM))


def online_lda(folder: Path) -> Rows:
    data = corpora.count_text(folder / "20newsgroups")
    runs = {name: partial(run, data.x_train, 50, 3) for name, run in libraries.ONLINE_LDA.items()}
    yield from _race("Online LDA, K = 50", data, medjax.OnlineLDA(n_topics=50), runs, (3, 5, 8, 12))


def ctm(folder: Path) -> Rows:
    data = corpora.count_text(folder / "20newsgroups")
    runs = {name: partial(run, data.x_train, 20) for name, run in libraries.CTM.items()}
    model = medjax.CorrelatedTopicModel(n_topics=20)
    yield from _race("Correlated, K = 20", data, model, runs)


def prodlda(folder: Path) -> Rows:
    """To a peer's NPMI, and its diversity up to 0.6, since topics that repeat can be coherent.

    Its NPMI is the better of its own ranking of the words, and of ours on its weights.
    """
    texts = read_dataset(folder / "20newsgroups/train.jsonl.gz").documents
    data, model = medjax.ProdLDA(max_words=2000).prepare(texts), medjax.ProdLDA(n_topics=50)

    def quality(topic_word: np.ndarray) -> tuple[float, float]:
        top = np.argsort(-topic_word)[:, :25]
        return coherence.npmi(coherence.count(top[:, :10], data.counts)), topics.diversity(top)

    @cache
    def ours(n_iter: int) -> tuple[float, tuple[float, float]]:
        seconds, _ = libraries.timed(model.set_params(n_iter=n_iter).fit, data.counts)
        return seconds, quality(model.topic_word_)

    model.set_params(n_iter=1).fit(data.counts)
    shown = "NPMI {0[0]:.3f}, diversity {0[1]:.2f}".format
    for (peer, fit), epochs in itertools.product(libraries.PRODLDA.items(), (25, 200)):
        seconds, weights = fit(data.counts, 50, epochs)
        theirs = max(quality(weights), quality(leaning(weights.T, data).T))
        bars = np.minimum(theirs, [1, 0.6])
        n_iter = _shortest((1, 2, 4, 6, *_LADDER), lambda n, bars=bars: all(ours(n)[1] >= bars))
        own = ours(n_iter)[0], f"{shown(ours(n_iter)[1])} in {n_iter} passes"
        yield _row(f"ProdLDA, {epochs} epochs", peer, seconds, shown(theirs), *own)
    seconds, found = ours.__wrapped__(200)
    own_text = f"{shown(found)} in {len(model.history_)} passes"
    yield ["ProdLDA, until it stops", "", "", "", f"{seconds:.3g}", own_text, ""]


def btm(folder: Path) -> Rows:
    texts = [read_dataset(folder / f"search_snippets/{x}.jsonl.gz")[0] for x in ("train", "test")]
    prepared = medjax.BTM().prepare([text.split() for text in texts[0]])
    test = prepared.vocabulary.count([text.split() for text in texts[1]]).counts
    data = Split(prepared.counts, np.empty(0), test, np.empty(0))
    runs = {name: partial(run, data.x_train, 20, 100) for name, run in libraries.BTM.items()}
    yield from _race("BTM, K = 20", data, medjax.BTM(n_topics=20), runs, (100, 140))


def dmm(folder: Path, corpus: str, n_topics: int) -> Rows:
    texts, labels, *_ = read_dataset(folder / corpus / "all.jsonl.gz")
    counts = medjax.DMM().prepare([text.split() for text in texts]).counts

    def ours(seed: int) -> tuple[float, np.ndarray]:
        model = medjax.DMM(n_topics=n_topics, random_state=seed)
        return _warm_seconds(model, counts), model.transform(counts)

    def nmi(runs: list[tuple[float, np.ndarray]]) -> tuple[float, str]:
        scores = [proportions.clustering(shares, labels)["nmi"] for _, shares in runs]
        return float(np.median([seconds for seconds, _ in runs])), f"NMI {np.mean(scores):.3f}"

    theirs = nmi([libraries.topica_dmm(counts, n_topics, seed) for seed in range(3)])
    yield _row(f"DMM, {corpus}", "topica", *theirs, *nmi(list(map(ours, range(3)))))


def coherences(folder: Path) -> Rows:
    data = corpora.count_text(folder / "20newsgroups")
    top = np.argsort(-medjax.LDA(n_topics=50, n_iter=30).fit(data.x_train).topic_word_)[:, :10]
    rng = np.random.default_rng(0)
    texts = [rng.permutation(doc).tolist() for doc in libraries.tokens(data.x_train)]
    model = medjax.from_topic_word(
        np.ones((1, data.x_train.shape[1])), list(map(str, range(data.x_train.shape[1])))
    )
    # Python hashes each string once, and that should fall on no one.
    top_word_sequences(model, texts, top)
    for name, window, score in (("c_npmi", 10, coherence.npmi), ("c_v", 110, coherence.c_v)):
        start = time.perf_counter()
        value = score(coherence.count(top, top_word_sequences(model, texts, top), window))
        ours = time.perf_counter() - start, f"{value:.3f}"
        for peer, run in libraries.COHERENCE.items():
            seconds, value = run(texts, top.astype(str).tolist(), name, window)
            yield _row(f"{name}, 50 topics", peer, seconds, f"{value:.3f}", *ours)


_BOTH = ("tomotopy", "topica")
STUDIES: dict[str, Callable[[Path], Rows]] = {
    **{
        f"lda_{k}": partial(lda, corpus="20newsgroups", n_topics=k, peers=_BOTH[:1])
        for k in (20, 50)
    },
    "lda_200": partial(lda, corpus="20newsgroups", n_topics=200, peers=_BOTH),
    "fixed_priors": fixed_priors,
    # The other peer is slower on these, at K = 1000 several times.
    "lda_1000": partial(lda, corpus="20newsgroups", n_topics=1000, peers=_BOTH[1:]),
    "arxiv_200": partial(lda, corpus="arxiv", n_topics=200, peers=_BOTH[:1], ladder=_LADDER[4:]),
    "arxiv_1000": partial(lda, corpus="arxiv", n_topics=1000, peers=_BOTH[1:], ladder=_LADDER[2:]),
    "online_lda": online_lda,
    "tweet": partial(dmm, corpus="tweet", n_topics=200),
    "googlenews": partial(dmm, corpus="googlenews_titles", n_topics=300),
    "btm": btm,
    "long_btm": long_btm,
    "ctm": ctm,
    "prodlda": prodlda,
    "coherence": coherences,
}


def define_flags(values: flags.FlagValues) -> None:
    define_path(values, "corpora", "Holds a folder for each corpus.", required=True)
    flags.DEFINE_list("studies", list(STUDIES), "The studies to run.", values)


def run(values: flags.FlagValues) -> None:
    if unknown := set(values.studies) - STUDIES.keys():
        raise ValueError(f"unknown studies {sorted(unknown)}; choose from {', '.join(STUDIES)}")
    if not os.environ.get(libraries.OLD_PYTHON):
        print(f"set {libraries.OLD_PYTHON} to add gensim, bitermplus and TopMost", file=sys.stderr)
    print(markdown([["", "peer", "its s", "its quality", "our s", "ours", "ratio"]]))
    with warnings.catch_warnings(action="ignore"):
        for name in values.studies:
            for row in STUDIES[name](Path(values.corpora)):
                print(f"| {' | '.join(row)} |", flush=True)


def _race(
    title: str, data: Split, model: Any, peers: Mapping[str, Callable], ladder: Any = _LADDER
) -> Rows:
    """Against each peer, our shortest run that reaches its perplexity, or the longest."""

    def perplexity(topic_word: np.ndarray) -> float:
        return float(np.exp(-medjax.from_topic_word(topic_word).score(data.x_test)))

    @cache
    def ours(n_iter: int) -> tuple[float, float]:
        seconds, _ = libraries.timed(model.set_params(n_iter=n_iter).fit, data.x_train)
        return seconds, perplexity(model.topic_word_)

    model.set_params(n_iter=2).fit(data.x_train)
    for peer, fit in peers.items():
        seconds, topic_word = fit()
        theirs = perplexity(topic_word)
        n_iter = _shortest(ladder, lambda n, theirs=theirs: ours(n)[1] <= theirs)
        own = ours(n_iter)[0], f"{ours(n_iter)[1]:,.0f} in {n_iter} passes"
        yield _row(title, peer, seconds, f"{theirs:,.0f}", *own)


def _shortest(ladder: Sequence[int], suffices: Callable[..., bool]) -> int:
    """The first rung that suffices, or the point half way down to the one before if that does."""
    for below, rung in itertools.pairwise((ladder[0], *ladder)):
        if suffices(rung):
            return middle if suffices(middle := (below + rung + 1) // 2) else rung
    return ladder[-1]


def _warm_seconds(model: Any, counts: sparse.csr_array) -> float:
    model.fit(counts)
    start = time.perf_counter()
    model.fit(counts)
    return time.perf_counter() - start


def _row(title: str, peer: str, theirs: float, quality: str, ours: float, own: str) -> list[str]:
    return [title, peer, f"{theirs:.3g}", quality, f"{ours:.3g}", own, f"{theirs / ours:.2g}×"]


if __name__ == "__main__":
    command.main(define_flags, run)
