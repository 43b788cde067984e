"""A stopped run, resumed, ends exactly where an unbroken one does."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pytest

import medjax
from medjax import corpus
from medjax.estimators import preparation
from medjax.storage import archive
from tests.synthetic import FLAGS, SETTINGS

TRAIN = ["train", "--data=data.jsonl", "--noholdout", *FLAGS, "--samples=38"]


@pytest.fixture
def data(planted, tmp_path):
    rows = zip(planted.texts, planted.labels, strict=True)
    lines = [json.dumps({"text": text, "label": label}) for text, label in rows]
    (tmp_path / "data.jsonl").write_text("\n".join(lines))
    return tmp_path / "data.jsonl"


def assert_same_model(first, second):
    first, second = (archive.read(Path(name) / archive.MODEL) for name in (first, second))
    np.testing.assert_equal(first, second)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_resuming_after_a_signal(run, data, tmp_path, name):
    train = [flag.replace("--n_iter=40", "--n_iter=400") for flag in TRAIN]
    environment = os.environ | {
        "XDG_CACHE_HOME": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-m", "medjax", *train, "--out=m", "--checkpoint_seconds=0"]
    with subprocess.Popen(
        command,
        env=environment,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not Path("m", archive.CHECKPOINT).exists():
            time.sleep(0.01)
        time.sleep(0.1)
        process.send_signal(getattr(signal, name))
    assert process.returncode == {"SIGINT": 130, "SIGKILL": -9}[name]

    status, _, err = run(*train, "--out=m", "--resume")
    assert (status, os.listdir("m")) == (0, [archive.MODEL])
    assert "resuming after iteration" in err
    run(*train, "--out=unbroken")
    assert_same_model("m", "unbroken")


@pytest.fixture
def stopped(run, data, monkeypatch):
    """A run in the folder m, whose disk filled during its fifth checkpoint."""
    writes = iter(range(1, 100))

    def fsync(_):
        if next(writes) == 5:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        status, _, err = run(*TRAIN, "--out=m", "--checkpoint_seconds=0")
    assert status == 1
    assert "checkpoint.npz: No space left" in err


@pytest.mark.usefixtures("stopped")
def test_resuming_after_a_full_disk(run):
    assert "resuming after iteration 4" in run(*TRAIN, "--out=m", "--resume")[2]
    run(*TRAIN, "--out=unbroken")
    assert_same_model("m", "unbroken")


@pytest.mark.usefixtures("stopped")
def test_changed_settings_or_data_are_refused_and_nothing_is_lost(run, data):
    before = Path("m", archive.CHECKPOINT).read_bytes()
    assert "add --resume" in run(*TRAIN, "--out=m")[2]
    changed = [flag.replace("--c=1", "--c=2") for flag in TRAIN]
    assert "made with c=1.0, not 2.0" in run(*changed, "--out=m", "--resume")[2]
    original = data.read_text()
    for old, new in (("sailing", "cooking"), ("mast1 ", "mast2 ")):
        data.write_text(original.replace(old, new, 1))
        assert "other documents or labels" in run(*TRAIN, "--out=m", "--resume")[2]
    assert Path("m", archive.CHECKPOINT).read_bytes() == before
    assert run(*TRAIN, "--out=m", "--overwrite")[0] == 0


@pytest.mark.parametrize("version", range(1, archive.FORMAT_VERSION + 1))
def test_every_released_checkpoint_still_resumes(tmp_path, version):
    folder = Path(__file__).parents[1] / "released" / f"format_{version}"
    shutil.copy(folder / archive.CHECKPOINT, tmp_path)
    saved = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    # Whatever was left to the defaults must come from the checkpoint, and not from today's.
    model = medjax.MedLDA(random_state=saved["params"]["random_state"])
    model.fit(saved["x"], saved["y"], medjax.Checkpoint(tmp_path, resume=True))
    # It was written after the last iteration, so no later change to sampling can alter this.
    np.testing.assert_array_equal(model.topic_word_, medjax.load(folder).topic_word_)


def test_a_checkpoint_is_not_replaced_unasked(planted, tmp_path):
    model = medjax.MedLDA(**SETTINGS)
    model.fit(planted.texts, planted.labels, medjax.Checkpoint(tmp_path))
    with pytest.raises(FileExistsError, match="unfinished run"):
        model.fit(planted.texts, planted.labels, medjax.Checkpoint(tmp_path))


def test_a_checkpoint_keeps_the_vocabulary_that_it_began_with(tmp_path):
    texts, model = [f"alpha beta gamma w{i} " * 100 for i in range(150)], medjax.ProdLDA()
    assert len(model.prepare(texts).vocabulary.words) == 3
    # One that does not record the rule for rare words kept them up to 250,000 tokens.
    data = model.copy_with(min_df=1).prepare(texts)
    run = preparation.identity(model, data)
    del run["small_corpus"]
    archive.write(tmp_path / archive.CHECKPOINT, {"run": run, "history": []}, {})
    resumed = model.prepare(texts, checkpoint=medjax.Checkpoint(tmp_path, resume=True))
    assert len(resumed.vocabulary.words) == 153
    assert preparation.identity(model, resumed)["small_corpus"] == 250_000


class WordState(NamedTuple):
    """A regulariser whose state has a row for each word."""

    def init(self, key, view):
        return jnp.ones(view.counts.word_topic.shape)

    def update(self, key, state, view):
        return state + view.counts.word_topic, {}

    def word_weights(self, state, view):
        return state


@pytest.mark.slow
def test_a_state_over_words_resumes_however_they_were_padded(planted, tmp_path, monkeypatch):
    monkeypatch.setattr(medjax.LDA, "regularizer", lambda *_: WordState())
    monkeypatch.setattr(medjax.LDA, "keep_state", lambda _, learnt, __: learnt)
    model = medjax.LDA(n_topics=8, n_iter=4)
    with monkeypatch.context() as earlier:
        earlier.setattr(corpus, "round_vocabulary", lambda n_words: n_words + 1)
        whole = model.fit(planted.counts, None, medjax.Checkpoint(tmp_path)).topic_word_
    model.fit(planted.counts, None, medjax.Checkpoint(tmp_path, resume=True))
    np.testing.assert_array_equal(model.topic_word_, whole)
