"""Simulations of network and irf under their defaults: test size, false discovery rate, power and band coverage."""
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness import SCRATCH, varfit
from series import generator

Matrix = NDArray[np.float64]
Row = dict[str, object]
BURN_IN = 100
STEPS = (0, 1, 2, 4, 8)


@dataclass(frozen=True)
class Case:
    """A VAR in which each series of the first half drives one of the second, at the last lag."""

    name: str
    series_count: int
    row_count: int
    sample_count: int
    root: float = 0.4
    effect: float = 0.3
    lag_count: int = 1
    correlation: float = 0.3
    volatility: float = 0.0  # the innovation standard deviation of a common log volatility
    subject_count: int = 1

    def build_coefficients(self) -> Matrix:
        size, half = self.series_count, self.series_count // 2
        gamma = np.zeros((self.lag_count, size, size))
        gamma[0] = self.root * np.eye(size)
        gamma[-1, np.arange(half), half + np.arange(half)] = self.effect * (-1) ** np.arange(half)
        return gamma

    def simulate_run(self, rng: np.random.Generator) -> Matrix:
        gamma, length = self.build_coefficients(), self.row_count + BURN_IN
        values = np.sqrt(1 - self.correlation) * rng.standard_normal((length, self.series_count))
        values += np.sqrt(self.correlation) * rng.standard_normal((length, 1))
        log_volatility = 0.0
        for row in range(self.lag_count, length):
            log_volatility = 0.95 * log_volatility + self.volatility * rng.standard_normal()
            values[row] *= np.exp(log_volatility)
            for lag in range(self.lag_count):
                values[row] += values[row - 1 - lag] @ gamma[lag]
        return values[BURN_IN:]

    def write_sample(self, rng: np.random.Generator) -> str:
        runs = [self.simulate_run(rng) for _ in range(self.subject_count)]
        if self.subject_count > 1:
            runs = [run + 2 * rng.standard_normal(self.series_count) for run in runs]
        frame = pd.DataFrame(np.vstack(runs)).add_prefix("s")
        if self.subject_count > 1:
            frame["subject"] = np.repeat(range(self.subject_count), self.row_count)
        frame.to_csv(SCRATCH / "sample.csv", index=False, float_format="%.6g")
        return "sample.csv"

    def compute_responses(self) -> Matrix:
        """The generalized responses, as step × shock × series."""
        gamma = self.build_coefficients()
        responses = [self.correlation + (1 - self.correlation) * np.eye(self.series_count)]
        for step in range(1, STEPS[-1] + 1):
            responses.append(np.sum([responses[step - 1 - lag] @ gamma[lag] for lag in range(min(step, self.lag_count))], axis=0))
        return np.array(responses)


CASES = (
    Case("6 series, 200 rows", 6, 200, 150),
    Case("weak effects (0.15)", 6, 200, 150, effect=0.15),
    Case("3 lags", 6, 200, 150, lag_count=3),
    Case("stochastic volatility", 6, 200, 150, volatility=0.15),
    Case("roots at 0.85", 6, 200, 150, root=0.85, effect=0.15),
    Case("roots at 0.95", 6, 200, 150, root=0.95, effect=0.1),
    Case("unrelated random walks", 6, 200, 150, root=1, effect=0),
    Case("40 subjects of 20 rows", 6, 20, 50, subject_count=40),
    Case("20 subjects, roots at 0.9", 6, 20, 50, root=0.9, effect=0.1, subject_count=20),
    Case("100 series, 200 rows", 100, 200, 10),
    Case("100 series, weak effects", 100, 200, 10, effect=0.15),
    Case("100 series, stochastic volatility", 100, 200, 10, volatility=0.15),
    Case("100 series, roots at 0.8", 100, 200, 10, root=0.8, effect=0.2),
    Case("100 series, roots at 0.95", 100, 200, 10, root=0.95, effect=0.1),
    Case("200 series, 100 rows", 200, 100, 10, effect=0.5),
)


def read_table(*args: object) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(varfit(*args, "--format", "csv")))


def parse_indices(names: pd.Series) -> NDArray[np.int64]:
    return np.asarray(names.str[1:], dtype=np.int64)


def measure_tests(case: Case, path: str) -> dict[str, float]:
    pairs = read_table("network", path, "--all")
    is_real = case.build_coefficients().any(axis=0)[parse_indices(pairs["from"]), parse_indices(pairs["to"])]
    is_confirmed, is_listed = (pairs.status == "confirmed").to_numpy(), (pairs.status != "candidate").to_numpy()
    return {
        "size": (pairs.p[~is_real] < 0.05).mean(),
        "FDR, confirmed": (is_confirmed & ~is_real).sum() / max(1, is_confirmed.sum()),
        "FDR, listed": (is_listed & ~is_real).sum() / max(1, is_listed.sum()),
        "power": is_listed[is_real].mean() if is_real.any() else np.nan,
    }


def measure_coverage(case: Case, path: str) -> dict[str, float]:
    """Coverage of the responses to three shocks; "effect" is that of the true edges, at the step of their lag."""
    bands = read_table("irf", path, "--steps", STEPS[-1], "--shock", "s0,s1,s2")
    shocks, series = parse_indices(bands["from"]), parse_indices(bands["to"])
    truth = case.compute_responses()[bands.step, shocks, series]
    is_covered = (bands.lower <= truth) & (truth <= bands.upper)
    is_effect = (series == shocks + case.series_count // 2) & (bands.step == case.lag_count)
    return {"effect": is_covered[is_effect].mean()} | {f"step {step}": is_covered[bands.step == step].mean() for step in STEPS}


def average_samples(key: int, case: Case, measure_sample: Callable[[Case, str], dict[str, float]]) -> Row:
    results = pd.DataFrame(measure_sample(case, case.write_sample(generator(72, key, sample))) for sample in range(case.sample_count))
    return {"case": case.name, "samples": case.sample_count} | {str(name): round(100 * value, 1) for name, value in results.mean().items()}


def measure() -> Iterator[Row]:
    for key, case in enumerate(CASES):
        yield average_samples(key, case, measure_tests)
    for key, case in enumerate(CASES):
        if not case.volatility:  # whose impacts have no closed form
            yield average_samples(key, case, measure_coverage)
