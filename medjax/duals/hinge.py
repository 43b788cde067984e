"""Block coordinate ascent on the duals of L linear SVMs that share their features.

Task l maximises  ℓ Σ_d μ_dl - ½ ‖κ_l‖²  over 0 ≤ μ_dl ≤ 2c, where κ_l = Σ_d μ_dl y_dl x_d.

Each multiplier in a block of documents takes its own best clipped step from the same κ. Each task
then goes along that direction only as far as its dual rises, so no block lowers it.

A pair of a document and a task that is clear of the margin has μ = 0 and no step to take. With
`shrink`, only the first pass looks at those; later ones cost O(K L_SV) a document, not O(KL).

With n shards, each makes its pass as if all n were moving κ as it does. Since ‖Σ_s Δ_s‖² is at most
n Σ_s ‖Δ_s‖², adding their moves then raises the dual by at least the sum of what each expected.

Relatives of the hinge loss differ only in their `Rule`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays import draws
from medjax.arrays.indexing import (
    ceil_div,
    for_true_entries,
    lane_by_lane,
    take,
    take_cells,
    used_length,
)
from medjax.arrays.naming import saved_as
from medjax.arrays.sharding import Shards, widened
from medjax.duals.features import Features, matmul, sum_over_docs

BLOCK_DOCS = 64
TOLERANCE = 0.1
_FEW_TASKS = 24
_CHUNK_PAIRS = 256
_SPARSE_BELOW = 0.08  # Over this share of the pairs, matrix products are quicker than picking.


class Problem(NamedTuple):
    """The features x_d are `counts[d] / lengths[d]`; they are formed only a block at a time."""

    counts: jax.Array  # [documents, features]
    lengths: jax.Array  # [documents]; a document of length 0 is left out
    labels: jax.Array  # y, [documents, tasks]; ±1, or 0 to leave the pair out
    c: ArrayLike
    margin: ArrayLike  # ℓ
    shards: Shards = Shards()

    @property
    def features(self) -> Features:
        return Features(self.counts, self.lengths, self.shards)

    def curvature(self, features: jax.Array) -> jax.Array:
        return self.shards.count * (features**2).sum(axis=1)


class Block(NamedTuple):
    """Some documents as a step finds them. The last three are [documents, tasks]."""

    docs: jax.Array
    curvature: jax.Array  # ‖x_d‖² times the shards, [documents, 1]
    labels: jax.Array
    multipliers: jax.Array
    scores: jax.Array  # y_dl κ_l · x_d


class Rule(Protocol):
    """A loss whose dual is Σ gains(μ) - ½ ‖κ‖², with concave gains, over a convex set."""

    @property
    def coupled(self) -> bool:
        """Whether the set ties a document's tasks together, so that they must step alike."""

    def best(self, problem: Problem, block: Block) -> jax.Array:
        """Each document's best multipliers, were it the only one to move."""

    def gains(self, problem: Problem, docs: jax.Array, multipliers: jax.Array) -> jax.Array: ...


class Hinge(NamedTuple):
    """The rule of max(0, ℓ - y s)."""

    @property
    def coupled(self) -> bool:
        return False

    def best(self, problem: Problem, block: Block) -> jax.Array:
        return _clip(problem, block.multipliers + (problem.margin - block.scores) / block.curvature)

    def gains(self, problem: Problem, docs: jax.Array, multipliers: jax.Array) -> jax.Array:
        return multipliers * problem.margin


@saved_as("multipliers", "coef")
class Solution(NamedTuple):
    multipliers: jax.Array  # μ, [documents, tasks]
    coef: jax.Array  # κ, [tasks, features]


class Ascent(NamedTuple):
    """How a solve went, for each task."""

    passes: jax.Array
    dual: jax.Array


class _Progress(NamedTuple):
    solution: Solution
    passes: jax.Array
    active: jax.Array  # the tasks that have not stopped


def ascend(
    key: jax.Array,
    problem: Problem,
    multipliers: jax.Array,
    max_passes: int,
    tolerance: ArrayLike | None = None,
    shrink: bool = False,
    rule: Rule = Hinge(),
) -> tuple[Solution, Ascent]:
    """Recompute κ from μ, then make passes over the documents in random order.

    A task stops after `max_passes`, or once a pass raises its dual by less than `tolerance`.
    """
    if (shrink or tolerance is not None) and not isinstance(rule, Hinge):
        raise ValueError("only the hinge rule can shrink or stop at a tolerance")
    # Each line search feeds the next, and 20 of them can magnify a rounding error 10,000 times.
    solve = lane_by_lane(partial(_ascend, shrink))
    return solve(key, problem, multipliers, max_passes, tolerance, rule)


