"""Topics against covariates."""

import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import medjax
from experiments.analyses import coverage
from medjax.analysis.regression import Shares, estimate
from medjax.data.dates import periods, read_dates
from tests.synthetic import planted_corpus

DATA = planted_corpus(600)
MODEL = medjax.from_topic_word(DATA.topic_word + 1e-4, DATA.words, alpha=0.1)
# Cooking comes first, a day apart, and then sailing and weather.
DAYS = np.datetime64("2020-01-01") + np.argsort(np.argsort(DATA.labels, kind="stable")).astype(
    "m8[D]"
)


@pytest.mark.parametrize(("length", "overlap"), [(15, 0), (60, 0), (60, 0.1)])
def test_intervals_cover_planted_effects_and_a_coin_finds_nothing(length, overlap):
    covered, discoveries = coverage(length, overlap, n_corpora=60)
    assert 0.92 <= covered <= 0.98
    assert discoveries <= 0.1


def test_the_closed_form_is_the_limit_of_composition():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(500), rng.normal(size=500)])
    means = rng.normal(size=(500, 1)) * np.abs(design[:, 1:])
    variances = rng.random((500, 1))
    draws = means + np.sqrt(variances) * rng.normal(size=(500, 4000))
    pulls = np.linalg.pinv(design)
    within = pulls[1] ** 2 @ (draws - design @ pulls @ draws) ** 2
    pooled = np.sqrt(within.mean() + (pulls[1] @ draws).var())
    found = estimate(Shares(means, variances), sparse.csr_array(design), np.array([[0.0, 1]]))
    assert found.estimate.item() == pytest.approx(stats.linregress(design[:, 1], means[:, 0]).slope)
    assert (found.high - found.low).item() / 2 / 1.965 == pytest.approx(pooled, rel=0.03)


def test_a_share_is_as_uncertain_as_its_tokens():
    model = medjax.from_topic_word([[2, 1, 0], [0, 1, 2]])
    counted = model.count(np.array([[2, 0, 2], [0, 0, 0], [0, 4, 0], [0, 0, 0]]))
    variances = Shares.of(model.fitted_, counted).variances
    np.testing.assert_allclose(variances[:, 0], [0, 0, 0.25 / 4, 0], atol=1e-6)


def test_categories_numbers_and_missing_values():
    shares = MODEL.transform(DATA.tokens)
    table = medjax.effects(MODEL, DATA.tokens, pd.Series(DATA.labels, name="kind"))
    assert list(table) == ["topic", "term", "estimate", "low", "high", "p_adjusted", "name"]
    row = table.query("topic == 1 and term == 'kind: sailing vs cooking'").iloc[0]
    assert row.estimate == pytest.approx(shares[1::3, 1].mean() - shares[::3, 1].mean(), abs=1e-5)
    assert row.p_adjusted < 1e-9
    stars = [None, "n/a", *np.arange(598) % 3 * 2.5]
    table = medjax.effects(MODEL, DATA.tokens, {"stars": stars})
    assert table.estimate[0] == pytest.approx(stats.linregress(stars[2:], shares[2:, 0]).slope)
    assert len(medjax.effects(MODEL, DATA.tokens[2:], {"a": stars[2:]}, categories=["a"])) == 12


def test_many_small_random_groups_find_nothing():
    groups = np.random.default_rng(1).integers(100, size=600)  # Seed 0 planted the topics.
    table = medjax.effects(MODEL, DATA.tokens, {"group": groups}, categories=["group"])
    assert table.p_adjusted.min() > 0.05


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ({"a": ["x"] * 600}, "the same 'a'"),
        ({"a": DATA.labels, "b": DATA.labels}, "follows from the others"),
        ({"a": DATA.labels[1:]}, "599 values"),
        ({"a": [None] * 600}, "no document has a value of 'a'"),
        ({"a": [f"{i} kg" for i in range(99)] + [None] * 501}, "without units"),
        ({"a": [f"r{i}" for i in range(600)]}, "limit of 500"),
        ({"a": [*range(599), "many"]}, "'many' is not a plain one"),
    ],
)
def test_unusable_covariates_are_refused(covariates, message):
    with pytest.raises(ValueError, match=message):
        medjax.effects(MODEL, DATA.tokens, covariates)


def test_dates_give_a_trend_and_topics_over_time():
    table = medjax.effects(MODEL, DATA.tokens, {"day": DAYS}).set_index(["term", "topic"])
    assert table.high["day: per year", 0] < 0 < table.low["day: per year", 2]
    assert table.estimate["day: 2020-02 vs average", 0] == pytest.approx(0.4, abs=0.05)
    months = medjax.prevalence(MODEL, DATA.tokens, pd.Series(DAYS)).query("topic == 0")
    assert (months.group.iloc[0], months.documents.iloc[0], len(months)) == ("2020-01", 31, 20)
    january = MODEL.transform(DATA.tokens)[np.datetime64("2020-02") > DAYS, 0]
    assert months.share.iloc[0] == pytest.approx(january.mean())


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%S+01:00", "%d/%m/%Y", "%m/%d/%y %I:%M %p"]
    + ["%d.%m.%Y", "%d-%b-%Y %H:%M:%S", "%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%Y年%m月%d日"],
)
def test_dates_as_people_write_them(form):
    days = [datetime.datetime(2024, 3, 4, 15), datetime.datetime(1999, 12, 25)]
    found = read_dates("d", [*(day.strftime(form) for day in days), "", None, pd.NaT])
    assert found.tolist() == [*(day.date() for day in days), None, None, None]


def test_dates_that_are_unclear_are_refused_and_other_text_is_not_dates():
    with pytest.raises(ValueError, match="day or the month"):
        read_dates("d", ["03/04/2025", "05/04/2025"])
    with pytest.raises(ValueError, match="'soon' is not one"):
        read_dates("d", ["2025-01-02", "2025-01-03", "soon"])
    for cells in (["2024.10", "2024.11"], ["May", "June"], ["1.2.3"], [2024, 2025], [""]):
        assert read_dates("d", cells) is None


@pytest.mark.parametrize(
    ("step", "name"),
    [(0.02, "2025-01-01"), (0.3, "week of 2024-12-30"), (5, "2025 Q1"), (20, "2025")],
)
def test_periods_suit_the_span(step, name):
    days = np.datetime64("2025-01-01") + (np.arange(500) * step).astype("m8[D]")
    assert periods(days)[1][0] == name
