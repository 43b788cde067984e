"""Score models beside their baselines on several corpora, and print a table.

python -m experiments.quality --corpora=FOLDER --study=defaults --seeds=0,1,2
"""

import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import flags
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import medjax
from experiments.datasets import corpora
from experiments.datasets.corpora import Split
from experiments.support import command
from medjax.cli.arguments import define_path
from medjax.cli.model_flags import make_model
from medjax.data.labels.values import read_values
from medjax.metrics import coherence
from medjax.report.tables import markdown

_COUNTED = ("20newsgroups", "reuters21578", "arxiv")
_RAW = ("imdb", "search_snippets", "thucnews_titles")
_ALL = (*_COUNTED, *_RAW)
_VALIDATION_SHARE = 0.25
_PENALTIES = np.logspace(-3, 1, 9)
type Arm = Callable[[Split, int], dict[str, float]]


def ours(data: Split, seed: int, model: str = "medlda", **settings: Any) -> dict[str, float]:
    fitted = make_model(model, **settings, random_state=seed)
    prepared = fitted.prepare(data.x_train, data.y_train)
    scores = fitted.fit_prepared(prepared).evaluate(data.x_test, data.y_test)
    words = fitted.top_words(10, distinctive=False)
    top = [list(map(fitted.vocabulary_.find, row)) for row in words if len(row) == 10]
    npmi = coherence.npmi(coherence.count(np.array(top), prepared.counts))
    return fitted.history_[-1] | scores | {"npmi": npmi}


def tfidf(data: Split, seed: int) -> dict[str, float]:
    """With a linear SVM, or ridge regression. Chinese is cut into one and two characters."""
    weigh: Any = TfidfTransformer(sublinear_tf=True)
    if isinstance(data.x_train, np.ndarray):
        is_chinese = np.mean([text.isascii() for text in data.x_train]) < 0.5
        pieces = {"analyzer": "char", "ngram_range": (1, 2)} if is_chinese else {}
        weigh = TfidfVectorizer(sublinear_tf=True, **pieces)
    if data.y_train.dtype.kind == "f":
        return _regress(make_pipeline(weigh, Ridge()), data)
    svm = LinearSVC(random_state=seed)
    model = make_pipeline(weigh, OneVsRestClassifier(svm) if data.y_train.ndim == 2 else svm)
    predicted = model.fit(data.x_train, data.y_train).predict(data.x_test)
    f1 = partial(metrics.f1_score, data.y_test, predicted, zero_division=0)
    headline = "accuracy" if predicted.ndim == 1 else "micro_f1"
    return {headline: f1(average="micro"), "macro_f1": f1(average="macro")}


def lda_then_ridge(data: Split, seed: int) -> dict[str, float]:
    lda = medjax.LDA(n_topics=100, doc_start=0, random_state=seed)
    return _regress(make_pipeline(lda, RidgeCV(_PENALTIES)), data)


class Study(NamedTuple):
    corpora: tuple[str, ...]
    arms: dict[str, Arm]
    target: str | None = None  # the field of numbers, for a regression
    validation: bool = False
    counted: tuple[str, ...] = _COUNTED  # The others are given as raw text.


def _at_100(*models: str) -> dict[str, Arm]:
    return {model: partial(ours, model=model, n_topics=100) for model in models}


