"""What every model's fit shares: checking the data, resolving settings, and the run loop."""

import logging
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import jax
import numpy as np

from medjax.arrays.processes import ProcessGroup
from medjax.corpus import check_table_sizes, round_up
from medjax.data.covariates import as_columns
from medjax.data.documents import Limits, Vocabulary, row_hashes
from medjax.data.text.tokenizer import EDITION
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import Settings, setting, specs
from medjax.estimators.topic_model import SEEDS, TopicModel, warn_of_empty
from medjax.storage import parts
from medjax.storage.checkpoint import Checkpoint
from medjax.training import loop, memory

ALPHA, BETA = "The prior on a document's topics.", "The prior on a topic's words."
STEPS = "The steps of inference on a new document."
_log = logging.getLogger("medjax")


class Learner(TopicModel):
    """`x` is a list of texts, a list of token lists or a documents x words count matrix.

    A setting left at None takes the model's default, and `settings_` holds them all as resolved.
    """

    n_topics: int | None = setting("The number of topics, K.", kind=int)
    n_iter: int | None = setting("The passes over the corpus.", kind=int)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        """Values for the settings left at None. One may be a function of those before it."""
        return {"n_topics": max(min(round_up(data.n_tokens // 1000), 100), 10), "n_iter": 100}

    def fit(self, x: Any, y: Any = None, checkpoint: Checkpoint | None = None) -> Self:
        """Learn the vocabulary and the model, replacing any earlier fit."""
        return self.fit_prepared(self.prepare(x, y, checkpoint), checkpoint)

    def prepare(self, x: Any, y: Any = None, checkpoint: Checkpoint | None = None) -> TrainingSet:
        """The first half of `fit`: check and count the data, and resolve the settings.

        Settings left at None are those of the `checkpoint`, if there is one, whatever today's
        defaults are.
        """
        return self._prepare(x, y, checkpoint)

    def _prepare(
        self, x: Any, y: Any, checkpoint: Checkpoint | None, covariates: Any = None
    ) -> TrainingSet:
        self.check_settings()
        group = self.process_group()
        if self.phrases and group.size > 1:
            raise ValueError("phrases needs one process, since it counts every pair of words")
        saved, given = self._given(checkpoint)
        codec, targets = self._learn_targets(y, group)
        characters = given.get("characters", self._counts_characters())
        tokenizer = self._tokenizer(characters, saved.get("tokenizer_edition", EDITION))
        vocabulary, counts = Vocabulary.learn(x, tokenizer, self._limits(), group)
        n_docs = counts.shape[0]
        targets = np.zeros((n_docs, 0), np.int8) if targets is None else targets
        if n_docs != len(targets):
            raise ValueError(f"x has {n_docs:,} documents but y has {len(targets):,} labels")
        hashes, tuning = row_hashes(counts), saved.get("tuning")
        data = TrainingSet(
            vocabulary, counts, hashes, codec, targets, Settings(), tuning=tuning, group=group
        )
        data = data._replace(covariates=as_columns(covariates, n_docs))
        if not data.n_tokens:
            raise ValueError("every document is empty: there are no words to train on")
        data = data._replace(settings=self._resolve(data, given))
        group.agree("their model or its settings", [self.name, data.settings._asdict()])
        check_table_sizes(n_docs, counts.shape[1], data.settings.n_topics, targets.shape[1])
        data = self._completed(data, saved)
        if checkpoint:
            checkpoint.saved_run(**self._identity(data))
        needed = self.memory_needed(data)
        memory.check(needed)
        _log.info(
            f"{data.n_tokens:,} tokens of {counts.shape[1]:,} words; {data.settings.n_topics} "
            f"topics will take about {needed / 1e9:.1f} GB"
        )
        warn_of_empty(counts, "training ignores them")
        return data

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        """The second half of `fit`."""
        raise NotImplementedError

    def process_group(self) -> ProcessGroup:
        """The processes that share a fit."""
        return ProcessGroup()

    def memory_needed(self, data: TrainingSet) -> float:
        return memory.estimate_dense(data.counts, data.settings.n_topics)

    def _train(
        self,
        data: TrainingSet,
        checkpoint: Checkpoint | None,
        core: tuple[Callable, Callable],
        inputs: tuple[Any, ...],
        config: Any,
        jit: bool = True,
    ) -> Any:
        """Run `init` and `step` on one device, and return the last state, on the host."""
        (init, step), settings, resumed = core, data.settings, None
        identity, inputs = self._identity(data) if checkpoint else {}, jax.device_put(inputs)
        if checkpoint and (saved := checkpoint.read(identity)):
            like = jax.eval_shape(lambda key: init(key, *inputs, config), jax.random.key(0))
            resumed = parts.unpack_state(saved[0], like), saved[1]
            if jit and jax.tree.map(np.shape, resumed[0]) != jax.tree.map(lambda x: x.shape, like):
                raise ValueError(f"{checkpoint.path} was laid out for another kind of device")
            _log.info("resuming after iteration %d", len(saved[1]))

        def keep(state: Any, history: loop.History) -> None:
            if checkpoint:
                checkpoint.write_if_due(identity, partial(parts.pack_state, state), history)

        arguments = (inputs, config, settings.seed, settings.n_iter, self.verbose)
        is_done = partial(self._has_converged, settings)
        state, self.history_ = loop.train(init, step, *arguments, resumed, keep, jit, is_done)
        return jax.device_get(state)

    def _has_converged(self, settings: Settings, history: loop.History) -> bool:
        return False

    def _limits(self) -> Limits:
        return Limits(self.min_df, self.max_df, self.max_words)

    def _publish(self, data: TrainingSet, word_topic: np.ndarray, **arrays: Any) -> Self:
        """Become the model of these topics. `arrays` are saved with it, as `arrays_`."""
        self.training_hashes_ = np.unique(data.group.concatenate(data.hashes))
        self.arrays_ = {name: np.asarray(array) for name, array in arrays.items()}
        self._set_topics(data.settings, data.vocabulary, word_topic)
        return self

    def _learn_targets(self, y: Any, group: ProcessGroup) -> tuple[Any, np.ndarray | None]:
        return None, None

    def _counts_characters(self) -> bool:
        return False

    def _completed(self, data: TrainingSet, saved: dict[str, Any]) -> TrainingSet:
        """A subclass's last word on the settings, given those of any checkpoint."""
        return data

    def _given(self, checkpoint: Checkpoint | None) -> tuple[dict[str, Any], dict[str, Any]]:
        """The checkpoint's settings, and those with this model's on top."""
        saved = checkpoint.saved_run(**self._kind()) if checkpoint else {}
        given = {name: x for name, x in self._plain_params().items() if x is not None}
        return saved, {
            "seed": self.process_group().gather_json(secrets.randbelow(SEEDS))[0]
        } | saved | given

    def _resolve(self, data: TrainingSet, given: dict[str, Any]) -> Settings:
        recorded = {name: spec for name, spec in specs(self).items() if spec.recorded}
        chosen = self.defaults(data) | {name: given[name] for name in recorded if name in given}
        settings = self._settings_type()
        for name, value in chosen.items():
            value = value(settings) if callable(value) else value
            setattr(settings, name, float(value) if recorded[name].kind is float else value)
        if missing := recorded.keys() - chosen.keys():
            raise ValueError(f"{self.name} needs {min(missing)} to be set")
        settings.seed = given.get("random_state", given["seed"])
        return settings

    def _kind(self) -> dict[str, Any]:
        return {"model": self.name}

    def _identity(self, data: TrainingSet) -> dict[str, Any]:
        """Equal for two fits only if they pass through the same states."""
        found: dict[str, Any] = {
            "characters": bool(data.vocabulary.pieces.size),
            "tuning": data.tuning,
        }
        if tokenizer := data.vocabulary.tokenizer:
            found["tokenizer_edition"] = tokenizer.edition
        return self._kind() | data.digests() | found | data.settings._asdict()
