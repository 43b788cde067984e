"""Train several models, or numbers of topics, on one file, and compare them."""

import importlib.util
import itertools
import logging
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
lazy from matplotlib.figure import Figure

from medjax.arrays.indexing import ceil_div
from medjax.catalog.lda import LDA
from medjax.cli import data_flags, model_flags
from medjax.cli.arguments import define_path
from medjax.cli.assess import assessment_options, define_options
from medjax.data.dataset import Dataset
from medjax.data.documents import Limits, Vocabulary
from medjax.data.labels.classes import LabelCodec
from medjax.data.labels.summary import classes_in
from medjax.data.splitting import SHARE, hold_out
from medjax.data.text.counting import splitting_once
from medjax.data.text.tokenizer import Tokenizer
from medjax.estimators import MODELS
from medjax.estimators.base import TopicModel
from medjax.estimators.comparison import STABLE_COSINE, Entry, compare
from medjax.estimators.declaration import trainable
from medjax.estimators.inputs import Covariates
from medjax.paths import replacing
from medjax.report import tables

_MEASURES = {
    **dict.fromkeys(("perplexity", "perplexity_bound"), ",.0f"),
    **dict.fromkeys(("npmi", "c_v", "wesim", "diversity", "nmi", "purity"), ".3f"),
    **dict.fromkeys(("svm_accuracy", "svm_micro_f1", "accuracy", "micro_f1", "r2"), ".3f"),
    "seconds": ".1f",
}
_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    data_flags.define(values)
    define_path(values, "test", "The file to score; by default a fifth of --data.", several=True)
    flags.DEFINE_list("models", ["lda"], f"Some of {', '.join(trainable())}.", values)
    flags.DEFINE_list("n_topics", [], "The values of K; by default each model's own.", values)
    flags.DEFINE_list("seeds", ["0"], "With several, also say which topics are stable.", values)
    define_path(values, "plot", "A new .png, .svg or .pdf file for the plot.")
    define_options(values)
    model_flags.define_settings(values, leave_out={"n_topics"})
    model_flags.define_stop_words(values)
    model_flags.define_covariates(values)


@splitting_once()
def run(values: flags.FlagValues) -> None:
    sizes, seeds = (_numbers(values, name) for name in ("n_topics", "seeds"))
    models = _models(values, sizes)
    model_flags.check_covariates(values, models)
    if values.plot:
        _check_plot(Path(values.plot))
    regression = any(model.head.has_numbers for model in models)
    need_labels = any(model.head.has_labels for model in models)
    read, reading = partial(data_flags.read, numeric=regression), data_flags.options(values)
    with_covariates = reading._replace(covariate_columns=values.covariate_columns)
    data = read(values.data, with_covariates, need_labels=need_labels)
    if values.test:
        classes = None if regression else classes_in(data.labels)
        parts = (data, read(values.test, reading, trained=data.layout, classes=classes))
    else:
        parts = _split(data, has_classes=not regression)
    train, test = ((part.documents, part.labels if part.is_labelled else None) for part in parts)
    options = assessment_options(values, lambda: LDA().prepare(train[0]).vocabulary)
    entries = []
    for model in models:
        _log.info("training %s", model)
        covariates = (parts[0].covariates or None) if Covariates in model.inputs else None
        entries.append(compare(model, train, test, seeds, not regression, covariates, **options))
    measures = [name for name in _MEASURES if any(np.isfinite(e.mean(name)) for e in entries)]
    _print_table(entries, measures)
    if values.plot:
        _plot(entries, measures, Path(values.plot))


def _numbers(values: flags.FlagValues, name: str) -> list[int]:
    texts = getattr(values, name)
    if not all(map(str.isdecimal, texts)) or (name == "seeds" and not texts):
        raise ValueError(f"--{name} must be whole numbers, such as 10,20; got {','.join(texts)!r}")
    return list(dict.fromkeys(map(int, texts)))


def _models(values: flags.FlagValues, sizes: list[Any]) -> list[TopicModel]:
    """Each takes those of the settings that it has."""
    given = {k: x for k, x in model_flags.given_settings(values).items() if k != "n_topics"}
    given |= model_flags.given_stop_words(values)
    models, unused = [], set(given)
    for name, n_topics in itertools.product(values.models, sizes or [None]):
        known = MODELS[name].declared_settings if name in MODELS else {}
        unused -= known.keys()
        own = {setting: value for setting, value in given.items() if setting in known}
        models.append(model_flags.make_model(name, **own, n_topics=n_topics))
    if unused:
        raise ValueError(f"--{min(unused)} is not a setting of any of --models; drop it")
    return models


def _split(data: Dataset, has_classes: bool) -> tuple[Dataset, Dataset]:
    """Near-copies stay on one side, and each class keeps a document to train on."""
    keys: Any = Vocabulary.learn(data.documents, Tokenizer(), Limits(1), with_copies=True)[1].copies
    classes = []
    if has_classes and len(classes_in(data.labels)) > 1:
        codec, signs = LabelCodec.learn(data.labels)
        classes.append(codec.members(signs))
    held_out = hold_out(keys, 0, round(SHARE * len(keys)), classes).held_out
    if held_out.all() or not held_out.any():
        raise ValueError("there are too few documents to hold any out; give --test")
    return data.subset(np.flatnonzero(~held_out)), data.subset(np.flatnonzero(held_out))


def _print_table(entries: list[Entry], measures: list[str]) -> None:
    rows = [["model", "topics", *measures]]
    for entry in entries:
        cells = [(entry.mean(name), _MEASURES[name]) for name in measures]
        rows.append([entry.name, str(entry.n_topics)])
        rows[-1] += [format(value, form) if np.isfinite(value) else "-" for value, form in cells]
    print(tables.aligned(rows, "<>"))
    for entry in entries:
        if entry.stability is not None:
            stable = np.flatnonzero(entry.stability >= STABLE_COSINE)
            print(f"\n{entry.name}: {len(stable)} of {entry.n_topics} topics recur with every seed")
            for topic in stable:
                words = " ".join(entry.words[topic])
                print(f"  topic {topic:<4}{entry.stability[topic]:.2f}  {words}")


def _check_plot(path: Path) -> None:
    if not importlib.util.find_spec("matplotlib"):
        raise ValueError("--plot needs matplotlib; install medjax[plot]")
    if path.suffix.lower() not in (".png", ".svg", ".pdf") or not path.parent.is_dir():
        raise ValueError("--plot must be a .png, .svg or .pdf file in a folder that exists")
    if path.exists():
        raise ValueError(f"{path} exists; choose another --plot, or delete it")


def _plot(entries: list[Entry], measures: list[str], path: Path) -> None:
    n_rows = ceil_div(len(measures), 4)
    figure = Figure((13, 3 * n_rows + 0.5), layout="constrained")
    for place, measure in enumerate(measures, 1):
        axes = figure.add_subplot(n_rows, 4, place, title=measure, xlabel="topics")
        for name in dict.fromkeys(entry.name for entry in entries):
            points = sorted((e.n_topics, e.mean(measure)) for e in entries if e.name == name)
            axes.plot(*zip(*points, strict=True), "o-", label=name)
    figure.legend(handles=axes.lines, loc="outside upper center", ncols=6)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())
