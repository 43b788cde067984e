"""The command line."""

import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import medjax
from medjax.data.text.tokenizer import Tokenizer
from tests.synthetic import FLAGS, SETTINGS


def write(name, **columns):
    with open(name, "w", encoding="utf-8") as file:
        for row in zip(*columns.values(), strict=True):
            print(json.dumps(dict(zip(columns, row, strict=True))), file=file)


def rows(output):
    return list(csv.reader(io.StringIO(output, newline="")))


def test_train_evaluate_predict_and_topics(run, planted, text_model, tmp_path):
    write("data.jsonl", text=planted.texts, label=planted.labels)
    (tmp_path / "flags").write_text("\n".join(FLAGS))
    status, out, err = run(
        "train", "--data=data.jsonl", "--out=m", "--test=data.jsonl", "--flagfile=flags"
    )
    assert (status, out.split()[0]) == (0, "accuracy")
    assert "40/40" in err
    assert (medjax.load("m").coef_ == text_model.coef_).all()

    scores = json.loads(run("evaluate", "--model_dir=m", "--data=data.jsonl", "--json")[1])
    assert scores.items() >= text_model.evaluate(planted.texts, planted.labels).items()
    assert [row["documents"] for row in scores["classes"]] == [50, 50, 50]
    assert "were in the training data" in err

    header, *table = rows(run("predict", "--model_dir=m", "--data=data.jsonl")[1])
    assert header == ["row", "label", "score", "confidence", "known_words", "note"]
    assert [row[1] for row in table] == text_model.predict(planted.texts).tolist()

    lines = run("topics", "--model_dir=m", "--n_words=3")[1].splitlines()[1:]
    for topic, (line, words) in enumerate(zip(lines, text_model.top_words(3), strict=True)):
        assert (line.split()[0], line.split()[3:]) == (
            str(topic),
            [*text_model.topic_names_[topic].split(), *words],
        )
    assert re.search(
        r"sailing\n  topic .* mast", run("topics", "--model_dir=m", "--per_class=1")[1]
    )


def test_multi_label_files_and_text_that_looks_like_a_formula(run, planted):
    names = {"cooking": ["=SUM(A1)"], "sailing": ["-1"], "weather": ["-1", "sky, high"]}
    ids = ["@a", "+5", "-x"] * 50
    write("data.jsonl", id=ids, text=planted.texts, labels=[names[c] for c in planted.labels])
    assert run("train", "--data=data.jsonl", "--out=m", *FLAGS)[0] == 0
    assert run("evaluate", "--model_dir=m", "--data=data.jsonl")[1].startswith("micro_f1")
    table = rows(run("predict", "--model_dir=m", "--data=data.jsonl")[1])
    assert [row[:2] for row in table[:4]] == [
        ["id", "labels"],
        ["'@a", "'=SUM(A1)"],
        ["+5", "-1"],
        ["'-x", "'-1|sky, high"],
    ]


def test_predictions_show_their_evidence(run, text_model):
    text_model.save("m")
    write("data.jsonl", text=["mast1 mast2 mast3 rain1 zebra", "zebra"])
    output = run("predict", "--model_dir=m", "--data=data.jsonl", "--explain")[1]
    known, unknown = csv.DictReader(io.StringIO(output, newline=""))
    assert (known["label"], known["known_words"], known["note"]) == ("sailing", "4", "")
    assert (unknown["known_words"], unknown["note"], unknown["words"]) == ("0", "no evidence", "")
    assert float(known["confidence"]) > float(unknown["confidence"])
    for column in ("topics", "words"):
        total = sum(float(term.split()[-1]) for term in known[column].split(";"))
        assert total == pytest.approx(float(known["score"]), abs=0.01)


def test_evaluate_names_the_commonest_confusion(run, text_model, planted):
    text_model.save("m")
    write("data.jsonl", text=planted.texts[:9], label=["cooking", "weather", "weather"] * 3)
    assert (
        "3  weather taken for sailing" in run("evaluate", "--model_dir=m", "--data=data.jsonl")[1]
    )