def _ascend(
    shrink: bool,
    key: jax.Array,
    problem: Problem,
    multipliers: jax.Array,
    max_passes: ArrayLike,
    tolerance: ArrayLike | None,
    rule: Rule,
) -> tuple[Solution, Ascent]:
    n_docs, n_tasks = problem.labels.shape
    chex.assert_shape(problem.counts, (n_docs, None))
    chex.assert_shape(problem.lengths, (n_docs,))
    chex.assert_shape(multipliers, (n_docs, n_tasks))
    visit_all = partial(_visit_all, rule)
    block_docs = min(widened(BLOCK_DOCS), n_docs)
    blocks = jnp.arange(ceil_div(n_docs, block_docs))[:, None]
    n_blocks = jnp.maximum(ceil_div(used_length(problem.lengths > 0), block_docs), 1)
    seed = draws.make_seeds(key, 1)[0]

    def make_pass(visit: Callable[..., Any], problem: Problem, progress: _Progress) -> _Progress:
        # A block takes one document from each stretch of the corpus, and each pass turns every
        # stretch by a random amount. That mixes a file sorted by label, without a sort.
        stretches = jnp.arange(block_docs, dtype=jnp.int32)
        turns = (draws.uniform(seed, stretches, progress.passes.max()) * n_blocks).astype(jnp.int32)
        order = stretches * n_blocks + (turns + blocks) % n_blocks
        order = jnp.where(blocks < n_blocks, order, n_docs)  # Padding documents are left out.
        solution, gain = visit(problem, progress.solution, order, progress.active)
        if problem.shards.count > 1:
            start = progress.solution.coef
            change, gain = problem.shards.sum((solution.coef - start, gain))
            solution = solution._replace(coef=start + change / problem.shards.count)
        active = progress.active if tolerance is None else progress.active & (gain >= tolerance)
        return _Progress(solution, progress.passes + progress.active, active)

    def run(visit: Any, problem: Problem, progress: _Progress, worth_it: Any = None) -> _Progress:
        def goes_on(progress: _Progress) -> jax.Array:
            unfinished = (progress.passes.max() < max_passes) & progress.active.any()
            return unfinished & worth_it(progress) if worth_it else unfinished

        return lax.while_loop(goes_on, partial(make_pass, visit, problem), progress)

    def converge(problem: Problem, progress: _Progress) -> _Progress:
        """Each time half the tasks have stopped, go on with the other half alone."""
        if len(progress.active) <= _FEW_TASKS:
            return run(visit_all, problem, progress)
        half = ceil_div(len(progress.active), 2)
        progress = run(visit_all, problem, progress, lambda now: now.active.sum() > half)
        tasks = jnp.argsort(~progress.active)[:half]
        axes = _Progress(Solution(np.s_[:, tasks], tasks), tasks, tasks)  # type: ignore[arg-type]
        part = jax.tree.map(lambda array, index: array[index], progress, axes)
        part = converge(problem._replace(labels=jnp.asarray(problem.labels)[:, tasks]), part)
        return jax.tree.map(
            lambda array, index, new: array.at[index].set(new), progress, axes, part
        )

    solution = Solution(multipliers, coefficients(problem, multipliers))
    progress = _Progress(solution, jnp.zeros(n_tasks, jnp.int32), jnp.ones(n_tasks, bool))
    if shrink:
        needs_all = partial(_needs_all, problem.shards)
        progress = run(_visit_support, problem, run(visit_all, problem, progress, needs_all))
    elif tolerance is None:
        progress = run(visit_all, problem, progress)
    else:
        progress = converge(problem, progress)
    solution, passes, _ = progress
    return solution, Ascent(passes, dual_objective(problem, solution, rule))


def coefficients(problem: Problem, multipliers: jax.Array) -> jax.Array:
    """κ_l = Σ_d μ_dl y_dl x_d."""
    return problem.features.weighted_sum(
        lambda docs, _: take(multipliers, docs) * take(problem.labels, docs)
    )


def dual_objective(problem: Problem, solution: Solution, rule: Rule) -> jax.Array:
    """Each task's dual."""
    gains = rule.gains(problem, jnp.arange(len(problem.lengths)), solution.multipliers)
    return problem.shards.sum(gains.sum(axis=0)) - 0.5 * (solution.coef**2).sum(axis=1)


def _needs_all(shards: Shards, progress: _Progress) -> jax.Array:
    crowded = shards.sum((progress.solution.multipliers > 0).mean()) > _SPARSE_BELOW * shards.count
    return crowded | (progress.passes.max() == 0)


