"""A seed gives the same model with any number of cores."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from medjax.estimators import MODELS
from tests.synthetic import planted_corpus

pytestmark = pytest.mark.optimised
# Between them, these run every sum that a library might split among threads.
NAMES = ["medlda_regressor", "gibbs_medlda", "slda", "ctm", "dmm", "online_lda", "sage", "medstc"]


def large_fits():
    counts, found = planted_corpus(6000).counts, {}
    for name in NAMES:
        model = MODELS[name](n_iter=2).fit(counts, np.arange(6000) % 3)
        found[name] = model.topic_word_, model.transform(counts[:50]), getattr(model, "coef_", 0)
    return found


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cannot limit the cores")
def test_a_seed_gives_the_same_model_on_one_core_as_on_all():
    code = """
import os, pickle, sys
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from tests.every_model.test_cores import large_fits
pickle.dump(large_fits(), sys.stdout.buffer)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        here, alone = large_fits(), pickle.load(process.stdout)
    assert not [
        name for name in NAMES if not all(map(np.array_equal, here[name], alone[name], strict=True))
    ]