_WITHOUT: dict[str, dict[str, Any]] = {
    "label_start=0": {"label_start": 0},
    "doc_start=0": {"doc_start": 0},
    "background=False": {"background": False},
    "calibrate=False": {"calibrate": False},
    "damp_counts=False": {"damp_counts": False},
    "samples=1": {"samples": 1},
    "refit=False": {"refit": False},
    "inference_steps=10": {"inference_steps": 10},
    "beta=0.01": {"beta": 0.01},
    "c=3, margin=10": {"c": 3, "margin": 10},
    "characters=False": {"characters": False},
    "preset=paper": {"preset": "paper"},
}
STUDIES = {
    "defaults": Study(_ALL, {"defaults": ours, "TF-IDF + SVM": tfidf}, counted=_COUNTED[1:]),
    "word_terms": Study(_ALL, {"word_terms": partial(ours, word_terms=True)}, counted=_COUNTED[1:]),
    "ingredients": Study(
        (*_COUNTED[:2], *_RAW),
        {"defaults": ours, **{name: partial(ours, **x) for name, x in _WITHOUT.items()}},
        validation=True,
    ),
    "classifiers": Study(
        _COUNTED[:1],
        _at_100("medlda", "crammer_singer", "logistic_lda", "gibbs_medlda", "slda", "disclda"),
    ),
    "sparse": Study(
        _COUNTED[:1],
        _at_100("lda", "sage", "stc", "medstc"),
    ),
    "regressors": Study(
        ("imdb",),
        _at_100("medlda_regressor", "gibbs_medlda_regressor", "slda_regressor")
        | {"LDA + ridge": lda_then_ridge, "TF-IDF + ridge": tfidf},
        target="rating",
    ),
    "sparsity": Study(
        _COUNTED[:1],
        {f"weight={w}": partial(ours, model="sparse_lda", weight=w) for w in (0, 0.1, 0.3, 1)},
    ),
}
_COLUMNS = {
    "accuracy": ".3f",
    "micro_f1": ".3f",
    "macro_f1": ".3f",
    "r2": ".3f",
    "rmse": ".2f",
    "calibration_error": ".3f",
    "npmi": ".3f",
    "diversity": ".2f",
    "perplexity": ",.0f",
    "topics_per_doc": ".1f",
    "sparsity": ".3f",
    "seconds": ".1f",
}


def define_flags(values: flags.FlagValues) -> None:
    description = "Holds NAME/train.jsonl.gz and NAME/test.jsonl.gz."
    define_path(values, "corpora", description, required=True)
    flags.DEFINE_enum("study", "defaults", list(STUDIES), "What to compare.", values)
    flags.DEFINE_list("only", [], "Corpora, in place of the study's.", values)
    flags.DEFINE_list("seeds", ["0", "1", "2"], "Figures are means over these.", values)


def run(values: flags.FlagValues) -> None:
    study, rows = STUDIES[values.study], []
    for name in values.only or study.corpora:
        data = _load(Path(values.corpora, name), study)
        for title, arm in study.arms.items():
            runs = defaultdict(list)
            for seed in map(int, values.seeds[: 1 if arm is tfidf else None]):
                start = time.perf_counter()
                with warnings.catch_warnings(action="ignore"):
                    scores = arm(data, seed) | {"seconds": time.perf_counter() - start}
                print(name, title, seed, scores, file=sys.stderr, flush=True)
                for measure, value in scores.items():
                    runs[measure].append(value)
            rows.append((name, title, runs))
    columns = [column for column in _COLUMNS if any(column in runs for *_, runs in rows)]
    cells = [[*names, *(_cell(runs[c], _COLUMNS[c]) for c in columns)] for *names, runs in rows]
    print(markdown([["corpus", "", *columns], *cells]))  # type: ignore[list-item]


def _load(folder: Path, study: Study) -> Split:
    """Validation takes the last rows of each class, since neighbouring rows are often alike."""
    if folder.name in study.counted:
        data = corpora.count_text(folder)
    else:
        read: Any = read_values if study.target else np.array
        parts = corpora.read_texts(folder, study.target)
        train, test = ((np.array(x, object), read(y)) for x, y in parts)
        data = Split(*train, *test)
    if not study.validation:
        return data
    x, y = data[:2]
    groups, held = y if y.ndim == 1 else np.zeros(len(y)), np.zeros(len(y), bool)
    for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
        held[rows[round(len(rows) * (1 - _VALIDATION_SHARE)) :]] = True
    return Split(x[~held], y[~held], x[held], y[held])


def _regress(model: Any, data: Split) -> dict[str, float]:
    pair = data.y_test, model.fit(data.x_train, data.y_train).predict(data.x_test)
    return {"r2": metrics.r2_score(*pair), "rmse": metrics.root_mean_squared_error(*pair)}


def _cell(values: list[float], form: str) -> str:
    spread = f" ± {np.std(values, ddof=1):{form}}" if len(values) > 1 else ""
    return f"{np.mean(values):{form}}{spread}" if values else ""


if __name__ == "__main__":
    command.main(define_flags, run)
