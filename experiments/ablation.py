"""Compare values of any settings; with no --vary, make one run for each seed.

python -m experiments.ablation --flagfile=configs/smoke.cfg --vary=rounds=4,1,8 --seeds=0,1,2
"""

import itertools
from typing import Any

from absl import flags

from experiments import paper
from experiments.studies import figures, runner, tables
from experiments.studies.records import read_study
from experiments.support import command
from medjax.cli import model_flags


def define_flags(values: flags.FlagValues) -> None:
    paper.define_flags(values)  # So that one flagfile serves both; its studies are not run here.
    description = "NAME=A,B,...; A is the baseline. Repeat it for every combination of several."
    flags.DEFINE_multi_string("vary", [], description, values)


def run(values: flags.FlagValues) -> None:
    choices: dict[str, list[Any]] = {}
    for name, _, listed in (item.partition("=") for item in values.vary):
        if name not in (names := ("model", *model_flags.flag_settings())):
            raise ValueError(f"--vary takes one of {', '.join(names)}; got {name!r}")
        choices[name] = [values[name].parser.parse(text) for text in listed.split(",")]
    changes = [dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())]
    arms = {", ".join(f"{k}={x}" for k, x in arm.items()) or "as given": arm for arm in changes}
    plan, name = runner.plan_from(values), "_".join(["ablation", *choices])
    runner.study(name, plan, arms)
    study = read_study(plan.out / f"{name}.json")
    figures.save(plan.out / f"{name}.png", [study], figures.score_against_time)
    print(tables.arms(study))


if __name__ == "__main__":
    command.main(define_flags, run)
