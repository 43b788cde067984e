"""Run an experiment script: parse its flags, and turn a mistake into one line."""

import sys
from collections.abc import Callable

from absl import flags

from medjax.cli import model_flags
from medjax.cli.arguments import parse

type Step = Callable[[flags.FlagValues], None]


def main(define_flags: Step, run: Step, arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    values = flags.FlagValues()
    try:
        model_flags.load_plugins(values, arguments)
        define_flags(values)
        if "--help" in arguments:
            print(values.get_help())
            return
        parse(values, arguments)
        run(values)
    except (flags.Error, OSError, ValueError) as error:
        sys.exit(f"error: {error}")
