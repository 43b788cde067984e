"""Check what the defaults promise besides accuracy, and print a table.

python -m experiments.trust --corpora=FOLDER --study=calibration
"""

import itertools
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import medjax
from experiments.datasets import corpora
from experiments.support import command
from medjax.cli.arguments import define_path
from medjax.cli.model_flags import make_model
from medjax.estimators.comparison import STABLE_COSINE
from medjax.metrics import proportions, topics
from medjax.report.tables import markdown

type Rows = Iterator[list[Any]]
_DRAWS, _TEST_DOCS = 5, 3000
# The model, the corpus, the training rows, and whether their labels are shuffled.
_CALIBRATION = [
    *(("medlda", "imdb", n, flipped) for flipped in (True, False) for n in (100, 250, 1000)),
    *(("medlda", "search_snippets", n, False) for n in (100, 200)),
    *(("medlda", "20newsgroups", n, False) for n in (100, 200, 400)),
    ("medlda", "reuters21578", 300, False),
    *(
        (model, *case)
        for model in ("medstc", "scholar")
        for case in (("imdb", 250, True), ("search_snippets", 200, False))
    ),
]
_SECTIONS = {
    "comp.": ["software", "computer"],
    "rec.sport": ["team", "game"],
    "sci.space": ["space", "orbit"],
    "soc.religion": ["god", "church"],
    "talk.politics": ["government", "law"],
}


def calibration(folder: Path) -> Rows:
    """On the training file's other rows, and on the test set, which may be of other text."""
    measures = ["accuracy", "confidence", "calibration error"]
    yield ["model", "corpus", "rows", "labels", *measures, *(f"test {x}" for x in measures)]
    for model, name, n_docs, flipped in _CALIBRATION:
        (train, test), found = corpora.read_texts(folder / name), []
        for seed in range(_DRAWS):
            rng = np.random.default_rng(seed)
            x, y = _draw(train, n_docs + _TEST_DOCS, rng, flipped)
            fitted = make_model(model, random_state=seed).fit(x[:n_docs], y[:n_docs])
            others, new = (x[n_docs:], y[n_docs:]), _draw(test, _TEST_DOCS, rng, flipped)
            found.append([*_honesty(fitted.compare(*others)), *_honesty(fitted.compare(*new))])
        yield [model, name, n_docs, "shuffled" if flipped else "real", *np.mean(found, axis=0)]


def _honesty(result: Any) -> list[float]:
    right = (result.truth == result.predicted).all(axis=1)
    return [right.mean(), result.confidence.mean(), result.scores()["calibration_error"]]


def recurrence(folder: Path) -> Rows:
    yield ["settings", "topics of 20 that recur", "perplexity", "iterations"]
    train, test = corpora.read_texts(folder / "arxiv")
    texts = _draw(train, 4000, np.random.default_rng(0))[0]
    for settings in ({}, {"spectral_start": False}, {"spectral_start": False, "n_iter": 100}):
        models = [medjax.LDA(n_topics=20, random_state=i, **settings).fit(texts) for i in range(4)]
        pairs = itertools.combinations((np.sqrt(x.word_topic_counts_.T) for x in models), 2)
        recurring = [(topics.match(*pair)[1] >= STABLE_COSINE).sum() for pair in pairs]
        scores = [[np.exp(-x.score(test[0])), len(x.history_)] for x in models]
        yield [settings, np.mean(recurring), *np.mean(scores, axis=0)]


