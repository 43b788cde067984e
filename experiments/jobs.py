"""Time whole processes, from a raw file to a saved model or a result, and print a table.

python -m experiments.jobs --corpora=FOLDER --study=train
"""

import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from itertools import batched
from pathlib import Path

import psutil
from absl import flags

import medjax
from experiments.support import command
from medjax.cli.arguments import define_path
from medjax.data.files import read_dataset
from medjax.estimators.declaration import trainable
from medjax.report.tables import markdown

type Rows = Iterator[list[str]]
type Records = list[tuple[str, str]]

# With the most documents to take of each.
_TRAINED = (
    ("20newsgroups", 20_000),
    ("20newsgroups", 2000),
    ("imdb", 5000),
    ("search_snippets", 20_000),
)
_REPEATS = 3
_SIMILAR_SHARE = 0.95
_OWN_FLAGS = {"seeded_lda": ["--seed_words=space,orbit"]}


class Bench:
    """A scratch folder, with a compilation cache of its own."""

    def __init__(self, corpora: Path, scratch: Path) -> None:
        self.corpora, self.scratch = corpora, scratch
        self.model = scratch / "model"
        self.empty_cache()

    def empty_cache(self) -> None:
        self.cache = Path(tempfile.mkdtemp(dir=self.scratch))

    def n_programs(self) -> int:
        return len(list(self.cache.glob("medjax/jit*")))

    def records(self, corpus: str, most: int) -> Records:
        texts, labels, *_ = read_dataset(self.corpora / corpus / "train.jsonl.gz")
        return _sample(list(zip(texts, labels, strict=True)), most)

    def write(self, name: str, records: Records) -> Path:
        with (path := self.scratch / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *records])
        return path

    def seconds(self, *arguments: object) -> float:
        """Of `python -m` with these arguments."""
        environment = {k: x for k, x in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", *map(str, arguments)],
            env=environment | {"XDG_CACHE_HOME": str(self.cache)},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise ChildProcessError(done.stderr)
        return time.perf_counter() - start

    def train(self, data: Path, *more: str) -> float:
        where = f"--data={data}", f"--out={self.model}", "--overwrite"
        return self.seconds("medjax", "train", *where, *more)


def train(bench: Bench) -> Rows:
    yield [
        "Corpus",
        "Documents",
        "The script",
        "First time",
        "Cached",
        "Another corpus",
        "It compiles",
    ]
    for corpus, most in _TRAINED:
        records = bench.records(corpus, most)
        data = bench.write("data", records)
        similar = bench.write("similar", _sample(records, int(_SIMILAR_SHARE * len(records))))
        runs = []
        for _ in range(_REPEATS):
            bench.empty_cache()
            script = bench.seconds("experiments.benchmarks.svm_script", data, bench.scratch / "svm")
            runs.append((script, bench.train(data), bench.train(data)))
        script, *ours = map(statistics.median, zip(*runs, strict=True))
        n_programs = bench.n_programs()
        ours.append(bench.train(similar))
        cells = [f"{seconds:.1f} **{seconds / script:.1f}×**" for seconds in ours]
        compiled = f"{bench.n_programs() - n_programs} programs"
        yield [corpus, f"{len(records):,}", f"{script:.1f}", *cells, compiled]


def commands(bench: Bench) -> Rows:
    yield ["Command", "First time", "Cached"]
    data = bench.write("data", bench.records("20newsgroups", 500))
    bench.train(data)
    fitted, page = [f"--model_dir={bench.model}", f"--data={data}"], bench.scratch / "report.html"
    into = [f"--data={data}", f"--out={bench.scratch / 'other'}", "--overwrite"]
    for shown, more in (
        ("train", into),
        ("train --tune", into),
        ("predict", fitted),
        ("evaluate", fitted),
        ("report", [*fitted, f"--out={page}"]),
        ("compare --models=lda,medlda", [f"--data={data}"]),
    ):
        bench.empty_cache()
        times = []
        for _ in range(2):
            page.unlink(missing_ok=True)
            times.append(f"{bench.seconds('medjax', *shown.split(), *more):.1f}")
        yield [f"`{shown}`", *times]


def first_fits(bench: Bench) -> Rows:
    yield ["`--model`", "Seconds"] * 4
    records, cells = bench.records("20newsgroups", 500), []
    numbers = [(text, str(len(label))) for text, label in records]
    for name in trainable():
        bench.empty_cache()
        data = bench.write("data", numbers if medjax.MODELS[name].head.has_numbers else records)
        cells += [
            f"`{name}`",
            f"{bench.train(data, f'--model={name}', *_OWN_FLAGS.get(name, ())):.1f}",
        ]
    for row in batched(cells + [""] * (-len(cells) % 8), 8, strict=True):
        yield list(row)


def many_fits(bench: Bench) -> Rows:
    """Each has another number of topics, and so other programs."""
    yield ["Fits in one process", "Memory, MB", "Memory maps"]
    texts, labels = zip(*bench.records("search_snippets", 500), strict=True)
    for number in range(1, 31):
        medjax.MedLDA(n_topics=10 + number, calibrate=False).fit(texts, labels).predict(texts)
        if number == 1 or number % 10 == 0:
            process = psutil.Process()
            n_maps = len(process.memory_maps(grouped=False))
            yield [str(number), f"{process.memory_info().rss / 1e6:.0f}", f"{n_maps:,}"]


STUDIES: dict[str, Callable[[Bench], Rows]] = {
    study.__name__: study for study in (train, commands, first_fits, many_fits)
}


def define_flags(values: flags.FlagValues) -> None:
    define_path(values, "corpora", "Holds NAME/train.jsonl.gz.", required=True)
    flags.DEFINE_enum("study", "train", list(STUDIES), "What to time.", values)


def run(values: flags.FlagValues) -> None:
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        print(markdown(list(STUDIES[values.study](Bench(Path(values.corpora), Path(scratch))))))


def _sample(records: Records, most: int) -> Records:
    """In their own order."""
    rows = random.Random(0).sample(range(len(records)), min(most, len(records)))
    return [records[row] for row in sorted(rows)]


if __name__ == "__main__":
    command.main(define_flags, run)
