"""The estimator of LDA under any regulariser: its settings, and how it is fitted."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Sequence
from typing import Any, Self

import jax
import numpy as np

from medjax.corpus import Corpus, Schedule, check_table_sizes, round_up
from medjax.data.documents import Vocabulary, row_hashes
from medjax.estimators.averaging import Pool
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import Settings, plain, setting, specs
from medjax.estimators.topic_model import SEEDS, TopicModel, warn_of_empty
from medjax.models import lda
from medjax.regularizers.base import Regularizer
from medjax.storage.checkpoint import Checkpoint
from medjax.team import Team, widened
from medjax.training import loop, memory
from medjax.training.placement import Placement, choose_devices
from medjax.training.run import Run, Sample

_log = logging.getLogger("medjax")
_FACTOR_ROUNDS = 32  # Tokens that move together overshoot a factor that depends on them all.
_FACTOR_ROUND_TOKENS = 2**11


class RegularizedLDA(TopicModel):
    """The base of every model that is LDA and a regulariser; a subclass supplies `regularizer`.

    `x` is a list of texts, a list of token lists or a documents x words count matrix. A setting
    left at None takes the preset's value, and `settings_` holds them all as resolved.
    """

    preset: str = setting(
        "auto suits the settings to the corpus; paper is the published algorithm alone.",
        "auto",
        str,
        choices=("auto", "paper"),
        recorded=False,
    )
    n_topics: int | None = setting("The number of topics, K.", kind=int)
    n_iter: int | None = setting("The sweeps over the corpus.", kind=int)
    alpha: float | None = setting("The prior on a document's topics.")
    beta: float | None = setting("The prior on a topic's words.")
    epsilon: float | None = setting("The rejection sampler's threshold.", low=0, high=np.inf)
    damp_counts: bool | None = setting("Count a word's n repeats as ceil(log2(1 + n)).", kind=bool)
    rounds: int | None = setting("The parts in which a document is resampled.", kind=int)
    samples: int | None = setting("The later iterations that are averaged.", kind=int)
    inference_steps: int | None = setting("The EM steps on a new document.", kind=int)
    n_devices: int | None = setting("The devices to train on.", kind=int, recorded=False)

    def regularizer(self, data: TrainingSet) -> Regularizer:
        """Build it from `data.targets`, `data.settings` and `data.vocabulary`."""
        raise NotImplementedError

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        """Values for the settings left at None. One may be a function of those before it."""
        suited = max(min(round_up(data.n_tokens // 1000), 100), 10)
        return {
            "n_topics": suited,
            "n_iter": 100,
            "alpha": lambda s: 10 / s.n_topics,
            "beta": 0.01,
            "epsilon": lambda s: 2 / s.n_topics,
            "damp_counts": False,
            "rounds": 0,  # until the regulariser's kind is known
            "samples": 1,
            "inference_steps": 20,
        }

    def fit(self, x: Any, y: Any = None, checkpoint: Checkpoint | None = None) -> Self:
        """Learn the vocabulary and the model, replacing any earlier fit."""
        return self.fit_prepared(self.prepare(x, y, checkpoint), checkpoint)

    def prepare(self, x: Any, y: Any = None, checkpoint: Checkpoint | None = None) -> TrainingSet:
        """The first half of `fit`: check and count the data, and resolve the settings.

        Settings left at None are those of the `checkpoint`, if there is one, whatever today's
        defaults are.
        """
        self.check_settings()
        team = choose_devices(self.n_devices)[0]
        if self.phrases and team.size > 1:
            raise ValueError("phrases needs one process, since it counts every pair of words")
        saved = checkpoint.saved_run(model=self.name, preset=self.preset) if checkpoint else {}
        given = {name: plain(x) for name, x in self.get_params().items() if x is not None}
        given = {"seed": team.gather_json(secrets.randbelow(SEEDS))[0]} | saved | given
        codec, targets = self._learn_targets(y, team)
        tokenizer = self._tokenizer(given.get("characters", self._counts_characters()))
        vocabulary, counts = Vocabulary.learn(x, tokenizer, self.min_df, self.max_df, team)
        n_docs = counts.shape[0]
        targets = np.zeros((n_docs, 0), np.int8) if targets is None else targets
        if n_docs != len(targets):
            raise ValueError(f"x has {n_docs:,} documents but y has {len(targets):,} labels")
        hashes, tuning = row_hashes(counts), saved.get("tuning")
        data = TrainingSet(
            vocabulary, counts, hashes, codec, targets, Settings(), tuning=tuning, team=team
        )
        if not data.n_tokens:
            raise ValueError("every document is empty: there are no words to train on")
        data = data._replace(settings=self._resolve(data, given))
        team.agree("their model or its settings", [self.name, data.settings._asdict()])
        check_table_sizes(n_docs, counts.shape[1], data.settings.n_topics, targets.shape[1])
        data = self._scheduled(data, saved.get("block_tokens"))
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
        settings, (team, mesh) = data.settings, choose_devices(self.n_devices)
        identity = self._identity(data) if checkpoint else {}
        resuming = checkpoint and checkpoint.saved_run(**identity)
        order, places = data.order(checkpoint.order() if checkpoint and resuming else None)
        placement = Placement(settings.damped(data.counts), places, data.schedule, team, mesh)

        def build(rows: np.ndarray, n_docs: int) -> Regularizer:
            return self.regularizer(data.subset(rows).padded(n_docs))

        run = Run(placement, build, _hyper(settings), self._config(settings))
        word_topic, history = run.train(
            settings.seed,
            settings.n_iter,
            settings.earlier_samples,
            self.verbose and team.rank == 0,
            checkpoint,
            identity,
            order,
        )
        return self._adopt(data, placement.host_corpus(), word_topic, history, run.samples)

    def core_arguments(
        self, data: TrainingSet
    ) -> tuple[tuple[Corpus, Regularizer, lda.Hyper], lda.Config]:
        """What `models.lda.init` and `step` take after the key and the state, for one device."""
        corpus = data.corpus()
        regularizer = jax.device_put(self.regularizer(data.padded(corpus.n_docs)))
        return (corpus, regularizer, _hyper(data.settings)), self._config(data.settings)

    def adopt(
        self,
        data: TrainingSet,
        corpus: Corpus,
        state: tuple[Any, Any],
        history: loop.History,
        earlier: Sequence[Sample] = (),
    ) -> Self:
        """Become the model of a state that the core reached, averaged with `earlier` samples."""
        word_topic = np.asarray(state[0].counts.word_topic)
        return self._adopt(data, corpus, word_topic, history, [*earlier, Sample.of(state)])

    def memory_needed(self, data: TrainingSet) -> float:
        kept, n_tasks = data.settings.samples * data.settings.is_pooled, data.targets.shape[1]
        here = len(choose_devices(self.n_devices)[1].local_devices)
        return memory.estimate(data.counts, data.settings.n_topics, n_tasks, kept, here)

    def _adopt(
        self,
        data: TrainingSet,
        corpus: Corpus,
        word_topic: np.ndarray,
        history: loop.History,
        samples: list[Sample],
    ) -> Self:
        data = data._replace(settings=data.settings._replace(samples=len(samples)))
        pool = Pool(samples, corpus) if data.settings.is_pooled else None
        self._adopt_classifier(data, pool.coef if pool else samples[0].coef, pool)
        word_topic = data.team.sum(pool.counts) if pool else word_topic[: data.counts.shape[1]]
        self.history_ = history
        self.training_hashes_ = np.unique(data.team.concatenate(data.hashes))
        self._set_topics(data.settings, data.vocabulary, word_topic)
        return self

    def _learn_targets(self, y: Any, team: Team) -> tuple[Any, np.ndarray | None]:
        return None, None

    def _adopt_classifier(self, data: TrainingSet, coef: np.ndarray, pool: Pool | None) -> None:
        pass

    def _counts_characters(self) -> bool:
        return False

    def _config(self, settings: Settings) -> lda.Config:
        return lda.Config(settings.n_topics)

    def _resolve(self, data: TrainingSet, given: dict[str, Any]) -> Settings:
        recorded = {name: spec for name, spec in specs(self).items() if spec.recorded}
        chosen = self.defaults(data) | {name: given[name] for name in recorded if name in given}
        settings = self._settings_type()
        for name, value in chosen.items():
            value = value(settings) if callable(value) else value
            setattr(settings, name, float(value) if recorded[name].kind is float else value)
        if missing := recorded.keys() - chosen.keys():
            raise ValueError(f"{self.name} needs {min(missing)} to be set")
        if settings.samples > settings.n_iter:
            raise ValueError(f"samples cannot be more than n_iter, {settings.n_iter}")
        settings.epsilon = min(settings.epsilon, 1.0)  # λ never exceeds 1.
        settings.seed = given.get("random_state", given["seed"])
        return settings

    def _scheduled(self, data: TrainingSet, block_tokens: int | None) -> TrainingSet:
        """Building the regulariser here also lets it refuse the data before any training."""
        if hasattr(self.regularizer(data), "log_factor"):
            rounds = data.settings.rounds or _FACTOR_ROUNDS
            schedule = Schedule(block_tokens or rounds * widened(_FACTOR_ROUND_TOKENS), rounds, 1)
        else:
            schedule = Schedule(block_tokens, data.settings.rounds or Schedule().rounds)
        settings = data.settings._replace(rounds=schedule.rounds)
        return data._replace(settings=settings, schedule=schedule)

    def _identity(self, data: TrainingSet) -> dict[str, Any]:
        """Equal for two fits only if they pass through the same states."""
        return {
            "model": self.name,
            "preset": self.preset,
            **data.digests(),
            "block_tokens": data.schedule.block_size,
            "characters": bool(data.vocabulary.pieces.size),
            "tuning": data.tuning,
            **data.settings._asdict(),
        }


def _hyper(settings: Settings) -> lda.Hyper:
    return lda.Hyper(*(getattr(settings, name) for name in lda.Hyper._fields))
