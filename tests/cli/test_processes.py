"""Training on two real processes, over loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import medjax
from medjax.cli import processes
from medjax.data.dataset import Dataset
from medjax.data.documents import damp
from medjax.storage import archive
from tests.synthetic import planted_corpus

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and Gloo")
DATA, FRESH = planted_corpus(600), planted_corpus(seed=1)


@pytest.fixture
def start(tmp_path, tmp_path_factory, monkeypatch):
    """Files that differ in their words and classes, and a way to train on them together."""
    monkeypatch.chdir(tmp_path)
    rows = sorted(zip(DATA.labels, DATA.texts, strict=True))
    lines = [json.dumps({"text": text, "label": label}) for label, text in rows]
    for name, part in (("all", lines), ("part0", lines[:250]), ("part1", lines[250:])):
        Path(f"{name}.jsonl").write_text("\n".join(part))
    environment = os.environ | {
        "XDG_CACHE_HOME": str(tmp_path_factory.getbasetemp()),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    started = []

    def start(*flags, second=()):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        command = [sys.executable, "-m", "medjax", "train", "--out=m", "--n_topics=8", *flags]
        command += [f"--coordinator={address}", "--n_processes=2"]
        for rank, extra in enumerate([(), second]):
            with Path(f"log{rank}").open("w") as log:
                arguments = [*command, f"--process_id={rank}", *extra]
                started.append(subprocess.Popen(arguments, env=environment, stderr=log))
        return started[-2:]

    yield start
    for process in started:
        process.kill()
        process.wait()


def log(rank):
    return Path(f"log{rank}").read_text()


@pytest.mark.slow
def test_each_reads_its_own_file_and_one_writes_the_model(start):
    assert [process.wait(90) for process in start("--data=part*.jsonl")] == [0, 0], log(0)
    assert ["part0" in log(0), "part1" in log(0), "part0" in log(1)] == [False, True, True]
    model = medjax.load("m")
    assert sorted(model.vocabulary_.words) == sorted(DATA.words)
    assert model.settings_.refit
    assert model.trained_on(DATA.texts).all()
    assert model.score(FRESH.texts, FRESH.labels) > 0.95
    damped = damp(model.count(DATA.texts).counts)
    assert model.word_topic_counts_.sum() == model.settings_.samples * damped.sum()


@pytest.mark.slow
@pytest.mark.parametrize("victim", [0, 1])
def test_after_a_kill_the_other_stops_and_any_number_resume(start, run, victim):
    flags = ["--data=all.jsonl", "--model=lda", "--n_iter=400", "--samples=2"]
    pair = start(*flags, "--checkpoint_seconds=0")
    while pair[0].poll() is None and not Path("m", archive.CHECKPOINT).exists():
        time.sleep(0.01)
    listening = [c.laddr.ip for c in psutil.Process(pair[0].pid).net_connections() if not c.raddr]
    pair[victim].kill()
    assert pair[1 - victim].wait(processes.LOST_AFTER + 15) != 0
    assert processes.LOST in log(1 - victim)
    assert not {"0.0.0.0", "::"} & set(listening)

    saved = Path("m", archive.CHECKPOINT).read_bytes()
    assert [process.wait(90) for process in start(*flags, "--resume")] == [0, 0], log(0)
    assert "resuming after iteration" in log(0)
    Path("alone").mkdir()
    Path("alone", archive.CHECKPOINT).write_bytes(saved)
    assert "resuming after" in run("train", *flags, "--n_topics=8", "--out=alone", "--resume")[2]
    np.testing.assert_array_equal(medjax.load("alone").topic_word_, medjax.load("m").topic_word_)


def test_processes_that_differ_say_so(start):
    assert [p.wait(60) for p in start("--data=all.jsonl", second=["--c=2"])] == [1, 1]
    assert "the processes differ in their model or its settings" in log(0) + log(1)


def test_one_file_is_shared_by_its_length_and_not_its_rows():
    texts = ["word " * size for size in np.tile([1, 50], 500)]

    class Member:
        size = 2

        def __init__(self, rank):
            self.rank = rank

    parts = [processes.own_rows(Dataset(texts, list(range(1000))), Member(i)) for i in (0, 1)]
    assert sorted(parts[0].labels + parts[1].labels) == list(range(1000))
    assert len("".join(parts[0].texts)) == pytest.approx(len("".join(parts[1].texts)), rel=0.01)


def test_flags_that_make_no_cluster_are_refused(run):
    train = ["train", "--data=x.csv", "--out=m"]
    assert "need --coordinator" in run(*train, "--process_id=1")[2]
    assert "needs --n_processes" in run(*train, "--coordinator=127.0.0.1:1")[2]
    assert "HOST:PORT" in run(*train, "--coordinator=here", "--n_processes=2", "--process_id=0")[2]
