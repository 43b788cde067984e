"""The commands and code in the docs run."""

import re
import shlex
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import medjax
from experiments import ablation
from experiments.studies.records import read_study
from experiments.support import command
from medjax.estimators import MODELS

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"))


@pytest.mark.optimised
def test_the_tutorial_goes_from_a_spreadsheet_to_a_classifier_and_back(run, tmp_path):
    printed = ""
    for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
        status, out, err = run(*shlex.split(line)[1:])
        assert status == 0, err
        printed += out
    assert float(re.search(r"Held-out accuracy: ([\d.]+)%", printed)[1]) > 75
    assert "linalg" in (tmp_path / "report.html").read_text(encoding="utf-8")
    predictions = pd.read_excel(tmp_path / "predictions.xlsx")
    assert (predictions.predicted_label == predictions.label).mean() > 0.75
    assert predictions.topics.str.startswith("topic ").all()
    before, after = (medjax.load(name).topic_names_ for name in ("edited", "retrained"))
    assert before == after


@pytest.mark.optimised
def test_the_notebook_goes_from_texts_to_effects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec("\n".join(blocks("docs/notebook.md", "python")), names := {})
    assert names["found"].p_adjusted.min() < 0.001
    assert names["nothing"].p_adjusted.min() > 0.05
    assert medjax.load("model").topic_names_ == names["model"].topic_names_


@pytest.mark.optimised
@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/models.md", "docs/neural.md"]
)
def test_python_examples_run_as_pasted(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), names := {})
    model, texts, labels = (names[name] for name in ("model", "texts", "labels"))
    assert model.score(texts, labels) > (0.7 if model.head.has_labels else -np.log(1500))


@pytest.mark.parametrize("code", blocks("docs/extending.md", "python")[1:], ids=range(4))
def test_the_guide_adds_a_model_on_each_engine(code, tmp_path):
    with mock.patch.dict(MODELS):
        exec(code, names := {})
        model, (texts, labels) = names["model"], medjax.demo_corpus()
        model.save(tmp_path)
        np.testing.assert_array_equal(
            medjax.load(tmp_path).transform(texts), model.transform(texts)
        )
    assert medjax.assess(model, model.count(texts), labels)["nmi"] > 0.25


def test_the_guide_adds_a_model_and_runs_an_ablation_on_it(run, planted, tmp_path):
    code = blocks("docs/extending.md", "python")[0]
    assert len(code.splitlines()) < 60
    (tmp_path / "centroid.py").write_text(code, encoding="utf-8")
    rows = map("{},{}".format, planted.texts, planted.labels, strict=True)
    (tmp_path / "train.csv").write_text("\n".join(["text,label", *rows]))
    *commands, experiment = map(shlex.split, blocks("docs/extending.md", "sh")[0].splitlines())
    with mock.patch.dict(MODELS):
        for _, *arguments in commands:
            status, out, err = run(*arguments)
            assert status == 0, err
        assert "mast" in out
        command.main(ablation.define_flags, ablation.run, experiment[3:])
    assert "--plugin" in run("topics", "--model_dir=model")[2]
    none, some = read_study(tmp_path / "results" / "ablation_pull.json").arms
    assert some.final("separation").min() > none.final("separation").max()
    assert some.final("accuracy").mean() > none.final("accuracy").mean()


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]:
        for link, anchor in re.findall(r"\]\(([^:)#]*)#?([^:)]*)\)", page.read_text("utf-8")):
            target = page.parent / link if link else page
            assert target.exists(), (page, link)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles], page
