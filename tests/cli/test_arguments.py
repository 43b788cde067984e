"""No repeated flag loses a value, ~ is the home folder, and a model remembers its columns."""

import csv
import io
import json
from pathlib import Path

import pytest
from absl import flags

import medjax
from medjax.cli import arguments, train
from tests.data.saving import delimited
from tests.synthetic import FLAGS


def parsed(*given):
    train.define_flags(values := flags.FlagValues())
    arguments.parse(values, ["--out=m", *given])
    return values


def test_lists_add_up_and_one_value_is_never_given_twice():
    values = parsed(
        "--data=a", "-data", "b,c", "--text_column=x,y", "--text_column=z", "--noholdout"
    )
    assert (values.data, values.text_column, values.holdout) == (["a", "b,c"], list("xyz"), False)
    assert parsed("--data=a", "--seed=1", "--seed", "1").seed == 1
    for twice in (["--seed=1", "--seed=2"], ["--holdout", "--noholdout"], ["--out=n"]):
        with pytest.raises(flags.Error, match="takes one value"):
            parsed("--data=a", *twice)


def test_later_flags_override_a_flagfile(tmp_path):
    (tmp_path / "base").write_text("# a comment\n--seed=1\n--n_iter=3\n--data=a\n--data=b\n")
    (tmp_path / "more").write_text(f"--flagfile={tmp_path / 'base'}\n--seed=2\n")
    values = parsed("--flagfile", str(tmp_path / "more"), "--n_iter=4")
    assert (values.seed, values.n_iter, values.data) == (2, 4, ["a", "b"])


def test_two_files_in_the_home_folder_and_their_columns(run, planted, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home := tmp_path / "home"))
    home.mkdir()
    header = ["Subject", "Details", "Comment", "Queue", "Category"]
    rows = [
        [x[:40], x[40:], "zebra", y, "z"]
        for x, y in zip(planted.texts, planted.labels, strict=True)
    ]
    for name, part in (("a.csv", rows[:70]), ("b.csv", [*rows[70:72], [], *rows[72:]])):
        (home / name).write_text(delimited([header, *part]), newline="")
    (home / "drop.txt").write_text("mast1\n")
    data = ["--data=~/a.csv", "--data=~/b.csv"]
    columns = ["--text_column=Subject", "--text_column=Details", "--label_column=Queue"]
    words = ["--extra_stop_words=~/drop.txt", "--extra_stop_words=Mast2,mast3"]
    status, _, err = run("train", *data, *columns, *words, "--out=~/m", "--noholdout", *FLAGS)
    assert (status, "150 documents" in err) == (0, True), err
    model = medjax.load("~/m")
    assert {"mast1", "mast2", "mast3", "mast4"} & set(model.vocabulary_.words) == {"mast4"}
    assert json.loads(run("evaluate", "--model_dir=~/m", *data, "--json")[1])["accuracy"] > 0.95
    table = list(csv.DictReader(io.StringIO(run("predict", "--model_dir=~/m", *data)[1])))
    assert [int(row["row"]) for row in table] == [*range(1, 73), *range(74, 152)]
    assert run("report", "--model_dir=~/m", "--data=~/?.csv", "--out=~/r.html")[0] == 0
    model.save("~/copy")
    assert medjax.Checkpoint("~/run").path.parent == home / "run"
    assert [(home / x).exists() for x in ("r.html", "copy/model.npz")] == [True, True]
    assert not Path("~").exists()
