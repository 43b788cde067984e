"""Train on several devices or processes: their flags, each one's part of the data, and failure."""

import contextlib
import os
import re
import sys
import traceback
from collections.abc import Iterator

import jax
import numpy as np
from absl import flags

from medjax.arrays.processes import ProcessGroup
from medjax.data.dataset import Dataset, WordCounts

LOST_AFTER = 30  # seconds without a heartbeat
LOST = "another process has stopped; start them all again with --resume, in any number"
_WINDOW = 32  # documents a process, among which long and short ones are evened out


def define(values: flags.FlagValues) -> None:
    description = "HOST:PORT of process 0, to train on several; auto asks Slurm or the like."
    flags.DEFINE_string("coordinator", None, description, values)
    flags.DEFINE_integer("n_processes", None, "With --coordinator, how many.", 1, None, values)
    flags.DEFINE_integer("process_id", None, "Which this is, from 0.", 0, None, values)


def start(values: flags.FlagValues) -> None:
    """Join the other processes, if there are any. It must come before any use of a device."""
    address, size, rank = values.coordinator, values.n_processes, values.process_id
    if not address and (size, rank) != (None, None):
        raise ValueError("--n_processes and --process_id need --coordinator=HOST:PORT")
    if address not in (None, "auto"):
        if size is None or rank is None or rank >= size:
            raise ValueError("--coordinator needs --n_processes, and a --process_id below that")
        if not address.rpartition(":")[2].isdecimal():
            raise ValueError(f"--coordinator must be HOST:PORT or auto; got {address!r}")
    if address and values.n_devices == 1 and size != 1:
        raise ValueError("--n_devices counts those of all the processes; raise it, or drop it")
    if (each := (values.n_devices or 1) // (size or 1)) > 1:
        with contextlib.suppress(RuntimeError):  # JAX has started, and its devices must do.
            jax.config.update("jax_num_cpu_devices", each)
    if address:
        address = None if address == "auto" else address
        jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
        # Left to itself, the coordinator would listen on every interface.
        jax.distributed.initialize(
            address,
            size,
            rank,
            coordinator_bind_address=address,
            heartbeat_timeout_seconds=LOST_AFTER,
        )


def own_rows(data: Dataset, group: ProcessGroup) -> Dataset:
    """This process's share of one file: about as much text as any other's, all the way through."""
    if group.size == 1:
        return data
    counts = data.documents.counts if isinstance(data.documents, WordCounts) else data.documents
    sizes = np.array([*map(len, data.texts)]) if data.texts else np.diff(counts.indptr)
    ranked = np.lexsort((sizes, np.arange(len(sizes)) // (_WINDOW * group.size)))
    turn = np.arange(len(sizes)) % (2 * group.size)
    return data.subset(np.sort(ranked[np.minimum(turn, 2 * group.size - 1 - turn) == group.rank]))


@contextlib.contextmanager
def explaining_losses() -> Iterator[None]:
    """An exchange with a process that has gone fails in the words of the transport."""
    try:
        yield
    except Exception as error:
        if not jax.distributed.is_initialized():
            raise
        if re.search("Gloo|NCCL", str(error)):
            raise ValueError(LOST) from None
        if not isinstance(error, ValueError | OSError):
            traceback.print_exc()
            leave(1)
        raise


def leave(status: int) -> int:
    """End a failed run. An ordinary exit would wait for the others, as they wait for this one."""
    if jax.distributed.is_initialized():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    return status
