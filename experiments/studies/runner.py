"""The one runner: train under some settings, time each phase, and keep a record of it all.

A *study* compares some *arms*, and an arm has a *run* for each seed. A run's folder is named by a
hash of its study and of all that decides its result, and appears only when whole. So a study that
was interrupted picks up where it stopped. Studies share no runs, since the machine's speed drifts.
"""

import hashlib
import importlib.metadata
import json
import os
import platform
import shutil
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from absl import flags

import medjax
from experiments.datasets import sources
from experiments.datasets.corpora import Split
from experiments.studies.phases import TimedPhases
from medjax.arrays.digests import digest
from medjax.cli import model_flags
from medjax.cli.arguments import define_path
from medjax.estimators import MODELS
from medjax.estimators.base import TopicModel
from medjax.estimators.regularized import heat, sampled_iterations
from medjax.estimators.training_set import TrainingSet
from medjax.models import lda
from medjax.paths import write_files
from medjax.training import loop
from medjax.training.samples import Samples

_PACKAGES = ("jax", "jaxlib", "numpy", "scipy", "scikit-learn")


class Plan(NamedTuple):
    """What the flags ask of every run, before an arm changes it."""

    source: sources.Source
    settings: dict[str, Any]
    seeds: list[int]
    evaluate_at: list[int]  # iterations, besides the last
    out: Path
    title: str
    plugins: list[str]


def define_flags(values: flags.FlagValues) -> None:
    sources.define(values)
    model_flags.define(values)
    values.set_default("preset", "paper")
    flags.DEFINE_list("seeds", ["0"], "Each arm runs once for each seed.", values)
    flags.DEFINE_list("evaluate_at", [], "Iterations to score, besides the last.", values)
    define_path(values, "out", "The folder for runs, tables and figures.", default="results")
    flags.DEFINE_string("title", None, "The corpus's name in tables and figures.", values)


def plan_from(values: flags.FlagValues) -> Plan:
    seeds, evaluate_at = (list(map(int, each)) for each in (values.seeds, values.evaluate_at))
    title = values.title or Path(values.data).name
    settings = model_flags.given(values)
    source, out = sources.given(values), Path(values.out)
    return Plan(source, settings, seeds, evaluate_at, out, title, values.plugin or [])


def study(name: str, plan: Plan, arms: dict[str, dict[str, Any]], curves: bool = True) -> None:
    """Run each arm, and list the runs in `out/NAME.json`. The first arm is the baseline.

    Arms take turns, so that a drift in the machine's speed falls on them all. Without `curves`,
    only the last iteration is scored.
    """
    plan = plan if curves else plan._replace(evaluate_at=[])
    runs: dict[str, list[str]] = {arm: [] for arm in arms}
    for seed in plan.seeds:
        for arm, changes in arms.items():
            print(f"{plan.title}, {name}: {arm}, seed {seed}", file=sys.stderr)
            runs[arm].append(run(name, plan._replace(settings=plan.settings | changes), seed))
    listing = {"title": plan.title, "arms": runs}
    write_files({plan.out / f"{name}.json": json.dumps(listing, indent=1).encode()})


