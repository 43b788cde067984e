"""The HTML report, in a real browser."""

import contextlib
import os
import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import medjax
from medjax.data.dataset import Dataset
from medjax.report import documents, page
from medjax.report.summary import summarise
from tests.synthetic import SETTINGS, planted_corpus

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- $style"


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    quiet = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update"]
    for flag in quiet + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome
        assert not chrome.get_log("browser")


def show(browser, path, summary):
    page.write(path, summary)
    browser.get(path.as_uri())


def texts(browser, selector):
    return [node.text for node in browser.find_elements("css selector", selector)]


@contextlib.contextmanager
def redrawing(browser):
    before = browser.find_element("css selector", "main > div")
    yield
    WebDriverWait(browser, 10, 0.02).until(
        lambda _: browser.find_element("css selector", "main > div") != before
    )


def click(browser, selector):
    with redrawing(browser):
        browser.find_element("css selector", selector).click()


def search(browser, query):
    script = (
        "const box = document.getElementById('search'); box.value = arguments[0]; box.oninput()"
    )
    with redrawing(browser):
        browser.execute_script(script, query)


def visit_every_tab(browser):
    """Each has something to show, and fits the window."""
    for place in range(len(texts(browser, "#tabs a")), 0, -1):
        click(browser, f"#tabs a:nth-child({place})")
        assert texts(browser, "main")[0]
        assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
    return texts(browser, "#tabs a")


def test_reading_a_model_from_its_classes_to_its_mistakes(browser, planted, tmp_path):
    rename = {"cooking": MARKUP}
    model = medjax.MedLDA(**SETTINGS).fit(planted.texts, [rename.get(c, c) for c in planted.labels])
    fresh = planted_corpus(seed=1)
    labels = [rename.get(c, c) for c in fresh.labels]
    labels[1], fresh_texts = "weather", fresh.texts
    fresh_texts[1] = f"{MARKUP} --> {fresh_texts[1]}"
    ids = [f"<b>{row}" for row in range(150)]
    show(browser, tmp_path / "r.html", summarise(model, Dataset(fresh_texts, labels, ids), MARKUP))

    assert texts(browser, "h1") == [MARKUP]
    assert texts(browser, ".class h3 a") == [MARKUP, "sailing", "weather"]
    assert "mast" in texts(browser, ".class")[1].split("AGAINST")[0]
    click(browser, "#tabs [href='#mistakes']")
    click(browser, "td a[title='weather taken for sailing']")
    assert texts(browser, ".document .text")[0].startswith(MARKUP)
    assert texts(browser, ".reason")[0].startswith("Pushed to sailing by the topics")
    assert "mast" in texts(browser, ".reason a")[0]
    assert texts(browser, ".reason mark")[0] in texts(browser, ".text mark.against")
    click(browser, "#tabs [href='#classes']")
    click(browser, ".class .mistakes")
    assert texts(browser, ".confusion") == ["weather taken for sailing: 1"]
    click(browser, "#tabs [href='#doubtful']")
    assert texts(browser, ".document small")[0].startswith(
        "<b>1 · labelled weather · predicted sailing"
    )
    click(browser, "#tabs [href='#training']")
    assert len(texts(browser, "polyline")) == 3
    search(browser, "ONERROR")
    assert (len(texts(browser, ".class")), len(texts(browser, ".document"))) == (1, 1)
    browser.find_element("css selector", ".class summary").click()
    WebDriverWait(browser, 10, 0.02).until(lambda _: texts(browser, ".class .document"))
    assert (len(texts(browser, ".class")), len(texts(browser, ".document"))) == (1, 4)
    assert not texts(browser, "img, b")
    assert browser.title != "run"


def test_a_thousand_topics_are_drawn_a_page_at_a_time(browser, text_model, planted, tmp_path):
    summary = summarise(text_model, Dataset(planted.texts, [None] * 150), "unlabelled")
    show(browser, tmp_path / "r.html", summary | {"topics": summary["topics"] * 125})
    assert texts(browser, "#tabs a") == ["Classes", "Topics", "Map", "Training"]
    click(browser, "#tabs [href='#topics']")
    browser.find_element("tag name", "button").click()
    assert len(browser.find_elements("css selector", ".topic")) == 120


def test_several_labels_and_strangers_from_a_file_of_counts(browser, planted, tmp_path):
    labels = [[label, "all"] for label in planted.labels]
    model = medjax.MedLDA(**SETTINGS).fit(planted.counts, labels)
    data = Dataset(planted.counts, [["cooking", "all", "new"], *labels[1:]])
    show(browser, tmp_path / "r.html", summarise(model, data, "counts"))
    assert "150 of this report's documents were in the training data" in texts(browser, "header")[0]
    click(browser, "#tabs [href='#mistakes']")
    click(browser, "td a[title='new taken for (no label)']")
    assert len(texts(browser, ".document")) == 1
    assert "has no class new" in texts(browser, ".reason")[0]
    assert "Doubtful labels" in visit_every_tab(browser)


