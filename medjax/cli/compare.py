"""Train several models, or numbers of topics, on one file, and compare them."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
lazy from matplotlib.figure import Figure

from medjax.arrays.indexing import ceil_div
from medjax.catalog.lda import LDA
from medjax.cli import data_flags, model_flags, outputs
from medjax.cli.arguments import define_path, whole_numbers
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
from medjax.estimators.comparison import STABLE_COSINE, Entry, compare, suggest
from medjax.estimators.declaration import trainable
from medjax.estimators.inputs import Covariates
from medjax.report import tables

_MEASURES = {
    **dict.fromkeys(("perplexity", "perplexity_bound"), ",.0f"),
    **dict.fromkeys(("npmi", "c_v", "wesim", "exclusivity", "diversity"), ".3f"),
    "stability": ".2f",
    **dict.fromkeys(("nmi", "purity"), ".3f"),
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
    sizes = whole_numbers("n_topics", values.n_topics)
    seeds = whole_numbers("seeds", values.seeds or [""])
    models = _models(values, sizes)
    model_flags.check_covariates(values, models)
    if values.plot:
        outputs.check_plot(Path(values.plot), "--plot")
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
    for name, own in _by_model(entries).items():
        if len(own) > 1:
            print("\nFor {}, try {} topics. {}".format(name, *suggest(own)))
    if values.plot:
        _plot(entries, measures, Path(values.plot))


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


def _by_model(entries: list[Entry]) -> dict[str, list[Entry]]:
    found = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.n_topics):
        found[entry.name].append(entry)
    return found


def _print_table(entries: list[Entry], measures: list[str]) -> None:
    def table(statistic: Callable[[Entry, str], float]) -> str:
        rows = [["model", "topics", *measures]]
        for entry in entries:
            cells = [(statistic(entry, name), _MEASURES[name]) for name in measures]
            rows.append([entry.name, str(entry.n_topics)])
            rows[-1] += [format(x, form) if np.isfinite(x) else "-" for x, form in cells]
        return tables.aligned(rows, "<>")

    print(table(Entry.mean))
    if len(entries[0].scores) > 1:
        print("\nStandard deviations over the seeds:", table(Entry.spread), sep="\n")
    for entry in entries:
        if entry.stability is not None:
            stable = np.flatnonzero(entry.stability >= STABLE_COSINE)
            print(f"\n{entry.name}: {len(stable)} of {entry.n_topics} topics recur with every seed")
            for topic in stable:
                words = " ".join(entry.words[topic])
                print(f"  topic {topic:<4}{entry.stability[topic]:.2f}  {words}")


def _plot(entries: list[Entry], measures: list[str], path: Path) -> None:
    n_rows = ceil_div(len(measures) + 1, 4)
    figure = Figure((13, 3 * n_rows + 0.5), layout="constrained")
    frontier = figure.add_subplot(n_rows, 4, 1, xlabel="npmi", ylabel="exclusivity")
    panels = [
        figure.add_subplot(n_rows, 4, place, title=measure, xlabel="topics")
        for place, measure in enumerate(measures, 2)
    ]
    for name, own in _by_model(entries).items():
        sizes = [entry.n_topics for entry in own]
        points = [(entry.mean("npmi"), entry.mean("exclusivity")) for entry in own]
        frontier.plot(*zip(*points, strict=True), "o-", label=name)
        for size, point in zip(sizes, points, strict=True):
            frontier.annotate(str(size), point, (4, 4), textcoords="offset points")
        for axes, measure in zip(panels, measures, strict=True):
            means, spreads = np.array([(e.mean(measure), e.spread(measure)) for e in own]).T
            axes.errorbar(sizes, means, np.nan_to_num(spreads), fmt="o-")
    figure.legend(handles=frontier.lines, loc="outside upper center", ncols=6)
    outputs.write_plot(path, figure)
