"""Read what the runner wrote, and compare arms."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from medjax.metrics.classification import Comparison, resampled_scores
from medjax.metrics.regression import Errors

PHASES = ("sampler", "classifier", "preprocessing")
MEASURES = {  # An arm's headline is the first of these that it has.
    "accuracy": "accuracy",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "r2": "R²",
    "npmi": "NPMI",
    "diversity": "diversity",
}


class Arm(NamedTuple):
    name: str
    folders: list[Path]  # one for each seed
    records: list[dict[str, Any]]
    traces: list[list[dict[str, float]]]

    @property
    def settings(self) -> dict[str, Any]:
        return self.records[0]["settings"]

    @property
    def headline(self) -> str:
        return next(name for name in MEASURES if name in self.traces[0][-1])

    def series(self, field: str, where: str | None = None) -> np.ndarray:
        """[seeds, iterations], of the iterations that have the field `where`."""
        return np.array([[r[field] for r in rows if (where or field) in r] for rows in self.traces])

    def final(self, field: str) -> np.ndarray:
        return self.series(field)[:, -1]

    def tallies(self) -> list[np.ndarray]:
        found: list[Any] = []
        for folder in self.folders:
            with np.load(folder / "predictions.npz") as saved:
                parts = saved["truth"], saved["predicted"], np.empty(0)
            found.append(Errors(*parts) if self.headline == "r2" else Comparison(*parts, [], True))
        return [comparison.tallies() for comparison in found]


class Study(NamedTuple):
    title: str
    arms: list[Arm]


def read_study(path: Path) -> Study:
    listing = json.loads(path.read_text(encoding="utf-8"))
    arms = []
    for name, runs in listing["arms"].items():
        folders = [path.parent / "runs" / run for run in runs]
        records = [json.loads((folder / "run.json").read_bytes()) for folder in folders]
        lines = [(folder / "trace.jsonl").read_bytes().splitlines() for folder in folders]
        arms.append(Arm(name, folders, records, [list(map(json.loads, run)) for run in lines]))
    return Study(listing["title"], arms)


def paired_difference(arm: Arm, baseline: Arm) -> tuple[float, float, float]:
    """The gain in the headline score, and its 95% interval.

    The bootstrap draws test documents and seeds, the same ones for both arms.
    """
    pairs = zip(arm.tallies(), baseline.tallies(), strict=True)
    gains = np.array([resampled_scores(ours) - resampled_scores(theirs) for ours, theirs in pairs])
    seeds = np.random.default_rng(1).integers(len(gains), size=tuple(gains.shape))
    low, high = np.quantile(np.take_along_axis(gains, seeds, axis=0).mean(axis=0), [0.025, 0.975])
    return float(np.mean(arm.final(arm.headline) - baseline.final(arm.headline))), low, high
