"""Time medjax beside its peers in one run, on Linux, and write JSON and a table.

    python -m experiments.benchmark --corpora=FOLDER --cpp=PROGRAM --suites=20newsgroups

Every measurement is a fresh process. The systems take turns, once for each seed, so that a drift
in the machine's speed falls on them all.
"""

import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from absl import app, flags

from experiments.benchmarks.cases import SUITES, Case
from experiments.benchmarks.systems import Job
from experiments.datasets import corpora
from experiments.studies import runner
from medjax.paths import as_path, write_files
from medjax.report.tables import markdown

_CORPORA = flags.DEFINE_string("corpora", "", "Holds NAME/train.jsonl.gz and NAME/test.jsonl.gz.")
_CPP = flags.DEFINE_string("cpp", None, "The authors' C++ program, built elsewhere.")
_SUITES = flags.DEFINE_list("suites", list(SUITES), "The suites to run.")
_SKIP = flags.DEFINE_list("skip", [], "Leave out the cases whose name holds one of these.")
_SEEDS = flags.DEFINE_list("seeds", ["0", "1", "2"], "Each case runs once for each seed.")
_OUT = flags.DEFINE_string("out", "results/benchmark", "Writes this with .json and .md added.")
flags.register_validator("suites", lambda names: set(names) <= set(SUITES), f"pick {list(SUITES)}")

_TIMES = ("fit", "predict", "cold")
_COLUMNS = {
    "memory": ("peak GB", ".2f"),
    "accuracy": ("accuracy", ".3f"),
    "micro_f1": ("micro-F1", ".3f"),
    "macro_f1": ("macro-F1", ".3f"),
    "perplexity": ("perplexity", ",.0f"),
    "npmi": ("NPMI", ".3f"),
    "diversity": ("diversity", ".2f"),
    "median_document_ms": ("median document ms", ".1f"),
    "longest_document_ms": ("longest document ms", ".1f"),
}


def main(_: list[str]) -> None:
    out = as_path(_OUT.value)
    results: dict[str, list[dict[str, Any]]] = {}
    report = {"environment": runner.environment(), "suites": results}
    for suite in _SUITES.value:
        cases = [case for case in SUITES[suite] if _can_run(case)]
        results[suite] = [case._asdict() | {"runs": []} for case in cases]
        with tempfile.TemporaryDirectory() as scratch:
            for seed in map(int, _SEEDS.value):
                for case, result in zip(cases, results[suite], strict=True):
                    print(f"{case.corpus}: {case.name}, seed {seed}", file=sys.stderr)
                    result["runs"].append({"seed": seed} | _measure(case, seed, Path(scratch)))
                    write_files({Path(f"{out}.json"): json.dumps(report, indent=1).encode()})
    text = "\n".join(f"## {suite}\n\n{table(cases)}\n" for suite, cases in results.items())
    write_files({Path(f"{out}.md"): text.encode()})
    print(text)


def table(cases: list[dict[str, Any]]) -> str:
    """Times as median (range) and speed-up over the last C++ case; other figures as means."""
    columns = [name for name in _COLUMNS if any(name in case["runs"][0] for case in cases)]
    header = ["corpus", "case", *(f"{name} s" for name in _TIMES)]
    header += [_COLUMNS[name][0] for name in columns]
    rows, baseline = [header], {}
    for case in cases:
        figures = {name: [run[name] for run in case["runs"]] for name in case["runs"][0]}
        row = [case["corpus"], case["name"]]
        for name in _TIMES:
            median = statistics.median(figures[name])
            cell = f"{median:.3g}"
            if len(figures[name]) > 1:
                cell += f" ({min(figures[name]):.3g}–{max(figures[name]):.3g})"
            if case["system"] == "cpp":
                baseline[name] = median
            elif baseline:
                cell += f" **{baseline[name] / median:.1f}×**"
            row.append(cell)
        for name in columns:
            mean = statistics.mean(figures[name]) if name in figures else None
            row.append("" if mean is None else format(mean, _COLUMNS[name][1]))
        rows.append(row)
    return markdown(rows)


def _can_run(case: Case) -> bool:
    texts = Path(as_path(_CORPORA.value), case.corpus, "train.jsonl.gz")
    obstacles = {
        "--skip names it": any(part in case.name for part in _SKIP.value),
        "--cpp names no program": case.system == "cpp" and not as_path(_CPP.value or "").is_file(),
        "tomotopy is absent": case.system == "slda" and not importlib.util.find_spec("tomotopy"),
        f"{texts} is absent": case.corpus not in corpora.SHAPES and not texts.is_file(),
    }
    reasons = [reason for reason, applies in obstacles.items() if applies]
    if reasons:
        print(f"skipping {case.corpus}: {case.name}, since {reasons[0]}", file=sys.stderr)
    return not reasons


def _measure(case: Case, seed: int, scratch: Path) -> dict[str, float]:
    counts, texts = scratch / case.corpus, Path(as_path(_CORPORA.value), case.corpus)
    if not counts.exists():
        shape = corpora.SHAPES.get(case.corpus)
        (corpora.synthesize(shape) if shape else corpora.count_text(texts)).save(counts)
    cpp = _CPP.value and os.path.abspath(as_path(_CPP.value))
    job = Job(case.system, case.settings, seed, str(counts), cpp, case.cores, time.time())
    environment = {name: x for name, x in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    command = [sys.executable, "-m", "experiments.benchmarks.systems", json.dumps(job._asdict())]
    return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


if __name__ == "__main__":
    app.run(main)