def run(study_name: str, plan: Plan, seed: int) -> str:
    """Return the name of the run's folder under `out/runs`."""
    split, data_hash = _load(plan.source)
    if (
        plan.settings["model"] in MODELS
        and "preset" not in MODELS[plan.settings["model"]].declared_settings
    ):
        raise ValueError("the runner times LDA under a regulariser; use medjax compare for others")
    model = model_flags.make_model(**plan.settings, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        data = model.prepare(split.x_train, split.y_train, covariates=split.covariates)
        record = {"model": model.name, "settings": data.settings._asdict(), "data_hash": data_hash}
        record |= environment()
        code = [Path(path).read_bytes() for path in plan.plugins]
        identity = repr((study_name, record, plan.evaluate_at, code))
        name = hashlib.sha256(identity.encode()).hexdigest()[:16]
        folder = plan.out / "runs" / name
        if not folder.exists():
            draft = folder.with_suffix(".partial")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            (draft / "flags.cfg").write_text(_flagfile(plan, model, data), encoding="utf-8")
            record |= _train(model, data, split, plan.evaluate_at, draft)
            (draft / "run.json").write_text(json.dumps(record, indent=1), encoding="utf-8")
            draft.rename(folder)
    return name


@cache
def environment() -> dict[str, Any]:
    code = sorted(Path(medjax.__file__).parent.rglob("*.py"))
    return {
        "versions": {
            "python": platform.python_version(),
            "medjax": medjax.__version__,
            **{name: importlib.metadata.version(name) for name in _PACKAGES},
        },
        "code_hash": digest(np.frombuffer(file.read_bytes(), np.uint8) for file in code),
        "device": jax.devices()[0].device_kind,
        "machine": platform.machine(),
        "cores": os.cpu_count(),
    }


@lru_cache(maxsize=2)
def _load(source: sources.Source) -> tuple[Split, str]:
    split = sources.load(source)
    parts = [a for x in (split.x_train, split.x_test) for a in (x.indptr, x.indices, x.data)]
    parts = [part.astype(np.float64) for part in (*parts, split.y_train, split.y_test)]
    return split, digest([*parts, *(split.covariates or {}).values()])


def _flagfile(plan: Plan, model: TopicModel, data: TrainingSet) -> str:
    """The settings as resolved, so that it does not depend on any default."""
    scalars = [name for name, spec in model.declared_settings.items() if spec.kind is not list]
    resolved = {name: x for name, x in data.settings._asdict().items() if name in scalars}
    given = plan.source._asdict() | plan.settings | resolved | {"tune": None}
    given |= {"seeds": data.settings.seed, "evaluate_at": ",".join(map(str, plan.evaluate_at))}
    lines = [f"--{name}={value}\n" for name, value in given.items() if value is not None]
    return "".join([*(f"--plugin={path}\n" for path in plan.plugins), *lines])


def _train(
    model: TopicModel, data: TrainingSet, split: Split, evaluate_at: list[int], folder: Path
) -> dict[str, Any]:
    """`fit`'s own chain, with its phases timed apart and some iterations scored."""
    s, ((corpus, regularizer, hyper), config) = data.settings, model.core_arguments(data)
    timed, samples = TimedPhases(), Samples(sampled_iterations(s))

    def inputs_at(iteration: int) -> loop.Inputs:
        return corpus, regularizer, hyper._replace(heat=heat(s, iteration))

    def after_step(state: lda.State, history: loop.History) -> None:
        row = {"iteration": len(history)} | history[-1]
        if len(history) in (*evaluate_at, s.n_iter):
            adopt = partial(model.copy_with().adopt, data, corpus, state, [], samples)
            row |= _evaluate(adopt, split, folder, len(history) == s.n_iter)
        samples.collect(state, history)
        print(json.dumps(row), file=trace, flush=True)

    program = loop.Program(
        timed.init, timed.step, inputs_at, config, jit=False, after_step=after_step
    )
    with (folder / "trace.jsonl").open("w", encoding="utf-8") as trace:
        loop.train(program, s.seed, s.n_iter)
    return {"compile_seconds": timed.compiling}


def _evaluate(adopt: Callable, split: Split, folder: Path, is_last: bool) -> dict[str, float]:
    """The topics are scored at the end, or whenever there is nothing else to score."""
    start, model, scores = time.perf_counter(), adopt(), {}
    if model.head.has_labels:
        comparison = model.compare(split.x_test, split.y_test)
        arrays: dict[str, Any] = {"truth": comparison.truth, "predicted": comparison.predicted}
        np.savez_compressed(folder / "predictions.npz", **arrays)
        scores = comparison.scores()
    seconds = time.perf_counter() - start
    if is_last or not scores:
        scores |= model.evaluate(split.x_test)
    return scores | {"evaluation_seconds": seconds}