def _visit_all(
    rule: Rule, problem: Problem, solution: Solution, order: jax.Array, active: jax.Array
) -> tuple[Solution, jax.Array]:
    """A pass over every pair, a block of documents at a time; also what each task's dual gained."""

    def run_block(number: jax.Array, carry: tuple[Solution, jax.Array]) -> Any:
        ((multipliers, coef), gained), docs = carry, order[number]
        rows, usable = problem.features.usable(docs)
        features, old = problem.features.of(rows), take(multipliers, rows)
        labels = jnp.where(usable[:, None], take(problem.labels, rows), 0).astype(jnp.float32)
        scores = labels * matmul(features, coef.T)
        curvature = problem.curvature(features)[:, None]
        best = rule.best(problem, Block(rows, curvature, labels, old, scores))
        best = jnp.where((labels != 0) & active, best, old)
        # Gains are concave, so part of the way earns at least its share of this.
        rise = rule.gains(problem, rows, best) - rule.gains(problem, rows, old)
        slope = (rise - (best - old) * scores).sum(axis=0)
        coef_direction = sum_over_docs((best - old) * labels, features)
        coef, step, gain = _line_search(problem, coef, coef_direction, slope, rule.coupled)
        multipliers = multipliers.at[docs].set(_between(old, best, step), mode="drop")
        return Solution(multipliers, coef), gained + gain

    n_blocks = used_length(order[:, 0] < len(problem.lengths))
    return lax.fori_loop(0, n_blocks, run_block, (solution, jnp.zeros(len(active), jnp.float32)))


def _visit_support(
    problem: Problem, solution: Solution, order: jax.Array, active: jax.Array
) -> tuple[Solution, jax.Array]:
    """The same, over the pairs with μ > 0 alone."""
    n_docs, n_tasks = problem.labels.shape
    order = order.reshape(-1)
    support = (solution.multipliers > 0).at[order].get(mode="fill", fill_value=False) & active

    def run_pairs(carry: tuple[Solution, jax.Array], pairs: jax.Array, live: jax.Array) -> Any:
        (multipliers, coef), gained = carry
        docs, tasks = jnp.minimum(take(order, pairs // n_tasks), n_docs - 1), pairs % n_tasks
        features, old = problem.features.of(docs), take_cells(multipliers, docs, tasks)
        labels = take_cells(problem.labels, docs, tasks).astype(jnp.float32)
        gradient = problem.margin - labels * (features * take(coef, tasks)).sum(axis=1)
        best = _clip(problem, old + gradient / problem.curvature(features))
        direction = jnp.where(live, best - old, 0)
        by_task = partial(jax.ops.segment_sum, segment_ids=tasks, num_segments=n_tasks)
        coef_direction = by_task((direction * labels)[:, None] * features)
        coef, step, gain = _line_search(
            problem, coef, coef_direction, by_task(gradient * direction)
        )
        new = _clip(problem, old + take(step, tasks) * direction)
        multipliers = multipliers.at[jnp.where(live, docs, n_docs), tasks].set(new, mode="drop")
        return Solution(multipliers, coef), gained + gain

    # A chunk's line search reads all of κ, so it needs about as many pairs as there are tasks.
    chunk, start = max(widened(_CHUNK_PAIRS), n_tasks), (solution, jnp.zeros(n_tasks, jnp.float32))
    return for_true_entries(support.reshape(-1), chunk, run_pairs, start)


def _line_search(
    problem: Problem,
    coef: jax.Array,
    coef_direction: jax.Array,
    slope: jax.Array,
    coupled: bool = False,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The new κ, the share of its direction that each task went, and what its dual gained."""
    bend = problem.curvature(coef_direction)
    rise, fall = (slope.sum(keepdims=True), bend.sum(keepdims=True)) if coupled else (slope, bend)
    step = jnp.where(fall > jnp.maximum(rise, 0), jnp.maximum(rise, 0) / fall, 1)
    coef += problem.shards.count * step[:, None] * coef_direction
    return coef, step, step * (slope - 0.5 * step * bend)


def _between(old: jax.Array, new: jax.Array, step: jax.Array) -> jax.Array:
    """Rounding must not carry a multiplier past its bound."""
    return jnp.clip(old + step * (new - old), jnp.minimum(old, new), jnp.maximum(old, new))


def _clip(problem: Problem, multipliers: jax.Array) -> jax.Array:
    return jnp.clip(multipliers, 0, 2 * problem.c)
