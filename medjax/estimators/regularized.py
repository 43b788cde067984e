"""The estimator of LDA under any regulariser: its settings, and how it is fitted."""

from collections.abc import Sequence
from typing import Any, Self

import jax
import numpy as np

from medjax.arrays.processes import ProcessGroup
from medjax.arrays.sharding import widened
from medjax.corpus import Corpus, Schedule
from medjax.estimators.averaging import Pool
from medjax.estimators.learner import ALPHA, BETA, STEPS, Learner
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import Settings, setting
from medjax.models import lda
from medjax.regularizers.base import Regularizer
from medjax.storage.checkpoint import Checkpoint
from medjax.training import loop, memory
from medjax.training.placement import Placement, choose_devices
from medjax.training.run import Run, Sample

_SAMPLED_TOKENS = 2**27  # Samples are kept in memory, and a large corpus gains little from them.
_FACTOR_ROUNDS = 32  # Tokens that move together overshoot a factor that depends on them all.
_FACTOR_ROUND_TOKENS = 2**11


class RegularizedLDA(Learner):
    """The base of every model that is LDA and a regulariser; a subclass supplies `regularizer`."""

    preset: str = setting(
        "auto suits the settings to the corpus; paper is the published algorithm alone.",
        "auto",
        str,
        choices=("auto", "paper"),
        recorded=False,
    )
    alpha: float | None = setting(ALPHA)
    beta: float | None = setting(BETA)
    epsilon: float | None = setting("The rejection sampler's threshold.", low=0, high=np.inf)
    damp_counts: bool | None = setting("Count a word's n repeats as ceil(log2(1 + n)).", kind=bool)
    rounds: int | None = setting("The parts in which a document is resampled.", kind=int)
    samples: int | None = setting("The later iterations that are averaged.", kind=int)
    inference_steps: int | None = setting(STEPS, kind=int)
    n_devices: int | None = setting("The devices to train on.", kind=int, recorded=False)

    def regularizer(self, data: TrainingSet) -> Regularizer:
        """Build it from `data.targets`, `data.settings` and `data.vocabulary`."""
        raise NotImplementedError

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        most = min(12, _SAMPLED_TOKENS // data.n_tokens)
        return super().defaults(data) | {
            "alpha": lambda s: 10 / s.n_topics,
            "beta": 0.01,
            "epsilon": lambda s: 2 / s.n_topics,
            "damp_counts": False,
            "rounds": 0,  # until the regulariser's kind is known
            "samples": 1
            if self.preset == "paper"
            else lambda s: max(min(most, 3 * s.n_iter // 5), 1),
            "inference_steps": 20,
        }

    def process_group(self) -> ProcessGroup:
        return choose_devices(self.n_devices)[0]

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        settings, (group, mesh) = data.settings, choose_devices(self.n_devices)
        identity = self._identity(data) if checkpoint else {}
        resuming = checkpoint and checkpoint.saved_run(**identity)
        order, places = data.order(checkpoint.order() if checkpoint and resuming else None)
        placement = Placement(settings.damped(data.counts), places, data.schedule, group, mesh)

        def build(rows: np.ndarray, n_docs: int) -> Regularizer:
            return self.regularizer(data.subset(rows).padded(n_docs))

        run = Run(placement, build, _hyper(settings), self._config(settings))
        word_topic, own, history = run.train(
            settings.seed,
            settings.n_iter,
            settings.earlier_samples,
            self.verbose and group.rank == 0,
            checkpoint,
            identity,
            order,
            settings.heat,
        )
        return self._adopt(data, placement.host_corpus(), word_topic, own, history, run.samples)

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
        return self._adopt(
            data, corpus, word_topic, state[1], history, [*earlier, Sample.of(state)]
        )

    def memory_needed(self, data: TrainingSet) -> float:
        kept, n_tasks = data.settings.samples * data.settings.is_pooled, data.targets.shape[1]
        here = len(choose_devices(self.n_devices)[1].local_devices)
        return memory.estimate(data.counts, data.settings.n_topics, n_tasks, kept, here)

    def _adopt(
        self,
        data: TrainingSet,
        corpus: Corpus,
        word_topic: np.ndarray,
        own: Any,
        history: loop.History,
        samples: list[Sample],
    ) -> Self:
        data = data._replace(settings=data.settings._replace(samples=len(samples)))
        pool = Pool(samples, corpus) if data.settings.is_pooled else None
        self._adopt_classifier(data, pool.coef if pool else samples[0].coef, pool)
        word_topic = data.group.sum(pool.counts) if pool else word_topic[: data.counts.shape[1]]
        self.history_ = history
        return self._publish_with(data, word_topic, own)

    def _publish_with(self, data: TrainingSet, word_topic: np.ndarray, own: Any) -> Self:
        """A subclass may keep something of its regulariser's last state."""
        return self._publish(data, word_topic)

    def _adopt_classifier(self, data: TrainingSet, coef: np.ndarray, pool: Pool | None) -> None:
        pass

    def _config(self, settings: Settings) -> lda.Config:
        return lda.Config(settings.n_topics)

    def _completed(self, data: TrainingSet, saved: dict[str, Any]) -> TrainingSet:
        """Building the regulariser here also lets it refuse the data before any training."""
        if data.settings.samples > data.settings.n_iter:
            raise ValueError(f"samples cannot be more than n_iter, {data.settings.n_iter}")
        block_tokens = saved.get("block_tokens")
        if hasattr(self.regularizer(data), "log_factor"):
            rounds = data.settings.rounds or _FACTOR_ROUNDS
            schedule = Schedule(block_tokens or rounds * widened(_FACTOR_ROUND_TOKENS), rounds, 1)
        else:
            schedule = Schedule(block_tokens, data.settings.rounds or Schedule().rounds)
        epsilon = min(data.settings.epsilon, 1.0)  # λ never exceeds 1.
        settings = data.settings._replace(rounds=schedule.rounds, epsilon=epsilon)
        return data._replace(settings=settings, schedule=schedule)

    def _kind(self) -> dict[str, Any]:
        return super()._kind() | {"preset": self.preset}

    def _identity(self, data: TrainingSet) -> dict[str, Any]:
        return super()._identity(data) | {"block_tokens": data.schedule.block_size}


def _hyper(settings: Settings) -> lda.Hyper:
    return lda.Hyper(**{x: getattr(settings, x) for x in lda.Hyper._fields if x != "heat"})
