"""Time training on one corpus: on processes with a core each, or on an accelerator.

python -m experiments.scaling --corpus=FOLDER --processes=1,2
python -m experiments.scaling --corpus=FOLDER --accelerator
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import psutil
from absl import app, flags, logging
lazy import jax

from experiments.datasets import corpora
from experiments.datasets.corpora import Split
lazy import medjax

_CORPUS = flags.DEFINE_string("corpus", None, "Holds train.jsonl.gz and test.jsonl.gz.")
_PROCESSES = flags.DEFINE_list("processes", ["1", "2"], "The numbers to compare, on Linux.")
_ACCELERATOR = flags.DEFINE_bool("accelerator", False, "Time JAX's first device instead.")
_N_ITER = flags.DEFINE_integer("n_iter", 20, "The iterations to time.", 2)
_MEMBER = flags.DEFINE_string("member", None, "Set by this script for the processes it starts.")
_MEDLDA: dict[str, Any] = {"preset": "paper", "n_topics": 400, "c": 16, "margin": 2}


def main(_: list[str]) -> None:
    warnings.simplefilter("ignore")
    logging.set_verbosity(logging.WARNING)
    if _MEMBER.value:
        print(json.dumps(_member(**json.loads(_MEMBER.value))))
        return
    if not _CORPUS.value:
        raise app.UsageError("give --corpus")
    data = corpora.count_text(Path(_CORPUS.value).expanduser())
    if _ACCELERATOR.value:
        print(json.dumps(_accelerator(data)))
        return
    with tempfile.TemporaryDirectory() as folder:
        data.save(Path(folder))
        for size in map(int, _PROCESSES.value):
            print(json.dumps({"processes": size} | _team(size, folder)), flush=True)


def _accelerator(data: Split) -> dict[str, Any]:
    lda, medlda = medjax.LDA(n_topics=1024), medjax.MedLDA(**_MEDLDA)
    brief, long = (_fit(lda, data, n_iter)["seconds"] for n_iter in (50, 100))
    return {
        "device": jax.devices()[0].device_kind,
        "lda_tokens_a_second": 50 * int(data.x_train.sum()) / (long - brief),
        "medlda_seconds": _fit(medlda, data, _N_ITER.value)["seconds"],
        "medlda_score": medlda.score(data.x_test, data.y_test),
    }


def _team(size: int, folder: str) -> dict[str, float]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-m", "experiments.scaling", f"--n_iter={_N_ITER.value}"]
    jobs = ({"folder": folder, "address": address, "size": size, "rank": i} for i in range(size))
    members = [
        subprocess.Popen([*command, f"--member={json.dumps(job)}"], stdout=subprocess.PIPE)
        for job in jobs
    ]
    outputs = [member.communicate()[0] for member in members]
    return json.loads(outputs[0].splitlines()[-1])


def _member(folder: str, address: str, size: int, rank: int) -> dict[str, float]:
    core = sorted(os.sched_getaffinity(0))[rank]
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, [core])
    if size > 1:
        jax.distributed.initialize(address, size, rank, coordinator_bind_address=address)
    data, model = Split.load(Path(folder)), medjax.MedLDA(**_MEDLDA)
    own = data._replace(x_train=data.x_train[rank::size], y_train=data.y_train[rank::size])
    return _fit(model, own, _N_ITER.value) | model.compare(data.x_test, data.y_test).scores()


def _fit(model: Any, data: Split, n_iter: int) -> dict[str, float]:
    """A warm `fit`. The bytes are all that crossed loopback, beyond those of a fit of one step."""

    def fit(n_iter: int) -> tuple[float, int]:
        start, sent = time.perf_counter(), _loopback_bytes()
        model.set_params(n_iter=n_iter).fit(data.x_train, data.y_train)
        return time.perf_counter() - start, _loopback_bytes() - sent

    (_, setting_up), (seconds, sent) = fit(1), fit(n_iter)
    return {"seconds": seconds, "bytes_an_iteration": (sent - setting_up) / (n_iter - 1)}


def _loopback_bytes() -> int:
    return getattr(psutil.net_io_counters(pernic=True).get("lo"), "bytes_sent", 0)


if __name__ == "__main__":
    app.run(main)
