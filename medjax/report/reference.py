"""The reference page of the models and their settings, made from their declarations.

python -m medjax.report.reference > docs/reference.md
"""

import re
from collections.abc import Mapping

from medjax.estimators import MODELS, common_settings, neural, regularized, variational
from medjax.estimators.base import TopicModel
from medjax.estimators.declaration import describe, describe_default, trainable
from medjax.estimators.settings import Setting
from medjax.estimators.supervised import Classifier, Regressor
from medjax.report.tables import markdown

_INTRODUCTION = """\
# Models and their settings

`python -m medjax.report.reference` writes this page from the code, where `help(medjax.LDA)` says \
the same, with an example. [models.md](models.md) helps to choose.

Each setting is an argument of the class and a flag of `medjax train`, but for those marked as \
Python only; [input.md](input.md#words) has the flags for stop words, and `--seed` is \
`random_state`. One that you leave out takes the default, and `settings_` records it. K is the \
number of topics, D of documents and V of words, and N is the mean length of a document."""

type Declared = Mapping[str, Setting]


def page() -> str:
    """In Markdown. What many models share is listed once."""
    shared = common_settings.WORDS | common_settings.RUN
    groups: dict[str, Declared] = {
        "Classifiers under a regulariser": _without(Classifier.declared_settings, shared),
        "Regressors": _without(Regressor.declared_settings, shared),
        "LDA without labels": _without(regularized.RegularizedLDA.declared_settings, shared),
        "Auto-encoders": _without(variational.Autoencoder.declared_settings, shared),
    }
    groups["Neural models"] = {name: groups["Auto-encoders"][name] for name in neural.SETTINGS}
    groups["Auto-encoders"] = _without(groups.pop("Auto-encoders"), groups["Neural models"])
    models = [MODELS[name] for name in trainable()]
    models.sort(key=lambda model: (not model.head.has_labels, model.name != "medlda"))
    index = [["Class", "`--model`", "Labels", "What it is"], *map(_index_row, models)]
    sections = [_model(model, shared, groups) for model in models]
    sections.append(f"## Every model\n\n{_table(shared)}")
    sections += [f"## {title}\n\n{_table(settings)}" for title, settings in groups.items()]
    return "\n\n".join([_INTRODUCTION, markdown(index), *sections]) + "\n"


def _without(settings: Declared, others: Declared) -> dict[str, Setting]:
    return {name: each for name, each in settings.items() if others.get(name) != each}


def _link(title: str) -> str:
    return f"[{title}](#{title.lower().replace(' ', '-')})"


def _index_row(model: type[TopicModel]) -> list[str]:
    labels = "Classes" if model.head.has_classes else "A number" if model.head.has_numbers else ""
    return [_link(model.__name__), f"`{model.name}`", labels, model.story.partition("\n")[0]]


def _model(model: type[TopicModel], shared: Declared, groups: Mapping[str, Declared]) -> str:
    """Each group whose settings it has is linked, unless an earlier one has covered those."""
    own, links, covered = (
        _without(model.declared_settings, shared),
        [_link("Every model")],
        set[str](),
    )
    for title, settings in sorted(groups.items(), key=lambda group: -_matches(own, group[1])):
        if settings.keys() <= model.declared_settings.keys() - covered:
            own, covered = _without(own, settings), covered | settings.keys()
            links.append(_link(title))
    about, reference = re.split(r"\n\nExample:.*\n\nReference:", model.story, flags=re.DOTALL)
    text = " ".join(about.split())
    parts = [f"## {model.__name__}", text, f"From {' '.join(reference.split())}"]
    parts.append(
        f"It has the settings of: {'; '.join(links)}."
        + " These add to them, or differ:" * bool(own)
    )
    return "\n\n".join(parts + [_table(own)] * bool(own))


def _matches(settings: Declared, group: Declared) -> int:
    return len(group) - len(_without(group, settings))


def _table(settings: Declared) -> str:
    rows = [["Setting", "Meaning", "Default", 'With `preset="paper"`']]
    for name, each in settings.items():
        default, paper = describe_default(each), describe_default(each, "paper")
        meaning = describe(each) + " Python only." * (not each.is_flag)
        rows.append([f"`{name}`", meaning, default, paper if paper != default else ""])
    return markdown(rows if any(row[-1] for row in rows[1:]) else [row[:-1] for row in rows])


if __name__ == "__main__":
    print(page(), end="")