def test_training_summarises_the_labels_and_scores_held_out_rows(run, planted):
    write("data.jsonl", text=planted.texts, label=["Sailing", None, *planted.labels[2:]])
    _, out, err = run("train", "--data=data.jsonl", "--out=m", *FLAGS)
    assert re.match(r"Held-out accuracy: .* on 30 documents.*\n.*majority .* SVM", out)
    for message in ("4 classes", "weather 50", "1 documents have no label", "under 5", "in case"):
        assert message in err
    assert medjax.load("m").word_topic_counts_.sum() == planted.counts.sum()
    assert run("train", "--data=data.jsonl", "--out=n", "--noholdout", *FLAGS)[:2] == (0, "")
    assert (medjax.load("n").coef_ == medjax.load("m").coef_).all()


def test_a_model_trained_on_numbers_is_scored_on_a_file(run, planted):
    numbers = [row % 3 for row in range(150)]
    medjax.MedLDA(**SETTINGS).fit(planted.texts, numbers).save("m")
    write("data.jsonl", text=planted.texts, label=numbers)
    assert (
        json.loads(run("evaluate", "--model_dir=m", "--data=data.jsonl", "--json")[1])["accuracy"]
        > 0.97
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fly", "unknown command"),
        ("train --out=new", "--data"),
        ("train data.jsonl --data=data.jsonl --out=new", "unexpected argument"),
        ("train --data=data.jsonl --out=new --n_topic=3", "n_topics"),
        ("train --data=data.jsonl --out=new --n_topics=0", "n_topics must be"),
        ("train --data=absent.jsonl --out=new", "absent.jsonl: No such file"),
        ("train --data=data.jsonl --out=new", "give --label_column"),
        ("train --data=data.jsonl --out=m", "add --overwrite"),
        ("train --data=data.jsonl --out=data.jsonl", "cannot write"),
        ("topics --model_dir=absent", "holds no model"),
    ],
)
def test_a_mistake_ends_in_one_line(run, text_model, command, message):
    write("data.jsonl", text=["mast1"])
    text_model.save("m")
    status, out, err = run(*command.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_help(run):
    assert "evaluate" in run()[1]
    assert "--n_topics" in run("train", "--help")[1]


@pytest.mark.slow
def test_the_demo_runs_as_a_program_and_caches_its_compilations(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    command = [sys.executable, "-m", "medjax", "demo", f"--report={tmp_path / 'demo.html'}"]
    out = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert float(re.search(r"Held-out accuracy: ([\d.]+)%", out)[1]) > 80
    assert "medjax train" in out
    assert "linalg" in (tmp_path / "demo.html").read_text(encoding="utf-8")
    assert any((tmp_path / "medjax").iterdir())


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("name", "measure", "least"),
    [("20newsgroups", "accuracy", 0.8), ("reuters21578", "micro_f1", 0.78)],
)
def test_real_text_with_no_flags(corpora, name, measure, least, request):
    folder = corpora.absolute() / name
    run = request.getfixturevalue("run")
    assert run("train", f"--data={folder / 'train.jsonl.gz'}", "--out=m")[0] == 0
    out = run("evaluate", "--model_dir=m", f"--data={folder / 'test.jsonl.gz'}", "--json")[1]
    assert json.loads(out)[measure] >= least


@pytest.mark.slow
def test_compare_splits_each_text_once(run, planted, monkeypatch):
    Path("a.txt").write_text("\n".join(planted.texts[:100]))
    Path("b.txt").write_text("\n".join(planted.texts[100:]))
    seen, split = [], Tokenizer.split
    monkeypatch.setattr(Tokenizer, "split", lambda self, x: seen.append(x) or split(self, x))
    flags = ["--data=a.txt", "--test=b.txt", "--n_topics=8", "--n_iter=2", "--seeds=0,1"]
    assert run("compare", *flags)[0] == 0
    assert sorted(seen) == sorted(planted.texts)
