"""The names under which arrays are saved."""

from typing import NamedTuple

import numpy as np

from medjax.arrays.naming import leaf_names, saved_as
from medjax.storage import parts


class Plain(NamedTuple):
    inner: dict
    absent: None = None


@saved_as("table", "rest")
class Before(NamedTuple):
    counts: np.ndarray
    other: Plain


@saved_as("table", "rest")
class After(NamedTuple):
    word_topic: np.ndarray
    prior: Plain


def test_a_file_outlives_the_renaming_of_a_field():
    state = Before(np.ones(2), Plain({"b": 2, "a": (3, 4)}))
    names = ["state.table", "state.rest.inner.a.0", "state.rest.inner.a.1", "state.rest.inner.b"]
    assert leaf_names(state, "state") == names
    found = parts.unpack_state(parts.pack_state(state), After(*state))
    assert (found.word_topic.tolist(), found.prior.inner) == ([1, 1], {"a": (3, 4), "b": 2})
