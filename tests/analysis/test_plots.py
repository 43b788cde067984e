"""Plots show the model's own figures, and users' text as text."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import medjax

NAME = r"_$5 \fee$"


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO())  # Text that was taken for mathematics fails only here.


@pytest.fixture
def model(text_model):
    return text_model.rename(dict.fromkeys(range(8), NAME))


def test_words(model, ax):
    assert medjax.plot_words(model, 2, ax=ax) is ax
    shown = zip(ax.get_yticklabels(), ax.patches, strict=True)
    assert {x.get_text(): bar.get_width() for x, bar in shown} == dict(
        model.top_words(weights=True)[2]
    )


def test_map(model, ax):
    sizes = medjax.plot_map(model, ax).collections[0].get_sizes()
    assert np.argmax(sizes) == model.topic_table().share.argmax()


def test_over_time(model, planted, ax):
    days = ["2024-01-31", "2024-02-29", "2024-03-31"] * 50
    [line] = medjax.plot_over_time(model, planted.texts, days, [1], ax=ax).lines
    means = model.transform(planted.texts)[:, 1].reshape(50, 3).mean(axis=0)
    np.testing.assert_allclose(line.get_ydata(), means, atol=1e-6)


def test_effects(model, planted, ax):
    table = medjax.effects(model, planted.texts, {NAME: planted.labels})
    points = medjax.plot_effects(table, ax=ax).collections[1].get_offsets()
    assert points[:, 0].tolist() == sorted(table.estimate[table.term == table.term[0]])


def test_confusion(model, planted, ax):
    medjax.plot_confusion(model, planted.texts, ["weather", *planted.labels[1:]], ax)
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "49", (1, 1): "50", (2, 2): "50", (0, 2): "1"}
