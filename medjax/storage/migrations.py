"""Bring a file of an earlier format up to the next, in place. Entry n starts from version n + 1."""

import re
from typing import Any

import numpy as np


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


# Patterns for an array's name in version 3, and what replaces them, in this order.
_RENAMED_IN_4 = {
    r"^own\.state\.": "own.network.",
    r"^(own\.network|state\.network|state\.best)\.0(?=\.)": r"\1.weights",
    r"^(own\.network|state\.network|state\.best)\.1\b": r"\1.buffers",
    r"^state\.optimiser\.(?=count$|mu\.|nu\.)": "state.optimiser.0.",
    r"\.(weights|mu|nu)\.classifier$": r".\1.terms.labels",
    r"^(own|state\.\w+\.buffers)\.rivals\b": r"\1.negatives",
    r"^own\.shape$": "own.feature_shape",
    r"^own\.(carried_)?sizes$": r"own.\1items",
    r"^own\.": "topics.",
}


# How every run went before these settings came. A model ignores those that it lacks.
_BEFORE_4: dict[str, Any] = dict.fromkeys(("background", "calibrate", "spectral_start"), False)
_BEFORE_4 |= {"doc_start": 0.0, "tolerance": 0.0, "overlap": 0.0, "reach": 1e10, "svm_passes": 3}


def _from_3(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """It held every model as counts, and named arrays by their places in Python's tuples."""
    settings = header["run"] if "run" in header else header["settings"]
    if header.get("model", settings.get("model")) in ("btm", "online_btm"):
        settings |= {"pair_window": 15, "word_order": False}
    if "topics" not in arrays:  # A regulariser's state keeps its names, which may be a user's.
        for name in list(arrays):
            new = name
            for pattern, replacement in _RENAMED_IN_4.items():
                new = re.sub(pattern, replacement, new)
            arrays[new] = arrays.pop(name)
    if "run" in header:
        settings |= _BEFORE_4 | settings
        if settings.get("covariates"):  # Its digest was of another form.
            del settings["covariates"]
        return

    given = {"word_vectors": "vector_coverage", "covariates": "covariates"}
    header["inputs"] = {name: header[old] for name, old in given.items() if header.get(old)}
    for name, absent in (("tuning", None), ("held_out", None), ("calibration", (1.0, 0.0))):
        header.setdefault(name, absent)
    n_words, n_topics = arrays["counts_shape"]
    words, topics = np.divmod(arrays["counts_cells"], n_topics)
    unseen = header["vocabulary"].pop("unseen")
    is_matrix = header["vocabulary"]["words"] is None
    arrays["seen_words"] = np.isin(
        np.arange(n_words), words if is_matrix else unseen, invert=not is_matrix
    )
    if "beta" not in settings or "topics.feature_shape" in arrays:  # It never had counts.
        values = arrays["counts_values"]
        arrays["topics.topic_sizes"] = sizes = np.bincount(topics, values, n_topics)
        arrays["topics.topic_word"] = np.zeros((n_words, n_topics), np.float32)
        arrays["topics.topic_word"][words, topics] = values / sizes[topics]
        del arrays["counts_shape"], arrays["counts_cells"], arrays["counts_values"]


def _from_4(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Its topics could not be edited, nor a run started from another model."""
    if "run" in header:
        header["run"]["start"] = None
    else:
        header["edits"] = {}


MIGRATIONS = (_from_1, _from_2, _from_3, _from_4)