def seeds(folder: Path) -> Rows:
    yield ["topics", "spectral_start", "sections under their own seeds", "documents"]
    texts, labels = corpora.read_texts(folder / "20newsgroups")[1]
    members = np.array([[label.startswith(name) for name in _SECTIONS] for label in labels])
    rows = np.concatenate([np.flatnonzero(x)[:: x.sum() // 390] for x in members.T])
    texts, sections = [texts[row] for row in rows], members[rows].argmax(axis=1)
    for n_topics, start in itertools.product((6, 20), (True, False)):
        found, settings = [], {"n_topics": n_topics, "spectral_start": start}
        for seed in range(_DRAWS):
            model = medjax.SeededLDA(
                seed_words=[*_SECTIONS.values()], random_state=seed, **settings
            )
            shares = model.fit_transform(texts)[:, : len(_SECTIONS)]
            own = [shares[sections == i].mean(axis=0).argmax() == i for i in range(len(_SECTIONS))]
            found.append([np.mean(own), np.mean(shares.argmax(axis=1) == sections)])
        yield [n_topics, start, *np.mean(found, axis=0)]


def steadiness(folder: Path) -> Rows:
    yield ["model", "setting", "R² or accuracy"]
    rng = np.random.default_rng(0)
    train, test = (_draw(x, 4000, rng) for x in corpora.read_texts(folder / "imdb", "rating"))
    for c in (4, 16, 64):
        yield ["medlda_regressor", f"c={c}", medjax.MedLDARegressor(c=c).fit(*train).score(*test)]
    train, test = corpora.read_texts(folder / "20newsgroups")
    for overlap, n_iter in itertools.product((None, 0), (5, 10, 40)):
        model = medjax.MedSTC(overlap=overlap, n_iter=n_iter, calibrate=False).fit(*train)
        yield ["medstc", f"overlap={model.settings_.overlap}, {n_iter=}", model.score(*test)]


def sorted_stream(folder: Path) -> Rows:
    yield ["file", "NMI"]
    train, (new, truth) = corpora.read_texts(folder / "20newsgroups")
    by_class = np.array(train[0], object)[np.argsort(train[1], kind="stable")]
    mixed = np.random.default_rng(0).permutation(by_class)
    for name, texts in (("sorted", by_class), ("shuffled", mixed)):
        found = []
        for seed in range(3):
            model = medjax.OnlineLDA(n_topics=20, random_state=seed)
            model.fit_stream(lambda texts=texts: np.array_split(texts, 5))  # type: ignore[misc]
            found.append(proportions.clustering(model.transform(new), truth)["nmi"])
        yield [name, np.mean(found)]


def many_classes(_: Path) -> Rows:
    """A document has 25 words by Zipf's law, and about two of its class's six."""
    yield ["model", "accuracy"]
    rng, odds = np.random.default_rng(1), 1 / np.arange(1, 3001)

    def write(label: np.integer) -> str:
        common = [f"w{word}" for word in rng.choice(len(odds), 25, p=odds / odds.sum())]
        return " ".join(common + [f"c{label}w{i}" for i in rng.choice(6, rng.binomial(4, 0.5))])

    labels = np.repeat(np.arange(300), 8)
    train, test = (list(map(write, labels)) for _ in range(2))
    svm = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(random_state=0))
    for name, model in (("medlda", medjax.MedLDA()), ("TF-IDF + SVM", svm)):
        yield [name, model.fit(train, labels).score(test, labels)]


STUDIES: dict[str, Callable[[Path], Rows]] = {
    study.__name__: study
    for study in (calibration, recurrence, seeds, steadiness, sorted_stream, many_classes)
}


def define_flags(values: flags.FlagValues) -> None:
    description = "Holds NAME/train.jsonl.gz and NAME/test.jsonl.gz."
    define_path(values, "corpora", description, required=True)
    flags.DEFINE_enum("study", "calibration", list(STUDIES), "What to check.", values)


def run(values: flags.FlagValues) -> None:
    with warnings.catch_warnings(action="ignore"):
        rows = list(STUDIES[values.study](Path(values.corpora)))
    print(markdown([[f"{x:.3f}" if isinstance(x, float) else str(x) for x in row] for row in rows]))


def _draw(
    part: tuple[list[str], list], n_docs: int, rng: np.random.Generator, flipped: bool = False
) -> tuple[list[str], list]:
    rows, others = (rng.permutation(len(part[0]))[:n_docs] for _ in range(2))
    return [part[0][row] for row in rows], [part[1][row] for row in (others if flipped else rows)]


if __name__ == "__main__":
    command.main(define_flags, run)
