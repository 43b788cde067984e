"""Learn topics from text, with a classifier if it is labelled, and save them."""

from __future__ import annotations

import logging
import shlex
import tempfile
from pathlib import Path
from typing import Any

from absl import flags

from medjax.cli import data_flags, model_flags, processes
from medjax.cli.evaluation import print_evaluation
from medjax.data import label_summary
from medjax.data.dataset import Dataset
from medjax.data.decoding import read_lines
from medjax.estimators import held_out
from medjax.estimators.classifier import Classifier
from medjax.estimators.linear import LinearModel
from medjax.report.summary import describe_held_out
from medjax.storage import archive
from medjax.storage.checkpoint import Checkpoint
from medjax.team import Team
from medjax.training.placement import choose_devices

_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    data_flags.define(values)
    flags.DEFINE_string("out", None, "Required. The folder to save to.", values, required=True)
    flags.DEFINE_bool("overwrite", False, "Replace a model or unfinished run in --out.", values)
    flags.DEFINE_bool("resume", False, "Go on with the unfinished run in --out.", values)
    flags.DEFINE_float(
        "checkpoint_seconds", 10, "The least time between checkpoints.", 0, None, values
    )
    flags.DEFINE_string("test", None, "A file to score after training.", values)
    flags.DEFINE_string("test_labels_file", None, "As --labels_file, for --test.", values)
    description = "Without --test, first score a model on held-out rows; --noholdout skips that."
    flags.DEFINE_bool("holdout", True, description, values)
    flags.DEFINE_string("stop_words", None, "A file of words to drop, one a line, or none.", values)
    flags.DEFINE_integer("seed", 0, "Fixes the result.", 0, 2**32 - 1, values)
    model_flags.define(values)
    processes.define(values)


def run(values: flags.FlagValues) -> None:
    model = _make_model(values)
    checkpoint = Checkpoint(values.out, values.resume, values.checkpoint_seconds)
    processes.start(values)
    team = choose_devices(values.n_devices)[0]
    if team.rank == 0:
        _check_destination(values, checkpoint)
    data, test = _read(values, model, team)
    if values.resume and not checkpoint.path.exists():
        _log.info("%s holds no checkpoint, so training starts from the beginning", values.out)
    prepared = model.prepare(data.documents, data.labels, checkpoint if values.resume else None)
    if prepared.tuning:
        _print_tuning(prepared.tuning)

    score = None
    if values.holdout and not test and team.size == 1 and isinstance(model, LinearModel):
        _log.info("scoring a first model on held-out rows")
        score = held_out.score(model, prepared, data.labels)
        print(describe_held_out(score), flush=True)
    del data
    if not values.resume and team.rank == 0:
        checkpoint.remove()
    model.fit_prepared(prepared, checkpoint).set_params(verbose=False)
    if team.rank:
        return
    if score:
        model.held_out_ = score
    model.save(values.out)
    checkpoint.remove()
    _log.info("saved; next: medjax topics --model_dir=%s", shlex.quote(values.out))
    if test:
        print_evaluation(model, test)


def _make_model(values: flags.FlagValues) -> Any:
    given = model_flags.given(values)
    if values.stop_words:
        given["stop_words"] = [] if values.stop_words == "none" else read_lines(values.stop_words)
    return model_flags.make_model(**given, random_state=values.seed, verbose=True)


def _read(values: flags.FlagValues, model: Any, team: Team) -> tuple[Dataset, Dataset | None]:
    options: dict[str, Any] = {} if isinstance(model, Classifier) else {"label_separator": "none"}
    data = data_flags.read(values, need_labels=isinstance(model, LinearModel), team=team, **options)
    if isinstance(model, Classifier):
        options["classes"] = label_summary.count_labels(data.labels)
        _log.info("\n".join(label_summary.describe(data.labels, options["classes"])))
    if not values.test or team.rank:
        return data, None
    return data, data_flags.read(
        values, values.test, labels_file=values.test_labels_file, **options
    )


def _print_tuning(table: list[dict[str, Any]]) -> None:
    names = [name for name in table[0] if name != "chosen"]
    print(*(f"{name:>10}" for name in names), " on the validation rows")
    for row in table:
        print(*(f"{row[name]:>10.4g}" for name in names), " chosen" * row["chosen"], flush=True)


def _check_destination(values: flags.FlagValues, checkpoint: Checkpoint) -> None:
    """Find out now, and not after training, that the model cannot be saved."""
    out, folder = values.out, Path(values.out).absolute()
    for path in (folder / archive.MODEL, checkpoint.path):
        archive.check_replaceable(path)
    unfinished = checkpoint.path.exists()
    if unfinished and not (values.resume or values.overwrite):
        raise ValueError(f"{out} holds an unfinished run; add --resume, or --overwrite")
    if (folder / archive.MODEL).exists() and not (values.overwrite or unfinished):
        raise ValueError(f"{out} already holds a model; choose another --out, or add --overwrite")
    try:
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise ValueError(
            f"cannot write to {out} ({error.strerror}); choose another --out"
        ) from None
