"""The HTML report, in a real browser."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import medjax
from medjax.data.dataset import Dataset
from medjax.report import page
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


def click(browser, selector):
    link = browser.find_element("css selector", selector)
    before = browser.find_element("css selector", "main > div")
    link.click()
    WebDriverWait(browser, 10).until(
        lambda _: browser.find_element("css selector", "main > div") != before
    )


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
    assert texts(browser, ".document p")[0].startswith(MARKUP)
    click(browser, "#tabs [href='#doubtful']")
    assert texts(browser, ".document small")[0].startswith(
        "<b>1 · labelled weather · predicted sailing"
    )
    click(browser, "#tabs [href='#training']")
    assert len(texts(browser, "polyline")) == 3
    browser.find_element("id", "search").send_keys("ONERROR")
    assert (len(texts(browser, ".class")), len(texts(browser, ".document"))) == (1, 4)
    assert not texts(browser, "img, b")
    assert browser.title != "run"


def test_a_thousand_topics_are_drawn_a_page_at_a_time(browser, text_model, planted, tmp_path):
    summary = summarise(text_model, Dataset(planted.texts, [None] * 150), "unlabelled")
    show(browser, tmp_path / "r.html", summary | {"topics": summary["topics"] * 125})
    assert texts(browser, "#tabs a") == ["Classes", "Topics", "Training"]
    click(browser, "#tabs [href='#topics']")
    browser.find_element("tag name", "button").click()
    assert len(browser.find_elements("css selector", ".topic")) == 120


def test_several_labels_and_strangers_from_a_file_of_counts(browser, planted, tmp_path):
    labels = [[label, "all"] for label in planted.labels]
    model = medjax.MedLDA(**SETTINGS).fit(planted.counts, labels)
    data = Dataset(planted.counts, [["cooking", "all", "new"], *labels[1:]])
    show(browser, tmp_path / "r.html", summarise(model, data, "counts"))
    assert "150 of them were in the training data" in texts(browser, "header")[0]
    click(browser, "#tabs [href='#mistakes']")
    click(browser, "td a[title='new taken for (no label)']")
    assert len(texts(browser, ".document")) == 1


def test_only_a_report_is_overwritten(run, text_model, tmp_path):
    text_model.save("m")
    (tmp_path / "data.csv").write_text("text,label\nmast1,sailing\n")
    report = ["report", "--model_dir=m", "--data=data.csv"]
    assert [run(*report, "--out=r.html")[0] for _ in range(2)] == [0, 0]
    assert "not a medjax report" in run(*report, "--out=data.csv")[2]
    assert (tmp_path / "data.csv").read_text().startswith("text")
