"""What follows from a model's declaration: its help, its flags and its reference."""

import doctest
import inspect
import pydoc
from pathlib import Path

import pytest

import medjax
from medjax.estimators import MODELS
from medjax.estimators.declaration import trainable
from medjax.report import reference

KINDS = [MODELS[name] for name in trainable()]


def test_each_model_is_exported_and_is_at_most_three_classes_deep():
    for kind in KINDS:
        assert getattr(medjax, kind.__name__) is kind
        assert sum(each.__module__.startswith("medjax") for each in kind.__mro__) <= 3
        assert issubclass(kind, medjax.Classifier) == kind.head.has_classes
        assert issubclass(kind, medjax.Regressor) == kind.head.has_numbers


def test_help_gives_every_setting_the_attributes_an_example_and_the_paper():
    for kind in KINDS:
        text = inspect.getdoc(kind)
        settings = inspect.signature(kind).parameters
        assert settings.keys() == kind().get_params().keys()
        assert all(f"\n    {name}: " in text for name in (*settings, "topic_word_"))
        assert " ".join(text.split()).count(" Default: ") == len(settings)
        assert ("\n    coef_: " in text) == kind.head.has_labels
        assert text.index("Settings:") < text.index("Example:") < text.index("Reference:")
    assert "code_dropout: The share" in pydoc.render_doc(medjax.ProdLDA)


def test_the_reference_page_is_that_of_the_code():
    page = Path(__file__).parents[2] / "docs" / "reference.md"
    assert page.read_text(encoding="utf-8") == reference.page(), reference.__doc__


def test_a_flags_help_is_the_settings_description(run):
    text = " ".join(run("train", "--help")[1].split())
    assert f"{medjax.NTM.declared_settings['l2'].description} For ntm. Left out: 0.001." in text


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize(
    "owner", [*KINDS, medjax.demo_corpus, medjax.setting], ids=lambda owner: owner.__name__
)
def test_the_example_in_a_docstring_runs(owner):
    example = doctest.DocTestParser().get_doctest(owner.__doc__, {"medjax": medjax}, "", None, 0)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted >= 2
    assert not result.failed
