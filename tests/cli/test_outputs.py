"""An output is written whole or not at all, and the cache looks after itself."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from medjax import paths
from medjax.cli import cache, destination
from tests.synthetic import FLAGS

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture
def data(run, planted):
    rows = map("{},{}".format, planted.texts, planted.labels, strict=True)
    Path("data.csv").write_text("\n".join(["text,label", *rows]))
    return "--data=data.csv"


def test_a_second_train_into_one_folder_is_refused(run, data):
    with destination.claimed(Path("new/m"), resume=False, overwrite=False):
        for more in ([], ["--overwrite"], ["--resume"]):
            status, _, err = run("train", data, "--out=new/m", *FLAGS, *more)
            assert (status, "another run is training into new/m" in err) == (1, True)
    assert not Path("new").exists()


def test_a_killed_save_leaves_the_old_model_and_the_next_run_tidies_up(run, data, text_model):
    text_model.save("m")
    before = Path("m/model.npz").read_bytes()
    killed = """
import os, pathlib
from medjax import paths
from medjax.cli import destination
with destination.claimed(out := pathlib.Path("m"), False, True), paths.replacing(out / "model.npz"):
    os.kill(os.getpid(), 9)
"""
    root = str(Path(paths.__file__).parent.parent)
    assert subprocess.run([sys.executable, "-c", killed], env={"PYTHONPATH": root}).returncode == -9
    assert (Path("m/model.npz").read_bytes(), len(os.listdir("m"))) == (before, 3)
    assert run("train", data, "--out=m", "--overwrite", "--noholdout", *FLAGS)[0] == 0
    assert os.listdir("m") == ["model.npz"]


def test_a_full_disk_leaves_the_old_report(run, data, text_model):
    resource = pytest.importorskip("resource")
    text_model.save("m")
    report = ("report", "--model_dir=m", data, "--out=out/r.html")
    assert run(*report)[0] == 0
    Path("out/r.html").chmod(0o600)
    before, limits = Path("out/r.html").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        status, _, err = run(*report)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, "out/r.html: File too large" in err) == (1, True)
    assert (Path("out/r.html").read_bytes(), os.listdir("out")) == (before, ["r.html"])
    assert (run(*report)[0], Path("out/r.html").stat().st_mode & 0o777) == (0, 0o600)


def test_files_that_go_together_are_written_together(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FileExistsError):
        paths.write_files({tmp_path / "a": b"1", tmp_path / "file" / "b": b"2"})
    assert os.listdir(tmp_path) == ["file"]


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link").symlink_to("real")
    paths.write_files({tmp_path / "link": b"new"})
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "real").read_bytes()) == (True, b"new")


def test_the_cache_forgets_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25)
    for name, used in (("a-cache", 3), ("b-cache", 1), ("c-cache", 2), ("notes", 0)):
        (tmp_path / name).write_bytes(b"x" * 10)
        os.utime(tmp_path / name, (used, 0))
    cache.prune(tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["a-cache", "c-cache", "notes"]


def test_a_cut_entry_of_the_cache_heals(data, text_model, tmp_path):
    text_model.save("m")
    environment = {
        "XDG_CACHE_HOME": str(tmp_path),
        "PYTHONPATH": str(Path(paths.__file__).parents[1]),
    }

    def predict():
        command = [sys.executable, "-m", "medjax", "predict", "--model_dir=m", data]
        done = subprocess.run(command, env=environment, capture_output=True, check=True)
        return done.stdout, done.stderr

    first = predict()
    sizes = {entry: entry.stat().st_size for entry in (tmp_path / "medjax").iterdir()}
    for number, (entry, size) in enumerate(sizes.items()):
        os.truncate(entry, size // 2 * (number % 2))
    assert predict() == first
    assert sizes
    assert all(entry.stat().st_size > 0.75 * size for entry, size in sizes.items())
