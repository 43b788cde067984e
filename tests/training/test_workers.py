"""Fits that run beside the main one, and the programs that a process keeps."""

import gc
import os
import threading
import weakref
from concurrent.futures import CancelledError

import numpy as np
import pytest

import medjax
from medjax.arrays import compiling
from medjax.training import loop, memory, workers
from tests.synthetic import SETTINGS


def test_threads_change_no_result(planted, monkeypatch):
    def fit(n_cores):
        monkeypatch.setattr(os, "process_cpu_count", lambda: n_cores)
        model = medjax.MedLDA(**SETTINGS | {"calibrate": True, "word_terms": True})
        return model.fit(planted.texts, planted.labels).predict_proba(planted.texts)

    np.testing.assert_array_equal(fit(4), fit(1))


@pytest.mark.parametrize(("gigabytes", "expected"), [(64, True), (1, False)])
def test_folds_run_beside_the_fit_only_if_memory_allows(planted, monkeypatch, gigabytes, expected):
    seen, train = [], loop.train
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    monkeypatch.setattr(memory, "available", lambda: gigabytes * 1e9)
    monkeypatch.setattr(loop, "train", lambda *x: seen.append(workers.is_worker()) or train(*x))
    medjax.MedLDA(**SETTINGS | {"calibrate": True}).fit(planted.texts, planted.labels)
    assert len(seen) == 6
    assert any(seen) == expected


def test_an_interruption_stops_the_other_fits():
    started, jobs = threading.Event(), []
    endless = loop.Program(lambda *_: 0, lambda *_: (0, started.set()), (), None, jit=False)

    def interrupted():
        with workers.threads(1) as submit:
            jobs.append(submit(loop.train, endless, 0, 10**9))
            started.wait()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert isinstance(jobs[0].exception(), CancelledError)


def test_only_the_latest_programs_are_kept(monkeypatch):
    kept = weakref.WeakSet()
    monkeypatch.setattr(compiling, "MOST_PROGRAMS", 4)
    monkeypatch.setattr(compiling, "_programs", {})
    monkeypatch.setattr(compiling, "intercept", lambda function, _: kept.add(function) or function)
    add = compiling.bounded_jit(lambda x, number: x + number, static=(-1,))
    for number in range(compiling.MOST_PROGRAMS + 8):
        assert add(np.int32(1), number) == add(np.int32(1), number) == number + 1
    gc.collect()
    assert len(kept) == compiling.MOST_PROGRAMS
