"""The experiment scripts, on the smoke corpus, and the readers of the paper's corpora."""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from absl import flags

import medjax
from experiments import ablation, paper, redraw
from experiments.datasets import sources
from experiments.datasets.sources import Source
from experiments.studies import figures, runner
from experiments.studies.records import paired_difference, read_study
from experiments.support import command
from medjax.cli import model_flags

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
SMOKE = f"--flagfile={ROOT / 'configs' / 'smoke.cfg'}"


def call(script, *arguments):
    command.main(script.define_flags, script.run, list(arguments))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    call(paper, SMOKE, "--seeds=0,1", f"--out={out}")
    return out


def test_one_command_gives_every_figure_and_table(results):
    assert {path.stem for path in results.glob("*.png")} == set(figures.FIGURES)
    tables = (results / "tables.md").read_text(encoding="utf-8")
    for part in ("L_SV", "coordinate_descent", "i_svm = 2", "±", "Best on validation: K = 8"):
        assert part in tables


def test_a_run_is_the_estimators_fit(results):
    full = read_study(results / "variants.json").arms[-1]
    split = sources.load(Source("smoke", test_size=100))
    settings = {"preset": "paper", "n_topics": 8, "n_iter": 4, "label_start": 0.5}
    model = medjax.MedLDA(**settings, random_state=1).fit(split.x_train, split.y_train)
    assert full.final("accuracy")[1] == model.score(split.x_test, split.y_test)
    assert full.final("svm_dual")[1] == pytest.approx(model.history_[-1]["svm_dual"], rel=1e-5)


def test_a_saved_flagfile_gives_the_same_scores(results, tmp_path):
    arm = read_study(results / "svm_passes.json").arms[0]
    call(ablation, f"--flagfile={arm.folders[1] / 'flags.cfg'}", f"--out={tmp_path}")
    (again,) = read_study(tmp_path / "ablation.json").arms
    assert again.settings == arm.records[1]["settings"]
    for field in ("accuracy", "svm_dual"):
        np.testing.assert_array_equal(again.series(field)[0], arm.series(field)[1])


def test_an_interrupted_sweep_runs_only_what_is_missing(results, tmp_path, monkeypatch):
    out = shutil.copytree(results, tmp_path / "copy")
    lost = read_study(out / "epsilon.json").arms[1].folders[1]
    lost.rename(lost.with_suffix(".partial"))
    trained, train = [], runner._train
    monkeypatch.setattr(runner, "_train", lambda *args: trained.append(args[-1]) or train(*args))
    call(paper, SMOKE, "--seeds=0,1", f"--out={out}")
    assert [folder.stem for folder in trained] == [lost.name]
    call(redraw, f"--results={out},{results}", f"--out={tmp_path}")
    assert len(trained) == 1
    assert len(list(tmp_path.glob("*.png"))) == 6


def test_an_ablation_is_a_paired_difference(tmp_path):
    call(
        ablation, SMOKE, "--label_start=0", "--vary=n_iter=1,20", "--seeds=0,1", f"--out={tmp_path}"
    )
    short, long = read_study(tmp_path / "ablation_n_iter.json").arms
    gain, low, high = paired_difference(long, short)
    assert 0 < low < gain < high
    assert paired_difference(short, short) == (0, 0, 0)
    with pytest.raises(SystemExit, match="--vary takes one of"):
        call(ablation, SMOKE, "--vary=speed=1,2")


@pytest.mark.parametrize("config", sorted((ROOT / "configs").iterdir()), ids=lambda p: p.stem)
def test_every_config_parses(config, monkeypatch):
    monkeypatch.chdir(ROOT)
    values = flags.FlagValues()
    model_flags.load_plugins(values, [])
    paper.define_flags(values)
    values(["paper", f"--flagfile={config}", "--data=somewhere"])
    assert runner.plan_from(values).out == Path("results", config.stem)


def test_the_matlab_triples(tmp_path):
    files = {"train.data": "1 1 2\n1 3 1\n2 3 5\n", "train.label": "1\n2\n"}
    for name, text in (files | {"test.data": "1 3 4\n1 9 1\n", "test.label": "2\n"}).items():
        (tmp_path / name).write_text(text)
    split = sources.load(Source(str(tmp_path), "matlab"))
    assert split.x_train.toarray().tolist() == [[2, 1], [0, 5]]
    assert (split.x_test.toarray().tolist(), split.y_test.tolist()) == ([[0, 4]], [1])


def test_rcv1s_tokens_and_qrels_with_a_random_hold_out(tmp_path):
    def record(number):
        return f".I {number}\n.W\n" + "recov " * number + "\nmarket\n\n"

    (tmp_path / "lyrl2004_tokens_train.dat").write_text(record(1) + record(2))
    rest = "".join(map(record, range(3, 9))).encode()
    (tmp_path / "lyrl2004_tokens_test_pt0.dat.gz").write_bytes(gzip.compress(rest))
    qrels = [f"ECAT {n} 1" for n in range(1, 9)] + [f"M11 {n} 1" for n in (2, 4, 6, 8)]
    (tmp_path / "rcv1-v2.topics.qrels").write_text("\n".join(qrels))
    split = sources.load(Source(str(tmp_path), "rcv1", train_size=5, test_size=2))
    numbers = np.r_[split.x_train.sum(axis=1), split.x_test.sum(axis=1)] - 1
    assert (len(set(numbers)), len(split.y_test)) == (7, 2)
    assert np.r_[split.y_train, split.y_test].tolist() == [[1, n % 2 == 0] for n in numbers]


def test_lshtc_keeps_the_commonest_labels(tmp_path):
    (tmp_path / "train.csv").write_text("Data\n545, 32 8:1 18:2\n32 8:2\n545, 7 8:3\n9 8:9\n")
    split = sources.load(Source(str(tmp_path / "train.csv"), "lshtc", test_size=1, n_labels=2))
    first_words = np.r_[split.x_train.toarray()[:, 0], split.x_test.toarray()[:, 0]].tolist()
    labels = np.r_[split.y_train, split.y_test].tolist()
    assert dict(zip(first_words, labels, strict=True)) == {1: [1, 1], 2: [1, 0], 3: [0, 1]}


def test_a_validation_split_never_sees_the_test_set(planted, monkeypatch):
    def fetch(subset):
        texts = planted.texts if subset == "train" else ["pan"] * 150
        words = [text.translate(str.maketrans("0123456789", "abcdefghij")) for text in texts]
        return SimpleNamespace(data=words, target=np.arange(150) % 3)

    monkeypatch.setattr("sklearn.datasets.fetch_20newsgroups", fetch)
    split = sources.load(Source("20newsgroups", validation=True))
    assert (len(split.y_train), len(split.y_test)) == (120, 30)
    assert split.x_train.sum() + split.x_test.sum() == planted.counts.sum()


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_the_benchmark_writes_its_figures_and_skips_an_absent_peer(tmp_path):
    flags = ["--suites=smoke", "--seeds=0", f"--out={tmp_path / 'b'}"]
    command = [sys.executable, "-m", "experiments.benchmark", *flags]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True)
    assert "skipping smoke: C++" in done.stderr
    cases = json.loads((tmp_path / "b.json").read_text())["suites"]["smoke"]
    ours, svm = (case["runs"][0] for case in cases)
    assert min(ours["accuracy"], svm["accuracy"]) > 0.8
    assert ours["cold"] > ours["fit"] > 0
