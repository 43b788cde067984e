"""The SVM dual against an independent solver, and the two preprocessings against the formula."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, special

from medjax.duals import hinge
from medjax.regularizers import max_margin

pytestmark = pytest.mark.optimised
ascend = jax.jit(hinge.ascend, static_argnames="shrink")
N_DOCS, N_TASKS = 150, 3


def random_problem(seed, c=1.0, margin=1.0):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(0.5, 4, (N_DOCS, 7)))
    counts[3] = 0
    scores = counts @ rng.normal(size=(7, N_TASKS)) + rng.normal(0, 3, (N_DOCS, N_TASKS))
    labels = np.where(scores > 0, 1, -1).astype(np.int8)
    labels[5], labels[6, 1] = 0, 0
    return hinge.Problem(counts, counts.sum(axis=1), labels, c, margin)


def signed_features(problem, task):
    return problem.labels[:, task, None] * problem.counts / np.maximum(problem.lengths, 1)[:, None]


def solve_with_slsqp(problem, task):
    rows = signed_features(problem, task)
    rows = rows[rows.any(axis=1)]

    def negative_dual(mu):
        coef = mu @ rows
        return coef @ coef / 2 - problem.margin * mu.sum(), rows @ coef - problem.margin

    result = optimize.minimize(
        negative_dual,
        np.zeros(len(rows)),
        jac=True,
        method="SLSQP",
        bounds=[(0, 2 * problem.c)] * len(rows),
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    return -result.fun, result.x @ rows


def from_zero(problem, *limits):
    return ascend(jax.random.key(0), problem, jnp.zeros((N_DOCS, N_TASKS)), *limits)


@pytest.mark.parametrize(("seed", "c", "margin"), [(0, 1.0, 1.0), (1, 3.0, 10.0), (2, 16.0, 0.5)])
def test_the_converged_dual_matches_an_independent_solver(seed, c, margin):
    problem = random_problem(seed, c, margin)
    solution, ascent = from_zero(problem, 3000)
    for task in range(N_TASKS):
        dual, coef = solve_with_slsqp(problem, task)
        assert ascent.dual[task] == pytest.approx(dual, rel=1e-4)
        np.testing.assert_allclose(solution.coef[task], coef, atol=0.01 * np.abs(coef).max())


@pytest.mark.parametrize("seed", range(5))
def test_no_pass_lowers_the_dual_or_leaves_the_box(seed):
    problem = random_problem(seed, c=float(2**seed))
    multipliers, last = jnp.zeros((N_DOCS, N_TASKS)), np.zeros(N_TASKS)
    for key in jax.random.split(jax.random.key(seed), 30):
        (multipliers, coef), _ = ascend(key, problem, multipliers, 1)
        mu = np.asarray(multipliers, np.float64)
        exact = np.stack([mu[:, task] @ signed_features(problem, task) for task in range(N_TASKS)])
        dual = problem.margin * mu.sum(axis=0) - (exact**2).sum(axis=1) / 2
        assert (dual >= last * (1 - 1e-6)).all()
        assert 0 <= mu.min() <= mu.max() <= 2 * problem.c
        np.testing.assert_allclose(coef, exact, atol=1e-3)
        last = dual


def test_setting_stopped_tasks_aside_changes_nothing(monkeypatch):
    problem = random_problem(1, c=8.0)
    together = from_zero(problem, 500, 0.1)
    monkeypatch.setattr(hinge, "_FEW_TASKS", 1)
    start = jnp.zeros((N_DOCS, N_TASKS))
    apart = jax.jit(lambda: hinge.ascend(jax.random.key(0), problem, start, 500, 0.1))()
    assert together[1].passes.min() < together[1].passes.max()
    # Single multipliers are ill-determined, so rounding moves them; κ and the dual are not.
    chex.assert_trees_all_close(apart[1], together[1], rtol=1e-4)
    np.testing.assert_allclose(apart[0].coef, together[0].coef, atol=0.01)
    np.testing.assert_allclose(
        apart[0].coef, hinge.coefficients(problem, apart[0].multipliers), atol=1e-3
    )


def test_shrinking_only_climbs_and_reaches_the_same_optimum(monkeypatch):
    monkeypatch.setattr(hinge, "_SPARSE_BELOW", 1.0)
    monkeypatch.setattr(hinge, "_CHUNK_PAIRS", 32)
    problem = random_problem(0)
    shrunk = jax.jit(lambda key, mu, passes: hinge.ascend(key, problem, mu, passes, shrink=True))
    multipliers = jnp.zeros((N_DOCS, N_TASKS))
    (first, _), one = shrunk(jax.random.key(0), multipliers, 1)
    (later, _), four = shrunk(jax.random.key(0), multipliers, 4)
    assert (four.dual > one.dual).all()
    assert not later[first == 0].any()

    for key in jax.random.split(jax.random.key(1), 200):
        (multipliers, coef), ascent = shrunk(key, multipliers, 10)
    np.testing.assert_allclose(coef, hinge.coefficients(problem, multipliers), atol=1e-3)
    optima = [solve_with_slsqp(problem, task)[0] for task in range(N_TASKS)]
    np.testing.assert_allclose(ascent.dual, optima, rtol=1e-4)


def test_empty_documents_and_unknown_labels_keep_zero_multipliers():
    multipliers = np.asarray(from_zero(random_problem(0), 5)[0].multipliers)
    assert not multipliers[[3, 5]].any()
    assert multipliers[6, 1] == 0
    assert multipliers.any()


def test_each_task_stops_at_its_first_pass_that_gains_too_little():
    problem = random_problem(1, c=8.0)
    passes = np.asarray(from_zero(problem, 500, 0.1)[1].passes)
    duals = [np.zeros(N_TASKS)] + [from_zero(problem, n + 1)[1].dual for n in range(passes.max())]
    assert passes.min() > 1
    np.testing.assert_array_equal(passes, np.argmax(np.diff(duals, axis=0) < 0.1, axis=0) + 1)
    assert from_zero(problem, 2, 0.1)[1].passes.max() == 2


@pytest.mark.parametrize("weigh", [max_margin.dense_weights, max_margin.support_vector_weights])
def test_both_preprocessings_give_the_papers_weights(weigh):
    problem = random_problem(0, c=3.0, margin=4.0)
    solution, _ = from_zero(problem, 3)
    pulls = np.asarray(solution.multipliers) * problem.labels
    logits = pulls @ np.asarray(solution.coef) / np.maximum(problem.lengths, 1)[:, None]
    docs = np.arange(2, 140)
    weights = jax.jit(weigh)(solution, problem.labels, problem.lengths, docs)
    np.testing.assert_allclose(
        weights, special.softmax(logits, axis=1)[docs], rtol=1e-4, atol=1e-30
    )
