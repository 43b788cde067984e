"""The paper's six figures. Lines are means over the seeds, and bands one standard deviation."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.studies.records import MEASURES, PHASES, Arm, Study
from medjax.paths import replacing


def score_against_time(axes: Axes, arms: list[Arm]) -> None:
    measure = "macro_f1" if arms[0].headline == "micro_f1" else arms[0].headline
    for arm in arms:
        seconds = arm.series("seconds", where=measure).mean(axis=0)
        _band(axes, seconds, 100 * arm.series(measure), arm.name)
    axes.set(xlabel="training time (s)", ylabel=f"test {MEASURES[measure]} (%)")
    _log_axis(axes)


def phases(axes: Axes, arms: list[Arm]) -> None:
    names, done = [arm.name.replace("_", "\n") for arm in arms], np.zeros(len(arms))
    for phase in PHASES:
        seconds = np.array([arm.series(phase).mean() for arm in arms])
        axes.bar(names, seconds, bottom=done, label=phase)
        done += seconds
    spreads = [sum(arm.series(phase) for phase in PHASES).mean(axis=1).std() for arm in arms]  # type: ignore[union-attr]
    axes.errorbar(names, done, spreads, fmt="none", color="black", capsize=3)
    axes.set(ylabel="time of an iteration (s)")


def rejections(axes: Axes, arms: list[Arm]) -> None:
    arms, scaled = _by_epsilon(axes, arms)
    n_topics = arms[0].settings["n_topics"]
    _band(axes, scaled, 100 * _means(arms, "rejection_rate"), "rejection rate")
    _band(axes, scaled, 100 * _means(arms, "peaks_per_doc") / n_topics, "density of λ above ε")
    axes.set(ylabel="%", ylim=(0, 100))


def sampling_time(axes: Axes, arms: list[Arm]) -> None:
    arms, scaled = _by_epsilon(axes, arms)
    _band(axes, scaled, _means(arms, "sampler"), "rejection sampler")
    axes.set(ylabel="sampling time of an iteration (s)", ylim=(0, None))


def time_against_topics(axes: Axes, arms: list[Arm]) -> None:
    for variant in dict.fromkeys(arm.settings["variant"] for arm in arms):
        line = [arm for arm in arms if arm.settings["variant"] == variant]
        seconds = np.column_stack([arm.final("seconds") for arm in line])
        _band(axes, [arm.settings["n_topics"] for arm in line], seconds, variant)
    axes.set(xlabel="K", ylabel="training time (s)", ylim=(0, None))


# Each figure's file, the study that it shows, and how to draw one corpus.
FIGURES: dict[str, tuple[str, Callable[[Axes, list[Arm]], None]]] = {
    "1_variants": ("variants", score_against_time),
    "2_phases": ("variants", phases),
    "3_svm_passes": ("svm_passes", score_against_time),
    "4_rejections": ("epsilon", rejections),
    "5_sampling_time": ("epsilon", sampling_time),
    "6_topics": ("topics", time_against_topics),
}


def save(path: Path, studies: list[Study], draw: Callable[[Axes, list[Arm]], None]) -> None:
    """A panel for each study."""
    figure = Figure(figsize=(4.2 * len(studies), 3.6), layout="constrained")
    panels = figure.subplots(1, len(studies), squeeze=False)[0]
    for axes, study in zip(panels, studies, strict=True):
        draw(axes, study.arms)
        axes.set_title(study.title)
        axes.spines[["top", "right"]].set_visible(False)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside lower center", ncols=3 * len(studies), frameon=False
    )
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=100)


def _band(axes: Axes, x: Any, values: np.ndarray, label: str) -> None:
    """`values` is [seeds, points]."""
    mean, spread = values.mean(axis=0), values.std(axis=0)
    (line,) = axes.plot(x, mean, marker=".", label=label)
    axes.fill_between(x, mean - spread, mean + spread, color=line.get_color(), alpha=0.2, lw=0)


def _means(arms: list[Arm], field: str) -> np.ndarray:
    return np.column_stack([arm.series(field).mean(axis=1) for arm in arms])


def _by_epsilon(axes: Axes, arms: list[Arm]) -> tuple[list[Arm], list[float]]:
    axes.set(xlabel="ε × K")
    axes.axvspan(1, 2, color="0.92", zorder=0)
    _log_axis(axes)
    arms = sorted(arms, key=lambda arm: arm.settings["epsilon"])
    return arms, [arm.settings["epsilon"] * arm.settings["n_topics"] for arm in arms]


def _log_axis(axes: Axes) -> None:
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
