"""Measure every table of docs/performance.md in one run, on Linux, and write them into the page.

python -m experiments.performance --corpora=FOLDER --cpp=PROGRAM
"""

import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from absl import flags

from experiments.support import command
from medjax.cli.arguments import define_path
from medjax.paths import write_files
from medjax.report.tables import markdown

# Above each table, the page names the script that prints it and that script's own flags.
_TABLE = re.compile(r"(<!-- experiments\.(\w+)(.*) -->\n\n)(?:\|.*\n)+")


def define_flags(values: flags.FlagValues) -> None:
    define_path(values, "corpora", "Holds a folder for each corpus.", required=True)
    define_path(values, "cpp", "The authors' C++ program, built elsewhere.", required=True)
    flags.DEFINE_string("page", "docs/performance.md", "The page to rewrite.", values)


def run(values: flags.FlagValues) -> None:
    def measure(place: re.Match[str]) -> str:
        script, own_flags = place[2], shlex.split(place[3])
        print(script, *own_flags, file=sys.stderr, flush=True)
        table = _machine() if script == "performance" else _table(values, script, own_flags)
        print(table, flush=True)
        return f"{place[1]}{table}\n"

    page = Path(values.page)
    write_files({page: _TABLE.sub(measure, page.read_text("utf-8")).encode()})


def _table(values: flags.FlagValues, script: str, own_flags: list[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        given = [f"--corpora={values.corpora}"]
        if script == "benchmark":
            given += [f"--cpp={values.cpp}", f"--out={scratch}/figures"]
        arguments = [sys.executable, "-m", f"experiments.{script}", *given, *own_flags]
        lines = subprocess.check_output(arguments, encoding="utf-8").splitlines()
    return "\n".join(line for line in lines if line.startswith("|"))


def _machine() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    facts = {
        "Processor": name[1] if name else platform.machine(),
        "Cores": str(os.process_cpu_count()),
        "Python": platform.python_version(),
        **{library: version(library) for library in ("jax", "scikit-learn", "tomotopy", "topica")},
    }
    return markdown([list(facts), list(facts.values())])


if __name__ == "__main__":
    command.main(define_flags, run)
