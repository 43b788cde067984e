"""Learn topics from text, with a classifier if it is labelled, and save them."""

import contextlib
import itertools
import logging
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from absl import flags

from medjax.arrays.processes import ProcessGroup
from medjax.cli import data_flags, destination, model_flags, processes
from medjax.cli.arguments import define_path
from medjax.cli.evaluation import print_evaluation
from medjax.data.dataset import Dataset, ReadOptions
from medjax.data.labels import summary as label_summary
from medjax.estimators import folds, held_out, load
from medjax.estimators.base import TopicModel
from medjax.estimators.preparation import plain_params
from medjax.report import tables
from medjax.report.headline import describe_held_out
from medjax.storage.checkpoint import Checkpoint

_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    data_flags.define(values)
    define_path(values, "out", "The folder to save to.", required=True)
    flags.DEFINE_bool("overwrite", False, "Replace a model or unfinished run in --out.", values)
    flags.DEFINE_bool("resume", False, "Go on with the unfinished run in --out.", values)
    flags.DEFINE_float(
        "checkpoint_seconds", 10, "The least time between checkpoints.", 0, None, values
    )
    description = "A saved model to go on from, whose topics keep their numbers and names."
    define_path(values, "start", description)
    define_path(values, "test", "A file to score after training.", several=True)
    define_path(values, "test_labels_file", "As --labels_file, for --test.")
    description = "Without --test, also score a model on held-out rows; --noholdout skips that."
    flags.DEFINE_bool("holdout", True, description, values)
    model_flags.define_stop_words(values)
    model_flags.define_covariates(values)
    flags.DEFINE_integer("seed", 0, "Fixes the result.", 0, 2**32 - 1, values)
    model_flags.define(values)
    processes.define(values)


def run(values: flags.FlagValues) -> None:
    old = load(values.start) if values.start else None
    model = _make_model(values, old)
    checkpoint = Checkpoint(values.out, values.resume, values.checkpoint_seconds)
    if values.coordinator and "n_devices" not in model.declared_settings:
        raise ValueError(f"{model.name} trains on one device; drop --coordinator")
    model_flags.check_covariates(values, [model])
    processes.start(values)
    group = model.family.processes(model)
    claim = destination.claimed(Path(values.out), values.resume, values.overwrite)
    with claim if group.rank == 0 else contextlib.nullcontext():
        _train(values, model, old, checkpoint, group)


def _train(
    values: flags.FlagValues,
    model: TopicModel,
    old: TopicModel | None,
    checkpoint: Checkpoint,
    group: ProcessGroup,
) -> None:
    if values.resume and not checkpoint.path.exists():
        _log.info("%s holds no checkpoint, so training starts from the beginning", values.out)
    parts = partial(data_flags.read_stream, values)
    streamed = itertools.islice(parts(), 2) if hasattr(model, "fit_stream") and not old else ()
    if len(layouts := [part.layout for part in streamed]) > 1:
        test = _read_test(
            values, data_flags.options(values, split_labels=False), trained=layouts[0]
        )
        _log.info("%s: read a part at a time", ", ".join(values.data))
        model.fit_stream(lambda: (part.documents for part in parts()), _cleared(checkpoint, group))
        model.provenance_.layout = layouts[0]
    else:
        test = _fit(values, model, old, checkpoint, group)
    if group.rank == 0:
        model.set_params(verbose=False).save(values.out)
        checkpoint.remove()
        if size := model.fitted_.summary(1).size:
            print(size)
        _log.info("saved; next: medjax topics --model_dir=%s", shlex.quote(values.out))
        if test:
            print_evaluation(model, test)


def _fit(
    values: flags.FlagValues,
    model: TopicModel,
    old: TopicModel | None,
    checkpoint: Checkpoint,
    group: ProcessGroup,
) -> Dataset | None:
    """Also return the test set, which is read first so that a bad one is refused early."""
    options = data_flags.options(values, split_labels=model.head.has_classes)
    numeric, classes = model.head.has_numbers, None
    data = data_flags.read(
        values.data,
        options._replace(covariate_columns=values.covariate_columns),
        group,
        need_labels=model.head.has_labels,
        numeric=numeric,
        classes=old.head_.class_names if old and old.head.has_classes else None,
        trained=old.layout_ if old else None,
    )
    if model.head.has_classes:
        classes = label_summary.count_labels(data.labels)
        _log.info("\n".join(label_summary.describe(data.labels, classes)))
    layout, test = data.layout, None
    if group.rank == 0:
        test = _read_test(values, options, classes=classes, trained=layout, numeric=numeric)
    prepared = model.prepare(
        data.documents,
        data.labels,
        checkpoint if values.resume else None,
        data.covariates or None,
        old,
    )
    if prepared.tuning:
        _print_tuning(prepared.tuning)

    labels, score, checkpoint = data.labels, None, _cleared(checkpoint, group)
    del data
    if values.holdout and not test and group.size == 1 and model.head.has_labels:
        _log.info("also training a model to score on held-out rows")
        with folds.running(model, prepared, with_words=True) as prepared:
            model.fit_prepared(prepared, checkpoint)
            score = held_out.score(model, prepared, labels)
        print(describe_held_out(score), flush=True)
    else:
        model.fit_prepared(prepared, checkpoint)
    model.provenance_.layout, model.provenance_.held_out = layout, score
    return test


def _cleared(checkpoint: Checkpoint, group: ProcessGroup) -> Checkpoint:
    if not checkpoint.resume and group.rank == 0:
        checkpoint.remove()
    group.gather(0)  # The others must not find the old one.
    return checkpoint


def _make_model(values: flags.FlagValues, old: TopicModel | None) -> TopicModel:
    """It has the settings that were given to `old`, but for K, unless the flags change them."""
    given = model_flags.given(values) | model_flags.given_stop_words(values)
    if old and not values["model"].present:
        given["model"] = old.name
    if old and given["model"] == old.name:
        given = plain_params(old) | {"n_topics": None, "n_devices": None} | given
        given = {name: value for name, value in given.items() if value is not None}
    given.update(random_state=values.seed, verbose=True)
    return model_flags.make_model(**given)


def _read_test(values: flags.FlagValues, options: ReadOptions, **purpose: Any) -> Dataset | None:
    options = options._replace(labels_file=values.test_labels_file)
    return data_flags.read(values.test, options, **purpose) if values.test else None


def _print_tuning(table: list[dict[str, Any]]) -> None:
    names = [name for name in table[0] if name != "chosen"]
    rows = [[*(f"{row[name]:.4g}" for name in names), "chosen" * row["chosen"]] for row in table]
    header = [*names, "on the validation rows"]
    print(tables.aligned([header, *rows], ">" * len(names) + "<"), flush=True)
