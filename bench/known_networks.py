"""Average precision of `network --all` on simulated systems with known edges, beside least-squares Granger tests."""
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import lfilter
from scipy.stats import gamma
from sklearn.metrics import average_precision_score

from causality import parse_indices, read_table
from harness import SCRATCH
from series import generator

Matrix = NDArray[np.float64]
System = tuple[Matrix, NDArray[np.bool_]]  # values as run × row × series, and edges as cause × effect
SAMPLE_COUNT = 8


def draw_edges(rng: np.random.Generator, size: int, edge_count: int, hub_exponent: float = 0) -> NDArray[np.bool_]:
    """The k-th series is a cause with probability proportional to k to the power of -hub_exponent."""
    probabilities = np.outer(np.arange(1.0, size + 1) ** -hub_exponent, np.ones(size)) * (1 - np.eye(size))
    edges = np.zeros((size, size), dtype=bool)
    edges.flat[rng.choice(size * size, edge_count, replace=False, p=probabilities.ravel() / probabilities.sum())] = True
    return edges


def simulate_genes(rng: np.random.Generator, size: int, run_count: int, is_perturbed: bool) -> System:
    """Hill kinetics of mRNA and protein with intrinsic and measurement noise, in runs of 21 rows.

    Each run perturbs a third of the genes during its first half, as in DREAM4, or else starts away from the steady state, as in DREAM3.
    """
    substep_count, row_count, burn_in = 10, 21, 20
    edges = draw_edges(rng, size, int(1.4 * size), hub_exponent=0.7)
    weights = edges * rng.choice([-1, 1], edges.shape) * rng.uniform(3, 6, edges.shape)
    thresholds, exponents = rng.uniform(0.25, 0.7, edges.shape), rng.uniform(1.5, 4, edges.shape)
    rates = rng.uniform(0.5, 1.2, (2, size)) / substep_count
    basal = rng.normal(0, 0.5, size) - weights.sum(axis=0) / 2
    perturbation = is_perturbed * (rng.random((run_count, size)) < 1 / 3) * rng.normal(0, 2, (run_count, size))
    mrna, protein = np.full((2, run_count, size), 0.5)
    rows = []
    for row in range(-burn_in, row_count):
        if row == 0 and not is_perturbed:
            mrna = np.clip(mrna + 0.3 * rng.standard_normal(mrna.shape), 0.01, 1)
            protein = mrna.copy()
        rows.append(mrna * np.exp(0.08 * rng.standard_normal(mrna.shape)) + 0.025 * rng.standard_normal(mrna.shape))
        for _ in range(substep_count):
            occupancy = 1 / (1 + (thresholds / protein[:, :, None]) ** exponents)
            activation = 1 / (1 + np.exp(-basal - (weights * occupancy).sum(axis=1) - (0 <= row < row_count // 2) * perturbation))
            noise = 0.07 * np.sqrt(rates[:, None] * np.array([activation + mrna, mrna + protein])) * rng.standard_normal((2, *mrna.shape))
            protein = np.maximum(0.001, protein + rates[1] * (mrna - protein) + noise[1])
            mrna = np.maximum(0.001, mrna + rates[0] * (activation - mrna) + noise[0])
    return np.array(rows[burn_in:]).transpose(1, 0, 2), edges


def simulate_fmri(rng: np.random.Generator, size: int, row_count: int, seconds_per_row: float) -> System:
    """Linear neural dynamics with on-off inputs, seen through hemodynamic responses of varying delay."""
    time_step, neural_rate = 0.1, 2
    edges = np.triu(draw_edges(rng, size, int(2.5 * size)))
    transition = np.eye(size) + time_step * neural_rate * (edges * rng.uniform(0.3, 0.6, edges.shape) - np.eye(size))
    stride = round(seconds_per_row / time_step)
    activity, is_on = np.zeros((stride * (row_count + 30), size)), np.zeros(size, dtype=bool)
    for step in range(1, len(activity)):
        is_on ^= rng.random(size) < time_step / np.where(is_on, 2.5, 10)
        activity[step] = activity[step - 1] @ transition + is_on
    kernels = gamma.pdf(np.arange(0, 25, time_step), rng.normal(6, 0.4, (size, 1)))
    signal = np.array([lfilter(kernel, 1, series) for kernel, series in zip(kernels, activity.T, strict=True)]).T[::stride][-row_count:]
    return (signal + 0.2 * signal.std() * rng.standard_normal(signal.shape))[None], edges


def simulate_lorenz(rng: np.random.Generator, size: int, row_count: int, forcing: float) -> System:
    """Lorenz-96, sampled every 0.1 time units with noise."""
    time_step, substep_count, burn_in = 0.01, 10, 50

    def compute_derivative(state: Matrix) -> Matrix:
        return (np.roll(state, -1) - np.roll(state, 2)) * np.roll(state, 1) - state + forcing

    state, rows = rng.standard_normal(size), []
    for _ in range(burn_in + row_count):
        for _ in range(substep_count):
            state = state + time_step * compute_derivative(state + time_step / 2 * compute_derivative(state))
        rows.append(state + 0.5 * rng.standard_normal(size))
    edges = sum(np.roll(np.eye(size), shift, axis=0) for shift in (1, -1, -2))
    return np.array(rows[burn_in:])[None], np.asarray(edges) > 0


def simulate_returns(rng: np.random.Generator, size: int, row_count: int, run_count: int = 1, effect: float = 0.12) -> System:
    """A market factor with stochastic volatility, and weak effects at lags 1 and 2. Each of several runs has its own means."""
    edges = draw_edges(rng, size, size)
    coefficients = edges * rng.choice([-effect, effect], edges.shape)
    is_first_lag = rng.random(edges.shape) < 0.7
    shape = (run_count, row_count + 20)
    volatility = np.exp(lfilter([0.12], [1, -0.96], rng.standard_normal(shape)))[..., None]
    values = volatility * (rng.standard_t(6, (*shape, size)) + rng.standard_normal((*shape, 1)) * rng.uniform(0.5, 1.5, size))
    for row in range(2, shape[1]):
        values[:, row] += values[:, row - 1] @ (coefficients * is_first_lag) + values[:, row - 2] @ (coefficients * ~is_first_lag)
    return values[:, -row_count:] + (run_count > 1) * rng.standard_normal((run_count, 1, size)), edges


def simulate_maps(rng: np.random.Generator, size: int, row_count: int) -> System:
    """Weakly coupled chaotic logistic maps, with measurement noise."""
    edges, growth = draw_edges(rng, size, size), rng.uniform(3.6, 3.95, size)
    coupling = 0.05 * edges + np.diag(1 - 0.05 * edges.sum(axis=0))
    rows = [rng.uniform(0.2, 0.8, size)]
    for _ in range(row_count + 50):
        rows.append((growth * rows[-1] * (1 - rows[-1])) @ coupling)
    return (np.array(rows[-row_count:]) + 0.02 * rng.standard_normal((row_count, size)))[None], edges


SYSTEMS: dict[str, Callable[[np.random.Generator], System]] = {
    "10 genes, 10 perturbed runs": partial(simulate_genes, size=10, run_count=10, is_perturbed=True),
    "50 genes, 10 perturbed runs": partial(simulate_genes, size=50, run_count=10, is_perturbed=True),
    "30 genes, 15 relaxing runs": partial(simulate_genes, size=30, run_count=15, is_perturbed=False),
    "fMRI, 15 regions, 200 rows of 3 s": partial(simulate_fmri, size=15, row_count=200, seconds_per_row=3),
    "fMRI, 30 regions, 600 rows of 1 s": partial(simulate_fmri, size=30, row_count=600, seconds_per_row=1),
    "Lorenz-96, 20 series, 250 rows": partial(simulate_lorenz, size=20, row_count=250, forcing=10),
    "25 returns, 1,000 rows": partial(simulate_returns, size=25, row_count=1000),
    "10 series, 12 subjects of 30 rows": partial(simulate_returns, size=10, row_count=30, run_count=12, effect=0.18),
    "10 logistic maps, 300 rows": partial(simulate_maps, size=10, row_count=300),
}


def write_runs(values: Matrix) -> str:
    run_count, row_count, size = values.shape
    frame = pd.DataFrame(values.reshape(-1, size)).add_prefix("s")
    if run_count > 1:
        frame["run"] = np.repeat(range(run_count), row_count)
    frame.to_csv(SCRATCH / "sample.csv", index=False, float_format="%.6g")
    return "sample.csv"


def score_with_varfit(values: Matrix) -> Matrix:
    pairs = read_table("network", write_runs(values), "--all")
    scores = np.zeros((values.shape[2],) * 2)
    scores[parse_indices(pairs["from"]), parse_indices(pairs["to"])] = -np.arange(len(pairs))
    return scores


def build_regression(values: Matrix) -> tuple[Matrix, Matrix]:
    """The standardized predictors and responses of a VAR(1) with one intercept."""
    x, y = (part.reshape(-1, values.shape[2]) for part in (values[:, :-1], values[:, 1:]))
    return (x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean(axis=0)) / y.std(axis=0)


def score_with_granger(values: Matrix) -> Matrix:
    x, y = build_regression(values)
    inverse = np.linalg.inv(x.T @ x)
    coefficients = inverse @ x.T @ y
    return np.asarray(coefficients**2 / np.outer(np.diag(inverse), (y - x @ coefficients).var(axis=0)))


def measure() -> Iterator[dict[str, object]]:
    rankers = {"varfit": score_with_varfit, "Granger tests": score_with_granger}
    for key, (name, simulate) in enumerate(SYSTEMS.items()):
        precisions = []
        for sample in range(SAMPLE_COUNT):
            values, edges = simulate(generator(73, key, sample))
            is_pair = ~np.eye(len(edges), dtype=bool)
            precisions.append([average_precision_score(edges[is_pair], rank(values)[is_pair]) for rank in rankers.values()])
        yield {"system": name} | dict(zip(rankers, np.mean(precisions, axis=0).round(2).tolist(), strict=True))
