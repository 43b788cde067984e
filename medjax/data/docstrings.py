"""A real corpus that is already on the machine: SciPy's docstrings, labelled by subpackage."""

import importlib
import inspect
import re

from medjax.data.dataset import Dataset

_SUBPACKAGES = """
integrate interpolate linalg ndimage optimize signal sparse spatial special stats
"""
_MIN_CHARACTERS = 80
# Examples and cross-references name their own subpackage, which would give the label away.
_TAIL = re.compile(r"^\s*(Examples|See Also)\n\s*-{3,}.*", re.DOTALL | re.MULTILINE)
_QUALIFIED_NAME = re.compile(r"scipy(\.\w+)*")


def scipy_docstrings() -> Dataset:
    """The docstrings of SciPy's public functions, classes and methods, each text once."""
    labels: dict[str, str] = {}
    for subpackage in _SUBPACKAGES.split():
        module = importlib.import_module(f"scipy.{subpackage}")
        for name in sorted(module.__all__):
            for member in _with_members(getattr(module, name)):
                text = _QUALIFIED_NAME.sub(" ", _TAIL.sub("", member.__doc__ or ""))
                if len(text) >= _MIN_CHARACTERS:
                    labels.setdefault(text, subpackage)
    return Dataset(list(labels), list(labels.values()))


def demo_corpus() -> tuple[list[str], list[str]]:
    """About 1,500 texts and their labels, to try things on. It needs no network.

    The texts are SciPy's docstrings, and a label is the subpackage that one is from.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> sorted(set(labels))[:3]
        ['integrate', 'interpolate', 'linalg']
    """
    data = scipy_docstrings()
    return data.documents, data.labels


def _with_members(item: object) -> list[object]:
    if not (inspect.isclass(item) or inspect.ismodule(item)):
        return [item] if callable(item) else []
    public = (member for name, member in sorted(vars(item).items()) if not name.startswith("_"))
    return [item, *filter(inspect.isfunction, public)]
