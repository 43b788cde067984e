"""A traced program that is kept between runs stands only for the same work."""

import os

import jax
import numpy as np
import pytest

from medjax.arrays import compiling
from medjax.cli import programs


@pytest.fixture
def run_afresh(tmp_path, monkeypatch):
    """Calls a new function of one name, as a new process would; also says if it was traced."""
    monkeypatch.setattr(jax, "device_count", lambda: 1)
    monkeypatch.setattr(compiling, "intercept", lambda *x: programs.kept_in(tmp_path, *x))

    def run(values, power, name="raised"):
        traced = []

        def raised(values, power):
            traced.append(True)
            return {"result": values ** (power() if callable(power) else power)}

        raised.__qualname__ = name
        result = compiling.bounded_jit(raised, static=(1,))(np.array(values, np.float32), power)
        return result["result"].tolist(), bool(traced)

    return run


def test_it_is_traced_once_for_each_shape_and_static_value(run_afresh):
    assert run_afresh([1, 2], 2) == ([1, 4], True)
    assert run_afresh([3, 4], 2) == ([9, 16], False)
    assert run_afresh([3, 4], 3) == ([27, 64], True)
    assert run_afresh([3], 3) == ([27], True)


def test_it_is_traced_again_if_it_is_damaged_or_the_code_has_changed(
    run_afresh, tmp_path, monkeypatch
):
    run_afresh([2], 2)
    os.truncate(next(tmp_path.iterdir()), 100)
    assert run_afresh([2], 2) == ([4], True)
    assert run_afresh([2], 2) == ([4], False)
    monkeypatch.setattr(programs, "_surroundings", lambda: "another version")
    assert run_afresh([2], 2) == ([4], True)


def test_one_that_depends_on_a_function_or_is_a_closure_is_not_kept(run_afresh, tmp_path):
    assert run_afresh([2], lambda: 3) == ([8], True)
    assert run_afresh([2], 3, name="run.<locals>.raised") == ([8], True)
    assert not any(tmp_path.iterdir())
