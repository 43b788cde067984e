"""Measure one system on one corpus. The benchmark runs this in a fresh process for each case.

Each system imports what it needs itself, because imports are part of its cold time.
"""

import json
import os
import re
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy import tomotopy
lazy from sklearn import metrics
lazy from sklearn.feature_extraction.text import TfidfTransformer
lazy from sklearn.multiclass import OneVsRestClassifier
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.svm import LinearSVC

from experiments.datasets.corpora import Split
lazy from medjax.cli.model_flags import make_model
lazy from medjax.metrics import coherence

type Figures = dict[str, float]


class Job(NamedTuple):
    system: str
    settings: dict[str, Any]
    seed: int
    counts: str  # the folder of a saved Split
    cpp: str | None
    cores: int | None
    launched: float


def run_medjax(job: Job, warm: bool = True) -> Figures:
    data = Split.load(Path(job.counts))
    model = make_model(**{"model": "medlda"} | job.settings, random_state=job.seed)
    first_fit = _seconds(model.fit, data.x_train, data.y_train)
    model.predict(data.x_test)
    figures = {"cold": time.time() - job.launched, "memory": _peak_gb()}
    figures["fit"] = _seconds(model.fit, data.x_train, data.y_train) if warm else first_fit
    figures["predict"] = _seconds(model.predict, data.x_test)
    if not warm:
        return figures | {"accuracy": model.score(data.x_test, data.y_test)}

    by_length = np.argsort(np.diff(data.x_test.indptr))
    for name, row in (("median", by_length[len(by_length) // 2]), ("longest", by_length[-1])):
        document = data.x_test[[row]]
        times = [_seconds(model.predict, document) for _ in range(21)]
        figures[f"{name}_document_ms"] = 1000 * float(np.median(times))
    figures |= model.evaluate(data.x_test, data.y_test)
    top = np.argsort(-model.topic_word_, axis=1, kind="stable")[:, :10]
    return figures | {"npmi": coherence.npmi(coherence.count(top, data.x_train))}


def run_cpp(job: Job) -> Figures:
    """Training is the sum of the phase times that it prints, so its file reading is left out."""
    data, settings, prefix = Split.load(Path(job.counts)), job.settings, Path(job.counts) / "cpp"
    _write_for_cpp(prefix.with_suffix(".train"), data.x_train, data.y_train)
    _write_for_cpp(prefix.with_suffix(".test"), data.x_test, data.y_test)
    command = [str(job.cpp), f"--data={prefix}", "--num_iters=20", "--test_every=19"]
    command += [f"--K={settings['n_topics']}", f"--epsilon={2 / settings['n_topics']}"]
    command += ["--alpha_sum=10", f"--C={settings['c']}", f"--ell={settings['margin']}"]
    if settings["variant"] == "full":
        command += ["--fast_sampling", "--fast_precompute", "--max_svm_iters=3"]
    if data.y_train.ndim == 2:
        command += ["--multi_label"]
    reports, memory = [], 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            if "ldaTime" in line:
                memory = max(memory, _peak_gb(process.pid))
                numbers = re.findall(r'"(\w+)": ([-+\d.e]*\d)', line)
                reports.append({name: float(value) for name, value in numbers})
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    fit = sum(report[f"{phase}Time"] for report in reports for phase in ("svm", "class", "lda"))
    last = {
        name.removeprefix("testing_"): x for name, x in reports[-1].items() if "testing" in name
    }
    predict = last.pop("time")
    return {"fit": fit, "predict": predict, "cold": fit + predict, "memory": memory, **last}


def run_svm(job: Job) -> Figures:
    data = Split.load(Path(job.counts))
    svm = LinearSVC(random_state=job.seed)
    classifier = OneVsRestClassifier(svm) if data.y_train.ndim == 2 else svm
    model = make_pipeline(TfidfTransformer(sublinear_tf=True), classifier)
    return _measure_peer(job, data, lambda: model.fit(data.x_train, data.y_train), model.predict)


def run_slda(job: Job) -> Figures:
    """One binary response for each class; the largest estimate wins."""
    data = Split.load(Path(job.counts))
    targets = np.eye(data.y_train.max() + 1)[data.y_train]
    n_topics, workers = job.settings["n_topics"], len(os.sched_getaffinity(0))
    model = tomotopy.SLDAModel(
        k=n_topics, vars="b" * targets.shape[1], alpha=10 / n_topics, eta=0.01, seed=job.seed
    )

    def tokens(counts: Any) -> list[list[str]]:
        return [np.repeat(row.indices, row.data).astype(str).tolist() or ["0"] for row in counts]

    def predict(counts: Any) -> np.ndarray:
        documents = [model.make_doc(words) for words in tokens(counts)]
        model.infer(documents, iterations=20, workers=workers)
        return np.array([np.argmax(model.estimate(document)) for document in documents])

    for words, target in zip(tokens(data.x_train), targets, strict=True):
        model.add_doc(words, target.tolist())
    fit = partial(model.train, job.settings["n_iter"], workers=workers)
    return _measure_peer(job, data, fit, predict)


SYSTEMS: dict[str, Callable[[Job], Figures]] = {
    "medjax": run_medjax,
    "medjax_once": partial(run_medjax, warm=False),
    "cpp": run_cpp,
    "svm": run_svm,
    "slda": run_slda,
}


def _measure_peer(job: Job, data: Split, fit: Callable, predict: Callable) -> Figures:
    figures = {"fit": _seconds(fit)}
    start = time.perf_counter()
    predicted = predict(data.x_test)
    figures |= {"predict": time.perf_counter() - start, "cold": time.time() - job.launched}
    f1 = partial(metrics.f1_score, data.y_test, predicted, zero_division=0)
    headline = "accuracy" if predicted.ndim == 1 else "micro_f1"
    scores = {headline: f1(average="micro"), "macro_f1": f1(average="macro")}
    return figures | scores | {"memory": _peak_gb()}


def _write_for_cpp(path: Path, counts: Any, labels: np.ndarray) -> None:
    """A document a line: its label numbers, then word:count pairs."""
    if path.exists():
        return
    with path.open("w") as file:
        for start, end, label in zip(counts.indptr, counts.indptr[1:], labels, strict=False):
            pairs = map(
                "{}:{}".format, counts.indices[start:end], counts.data[start:end], strict=True
            )
            print(*(np.flatnonzero(label) if labels.ndim == 2 else [label]), *pairs, file=file)


def _seconds(function: Callable, *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def _peak_gb(process: int | str = "self") -> float:
    """Linux's high-water mark. `getrusage` would report the parent's if that were higher."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 / 1e9 if found else 0.0


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job = Job(**json.loads(sys.argv[1]))
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: job.cores])
    print(json.dumps(SYSTEMS[job.system](job)))
