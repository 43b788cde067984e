"""A fitted model to a file and back. The same code serves every model."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from medjax.data.dataset import Layout
from medjax.estimators.declaration import MODELS
from medjax.estimators.family import Trained
from medjax.estimators.fitted import Edits, Learnt
from medjax.estimators.training_set import TrainingSet
from medjax.paths import PathLike, as_path
from medjax.storage import archive, parts
from medjax.training.loop import History

_LEARNT = "topics."  # Opens the name of each array of a `Learnt`.


@dataclasses.dataclass
class Provenance:
    """How a model came to be. `medjax train` adds the last two."""

    history: History = dataclasses.field(default_factory=list)
    hashes: np.ndarray = dataclasses.field(default_factory=lambda: np.empty(0, np.uint64))
    tuning: list[dict[str, Any]] | None = None
    layout: Layout | None = None
    held_out: dict[str, Any] | None = None

    @classmethod
    def of(cls, data: TrainingSet, history: History) -> Provenance:
        hashes = np.unique(data.group.concatenate(data.hashes))
        if data.start and data.start.carried:
            hashes = np.union1d(hashes, data.start.hashes)
        return cls(history, hashes, data.tuning)


def save(
    path: PathLike, name: str, params: dict[str, Any], trained: Trained, provenance: Provenance
) -> None:
    """Write the model called `name`, which was given the settings `params`."""
    learnt = trained.learnt
    header, arrays = trained.head.pack() if trained.head else ({}, {})
    header |= {
        "model": name,
        "params": params,
        "settings": learnt.settings._asdict(),
        "inputs": dict(learnt.inputs),
        "edits": learnt.edits._asdict(),
        "vocabulary": parts.pack_vocabulary(learnt.vocabulary),
        "history": provenance.history,
        "tuning": provenance.tuning,
        "layout": provenance.layout and provenance.layout._asdict(),
        "held_out": provenance.held_out,
    }
    arrays |= {"seen_words": learnt.vocabulary.seen, "training_hashes": provenance.hashes}
    own = dict(learnt.arrays)
    if "counts" in own:
        arrays |= parts.pack_counts(own.pop("counts"))
    arrays |= {_LEARNT + name: array for name, array in own.items()}
    archive.write(as_path(path) / archive.MODEL, header, arrays)


def load(path: PathLike, tokenizer: Callable | None = None) -> Any:
    """Open a model that `save` or `medjax train` wrote. It runs no code from the file.

    Args:
        path: the folder.
        tokenizer: a model that was trained with your own needs it again to read raw text.
    """
    header, arrays = archive.read(as_path(path) / archive.MODEL)
    if header.get("model") not in MODELS:
        raise ValueError(
            f"{path} holds an unknown model, {header.get('model')!r}; import the file that "
            "defines it, name that file with --plugin, or upgrade medjax"
        )
    try:
        return _restore(MODELS[header["model"]], header, arrays, tokenizer)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"the model in {path} is damaged ({error})") from None


def _restore(
    cls: Any, header: dict[str, Any], arrays: parts.Arrays, tokenizer: Callable | None
) -> Any:
    settings = cls.settings_type(**header["settings"])
    vocabulary = parts.unpack_vocabulary(header["vocabulary"], arrays["seen_words"], tokenizer)
    own = {name.removeprefix(_LEARNT): x for name, x in arrays.items() if name.startswith(_LEARNT)}
    if "counts_shape" in arrays:
        own["counts"] = parts.unpack_counts(arrays)
    learnt = Learnt(settings, vocabulary, own, header["inputs"], Edits(**header["edits"]))
    n_topics = len(learnt.edits.groups) or settings.n_topics
    if len(learnt.edits.names) not in (0, n_topics):
        raise ValueError("its topics and their names differ in number")
    head = cls.head.unpack(header, arrays, n_topics)
    layout = header["layout"] and Layout(**header["layout"])
    provenance = Provenance(
        header["history"], arrays["training_hashes"], header["tuning"], layout, header["held_out"]
    )
    model = cls(**header["params"], tokenizer=tokenizer).become(Trained(learnt, head), provenance)
    if model.word_topic_counts_.shape != (len(vocabulary.seen), n_topics):
        raise ValueError("its vocabulary and its topics differ in size")
    return model
