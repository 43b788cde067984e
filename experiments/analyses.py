"""Measure the questions to a fitted model: audits, retraining, effects, and the time of each.

python -m experiments.analyses --corpora=FOLDER --study=audit
"""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import medjax
from experiments.support import command
from medjax.analysis.doubts import audit_columns
from medjax.analysis.shares import effect_columns
from medjax.cli.arguments import define_path
from medjax.data.dataset import Dataset
from medjax.data.files import read_dataset
from medjax.estimators import topic_tables
from medjax.report import page, summary
from medjax.report.tables import markdown

type Rows = Iterator[list[str]]

_SEEDS = 3


def audit(corpora: Path) -> Rows:
    """Of 120 flipped labels among 4,000 reviews, how many are in the 100 most doubtful."""
    yield ["Sample", "`audit`", "Five-fold logistic regression", "Time, in fits"]
    whole = read_dataset(corpora / "imdb/train.jsonl.gz")
    medjax.MedLDA(n_iter=2).fit(*_shuffled(whole, 0, 4000))
    for seed in range(_SEEDS):
        texts, labels = _shuffled(whole, seed, 4000)
        flipped = np.random.default_rng(seed).permutation(4000) < 120
        y = np.unique(labels, return_inverse=True)[1] ^ flipped
        fitting, model = _timed(medjax.MedLDA().fit, texts, y)
        auditing, found = _timed(audit_columns, model, texts, y)
        features = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
        chances = cross_val_predict(LogisticRegression(C=10), features, y, method="predict_proba")
        lists = found["row"], np.argsort(chances[np.arange(4000), y])
        yield [
            str(seed),
            *(str(flipped[x[:100]].sum()) for x in lists),
            f"{auditing / fitting:.1f}",
        ]


def start(corpora: Path) -> Rows:
    """The old model had 70% of the rows, and none of the last class if there are several."""
    yield [
        "Corpus",
        "The old model",
        "A fresh fit",
        "`start`, all rows",
        "`start`, new rows alone",
        "Topics kept",
        "Their share",
    ]
    for corpus in ("20newsgroups", "search_snippets", "imdb"):
        train, test = (read_dataset(corpora / corpus / f"{x}.jsonl.gz") for x in ("train", "test"))
        texts, labels = _shuffled(train, 0, 12_000)
        classes = np.unique(labels)
        is_old = (np.arange(len(texts)) < 0.7 * len(texts)) & (
            (labels != classes[-1]) | (len(classes) == 2)
        )
        old = medjax.MedLDA().fit(texts[is_old], labels[is_old])
        models = [old, medjax.MedLDA().fit(texts, labels)]
        models += [
            medjax.MedLDA().fit(texts[x], labels[x], start=old) for x in (slice(None), ~is_old)
        ]
        pairs = zip(old.top_words(10), models[2].top_words(10), strict=False)
        kept = np.array([len({*before} & {*after}) >= 5 for before, after in pairs])
        shares = kept.mean(), np.average(kept, weights=old.fitted_.sizes)
        scores = [model.score(test.documents, test.labels) for model in models]
        yield [corpus, *(f"{100 * score:.1f}" for score in scores), *(f"{x:.0%}" for x in shares)]


def coverage(length: int, overlap: float, n_corpora: int = 200) -> tuple[float, float]:
    """The share of 95% intervals that hold a planted effect; and of corpora in which a coin does.

    Each has 400 documents from 6 known topics. A share `overlap` of a topic is any word at all.
    """
    rng, priors = np.random.default_rng(0), np.full((2, 6), 0.5)
    priors[1, :2] = 0.8, 0.2
    truth = np.diff(priors / priors.sum(axis=1, keepdims=True), axis=0)[0]
    phi = (1 - overlap) * np.kron(np.eye(6), np.full(20, 1 / 20)) + overlap / 120
    model, covered, discoveries = medjax.from_topic_word(phi, alpha=0.5), [], []
    for _ in range(n_corpora):
        group, coin = rng.integers(2, size=(2, 400))
        theta = rng.gamma(priors[group])
        counts = rng.multinomial(length, theta / theta.sum(axis=1, keepdims=True) @ phi)
        real, idle = (effect_columns(model, model.count(counts), x) for x in (group, coin))
        covered.append((real["low"] <= truth) & (truth <= real["high"]))
        discoveries.append(idle["p_adjusted"].min() < 0.05)
    return float(np.mean(covered)), float(np.mean(discoveries))


def effects(corpora: Path) -> Rows:
    yield ["Words a document", "Overlap", "Intervals that cover", "Coins with a discovery"]
    for length, overlap in (
        (15, 0),
        (15, 0.1),
        (15, 0.3),
        (60, 0),
        (60, 0.1),
        (60, 0.3),
        (200, 0.3),
    ):
        yield [str(length), f"{overlap:.0%}", *(f"{x:.1%}" for x in coverage(length, overlap))]


def seconds(corpora: Path) -> Rows:
    """Of one warm call, from raw text."""
    found = [_questions(corpora / corpus) for corpus in ("20newsgroups", "arxiv")]
    yield ["Seconds", "20newsgroups", "arxiv"]
    for name in found[0]:
        yield [name, *(f"{each[name]:.1f}" for each in found)]


def _questions(corpus: Path) -> dict[str, float]:
    texts, labels, *_ = read_dataset(corpus / "train.jsonl.gz")
    days = {"day": np.datetime64("2020-01-01") + (np.arange(len(texts)) % 1000).astype("m8[D]")}
    # The number of iterations makes no difference to the questions, and saves minutes.
    model = medjax.MedLDA(n_iter=5, calibrate=False).fit(texts, labels)
    with tempfile.TemporaryDirectory() as folder:
        data, path = Dataset(texts, labels, covariates=days), Path(folder, "report.html")  # type: ignore[arg-type]
        questions: dict[str, Callable[[], object]] = {
            "`transform`": lambda: model.transform(texts),
            "`topic_table`": lambda: topic_tables.topic_table(model.fitted_, model.count(texts)),
            "`typical_documents`": lambda: topic_tables.typical_documents(
                model.fitted_, model.count(texts), 5
            ),
            "`effects`, by month": lambda: effect_columns(model, texts, days),
            "`merge`, and its names": lambda: model.merge([0, 1]).topic_names_,
            "The report, by month": lambda: page.write(path, summary.summarise(model, data, "")),
        }
        return {name: _timed(question)[0] for name, question in questions.items()}


def _shuffled(data: Dataset, seed: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    rows = np.random.default_rng(seed).permutation(len(data.labels))[:most]
    return np.array(data.documents, object)[rows], np.array(data.labels)[rows]


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - began, result


STUDIES = {study.__name__: study for study in (audit, start, effects, seconds)}


def define_flags(values: flags.FlagValues) -> None:
    define_path(values, "corpora", "Holds NAME/train.jsonl.gz.", required=True)
    flags.DEFINE_enum("study", "audit", list(STUDIES), "What to measure.", values)


def run(values: flags.FlagValues) -> None:
    with warnings.catch_warnings(action="ignore"):
        print(markdown(list(STUDIES[values.study](Path(values.corpora)))))


if __name__ == "__main__":
    command.main(define_flags, run)