def test_search_matches_whole_words_and_survives_back(browser, text_model, planted, tmp_path):
    long = "From: someone\n" + "mast2 " * 300 + "thin ice here " + "mast3 " * 300 + "THE END"
    x = [
        *planted.texts,
        "the police mast1",
        "Ice is thin, mast1",
        long,
        "我的猫 mast1",
        "c++ mast1",
    ]
    show(browser, tmp_path / "r.html", summarise(text_model, Dataset(x, [None] * len(x)), ""))
    for query, marks in [
        ("ice", ["Ice", "ice"]),
        ("thin  ice", ["Ice", "thin", "thin", "ice"]),
        ("猫", ["猫"]),
        ("C++", ["c++"]),
        ("(", []),
        ('"thin ice"', ["thin ice"]),
    ]:
        search(browser, query)
        assert texts(browser, ".document mark") == marks
    click(browser, ".read")
    assert texts(browser, ".whole") == [long]
    with redrawing(browser):
        browser.back()
    assert browser.find_element("id", "search").get_property("value") == '"thin ice"'

    search(browser, "mast1")
    browser.execute_script("scrollTo(0, 900); document.querySelector('.document a').click()")
    WebDriverWait(browser, 10, 0.02).until(lambda _: not browser.execute_script("return scrollY"))
    with redrawing(browser):
        browser.back()
    browser.refresh()
    assert browser.execute_script("return scrollY") == 900


def test_topics_by_size_date_and_group_on_a_phone(browser, text_model, planted, tmp_path):
    by = {"Day": [f"2024-0{row % 3 + 1}-15" for row in range(150)], "Shop": planted.labels}
    data = Dataset(planted.texts, planted.labels[1:] + ["cooking"], covariates=by)
    metrics = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    show(browser, tmp_path / "r.html", summarise(text_model, data, ""))
    assert {"By Day", "By Shop", "Map"} < set(visit_every_tab(browser))
    assert browser.find_element("css selector", ".weight > :last-child").size["width"] > 250
    weights = [float(x) for x in texts(browser, ".class:first-child .for.weight > :first-child")]
    assert weights == sorted(weights, reverse=True)
    click(browser, "#tabs [href='#topics']")
    assert texts(browser, ".topic h3 > a")[0].startswith(
        f"{text_model.topic_table().share.argmax()}:"
    )
    assert len(texts(browser, ".like a")) == 8
    click(browser, "[href='#topics?sort=number']")
    assert texts(browser, ".topic h3 > a")[0].startswith("0:")
    click(browser, "#tabs [href='#mistakes']")
    webdriver.ActionChains(browser).send_keys(webdriver.Keys.TAB).perform()
    assert "taken for" in browser.switch_to.active_element.text
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["regression", "correlated", "100 classes"])
def test_other_kinds_of_model(browser, planted, tmp_path, kind):
    x, y = planted.texts, [row % 3 * 10.0 for row in range(150)]
    model = (
        medjax.MedLDARegressor(n_topics=8)
        if kind == "regression"
        else medjax.CorrelatedTopicModel(n_topics=8)
    )
    if kind == "100 classes":
        x, y = [f"word{i % 100} term{i % 100}" for i in range(300)], [i % 100 for i in range(300)]
        model = medjax.MedLDA(calibrate=False)
    show(browser, tmp_path / "r.html", summarise(model.fit(x, y), Dataset(x, y[1:] + y[:1]), kind))
    assert ("Mistakes" in visit_every_tab(browser)) == (kind != "correlated")
    if kind == "correlated":
        assert "Goes with" in texts(browser, "main")[0]
        return
    click(browser, "#tabs [href='#mistakes']")
    assert len(texts(browser, "tbody tr")) == (0 if kind == "regression" else 30)
    click(browser, ".confusion")
    assert texts(browser, ".reason")[0].startswith("Pushed")


def test_the_header_has_one_score_and_its_baseline(text_model, planted):
    model, fresh = text_model.rename({}), planted_corpus(seed=1)
    model.provenance_.held_out = {"measure": "accuracy", "score": 0.9, "interval": [0.8, 0.95]}
    model.provenance_.held_out |= {"tested_on": 30, "majority": 0.3, "tfidf_svm": 0.85}
    new, seen = (
        summarise(model, Dataset(x.texts, x.labels), "")["score"] for x in (fresh, planted)
    )
    assert new[0].startswith("Accuracy is 100.0%")
    assert new[0].endswith("the commonest label scores 33.3%.")
    assert seen[0].endswith("SVM scores 85.0%.")
    assert "about 90 in 100" in seen[1]


def test_a_sample_of_a_sorted_file_has_every_class(text_model, planted, monkeypatch):
    monkeypatch.setattr(documents, "MOST_DOCS", 60)
    rows = np.argsort(planted.labels)
    data = Dataset(planted.texts, planted.labels).subset(rows)
    labels = [doc["labels"][0] for doc in summarise(text_model, data, "")["docs"].values()]
    assert len(labels) == 60
    assert min(map(labels.count, planted.labels[:3])) >= 15


def test_only_a_report_is_overwritten(run, text_model, tmp_path):
    text_model.save("m")
    (tmp_path / "data.csv").write_text("text,label\nmast1,sailing\n")
    report = ["report", "--model_dir=m", "--data=data.csv"]
    assert [run(*report, "--out=r.html")[0] for _ in range(2)] == [0, 0]
    assert "not a medjax report" in run(*report, "--out=data.csv")[2]
    assert (tmp_path / "data.csv").read_text().startswith("text")
