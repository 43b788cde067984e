"""Markdown tables of studies."""

import numpy as np

from experiments.studies.records import MEASURES, PHASES, Study, paired_difference
from medjax.report.tables import markdown

_SPARSITY = {
    "topics_per_doc": "K_d",
    "peaks_per_doc": "K_λ",
    "support_vectors_per_doc": "L_SV",
}


def arms(study: Study) -> str:
    """Each arm against the first. Scores are means ± standard deviations over the seeds."""
    baseline = study.arms[0]
    measures = [name for name in MEASURES if all(name in arm.traces[0][-1] for arm in study.arms)]
    header = [study.title, *(MEASURES[name] for name in measures), "paired gain (95%)"]
    header += ["training s", "speed-up", *(f"{phase} s" for phase in PHASES), "rejected"]
    rows = [[*header, "compiling s", "scoring s"]]
    for arm in study.arms:
        gain = ""
        if arm is not baseline and arm.headline == baseline.headline != "npmi":
            difference = np.multiply(100, paired_difference(arm, baseline))
            gain = "{:+.1f} ({:+.1f} to {:+.1f})".format(*difference)
        seconds = np.median(arm.final("seconds"))
        rows.append(
            [
                arm.name,
                *(_spread(100 * arm.final(name)) for name in measures),
                gain,
                f"{seconds:.2f}",
                f"{np.median(baseline.final('seconds')) / seconds:.2f}×",
                *(f"{np.median(arm.series(phase).sum(axis=1)):.2f}" for phase in PHASES),
                f"{arm.series('rejection_rate').mean():.1%}",
                f"{max(record['compile_seconds'] for record in arm.records):.1f}",
                f"{np.median(arm.series('evaluation_seconds').sum(axis=1)):.2f}",
            ]
        )
    return markdown(rows)


def sparsity(studies: list[Study]) -> str:
    """The paper's table, from the studies of the variants: means over the iterations."""
    rows = [["corpus", "K", "c", "ℓ", *_SPARSITY.values(), "baseline passes", "speed-up"]]
    for title, (baseline, *_, full) in studies:
        speed_up = np.median(baseline.final("seconds")) / np.median(full.final("seconds"))
        rows.append(
            [
                title,
                *(f"{full.settings[name]:g}" for name in ("n_topics", "c", "margin")),
                *(f"{full.series(field).mean():.1f}" for field in _SPARSITY),
                f"{baseline.series('svm_passes').mean():.0f}",
                f"{speed_up:.1f}×",
            ]
        )
    return markdown(rows)


def best_of_grid(study: Study) -> str:
    """By the paper's measure: accuracy, or macro-F1 for several labels."""
    measure = "accuracy" if study.arms[0].headline == "accuracy" else "macro_f1"
    best = max(study.arms, key=lambda arm: arm.final(measure).mean())
    score = best.final(measure).mean()
    return f"Best on validation: {best.name}, with {MEASURES[measure]} {100 * score:.1f}."


def _spread(values: np.ndarray) -> str:
    return f"{values.mean():.1f}" + (f" ± {values.std(ddof=1):.1f}" if len(values) > 1 else "")
