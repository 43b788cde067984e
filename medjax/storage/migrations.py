"""Bring a file of an earlier format up to the next, in place. Entry n starts from version n + 1."""

from typing import Any


def _from_1(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """It had only MedLDA, and neither tuning nor characters."""
    if "run" in header:
        header["run"] |= {"model": "medlda", "characters": False, "tuning": None}
        header["run"]["block_tokens"] = 2**19
        for name in {"multipliers", "coef"} & arrays.keys():
            arrays[f"state.{name}"] = arrays.pop(name)
    else:
        header["tuning"] = None
        if rules := header["vocabulary"]["tokenizer"]:
            rules["characters"] = False


def _from_2(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """It split words by earlier rules, and did not remember its training file's columns."""
    if "run" in header:
        # Runs that had no `doc_start` began without one.
        header["run"] = {"doc_start": 0.0} | header["run"] | {"tokenizer_edition": 1}
    else:
        header["layout"], header["vocabulary"]["unseen"] = None, []
        if rules := header["vocabulary"]["tokenizer"]:
            rules |= {"edition": 2, "turkish": False}


MIGRATIONS = (_from_1, _from_2)
