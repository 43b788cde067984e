"""Every table and figure of Chen and Zhu's paper, for one corpus.

python -m experiments.paper --flagfile=configs/20newsgroups.cfg --seeds=0,1,2
"""

import itertools
from typing import Any

from absl import flags

from experiments.redraw import redraw
from experiments.studies import runner
from experiments.support import command
from medjax.models.medlda import VARIANTS

_STUDIES = ("variants", "svm_passes", "epsilon", "topics", "grid", "beyond")


def define_flags(values: flags.FlagValues) -> None:
    runner.define_flags(values)
    values.set_default("evaluate_at", "2,4,7,10,14")
    values.set_default("n_topics", 200)
    flags.DEFINE_list("studies", list(_STUDIES), "The studies to run.", values)
    flags.DEFINE_list("sweep_epsilon", "2,0.5,1,4,16", "The values of ε K to compare.", values)
    flags.DEFINE_list("sweep_topics", "100,200,400,800", "The values of K to time.", values)
    flags.DEFINE_list("grid_topics", "100,200,400", "The grid's values of K.", values)
    flags.DEFINE_list("grid_c", "1,3,16", "The grid's values of c.", values)
    flags.DEFINE_list("grid_margin", "0.5,2,10", "The grid's values of ℓ.", values)
    flags.DEFINE_integer("grid_seeds", 1, "How many of the seeds the grid uses.", 1, None, values)


def run(values: flags.FlagValues) -> None:
    if unknown := set(values.studies) - set(_STUDIES):
        raise ValueError(f"unknown studies {sorted(unknown)}; choose from {', '.join(_STUDIES)}")
    plan, arms = runner.plan_from(values), _arms(values)
    source, seeds = plan.source._replace(validation=True), plan.seeds[: values.grid_seeds]
    grid = plan._replace(source=source, seeds=seeds)
    for name in values.studies:
        chosen = grid if name == "grid" else plan
        runner.study(name, chosen, arms[name], curves=name in ("variants", "svm_passes"))
    print(redraw([plan.out], plan.out))


def _arms(values: flags.FlagValues) -> dict[str, dict[str, dict[str, Any]]]:
    grid = itertools.product(values.grid_topics, values.grid_c, values.grid_margin)
    return {
        "variants": {name: {"variant": name} for name in VARIANTS},
        "svm_passes": {f"i_svm = {n or 'converged'}": {"svm_passes": n} for n in (0, 1, 2, 3, 4)},
        "epsilon": {
            f"ε = {scaled}/K": {"epsilon": float(scaled) / values.n_topics}
            for scaled in values.sweep_epsilon
        },
        "topics": {
            f"{variant}, K = {n_topics}": {"variant": variant, "n_topics": int(n_topics)}
            for n_topics in values.sweep_topics
            for variant in ("monte_carlo", "full")
        },
        "grid": {
            f"K = {k}, c = {c}, ℓ = {margin}": {
                "n_topics": int(k),
                "c": float(c),
                "margin": float(margin),
            }
            for k, c, margin in grid
        },
        "beyond": {"full": {}, "doc_epsilon": {"doc_epsilon": True}, "shrink": {"shrink": True}},
    }


if __name__ == "__main__":
    command.main(define_flags, run)
