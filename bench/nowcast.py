"""Nowcasts of quarterly series from monthly indicators, beside statsmodels' DynamicFactorMQ, and the cost of a scenario."""

import io
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from statsmodels.tsa.statespace.dynamic_factor_mq import DynamicFactorMQ

from harness import SCRATCH, SEED, race, varfit, versus

FACTOR_COUNT = 3
QUARTERLY_NAMES = ["q1", "q2", "q3"]
# Mariano and Murasawa's weights turn monthly growth into the growth of a quarter's mean.
AGGREGATION_WEIGHTS = np.array([1, 2, 3, 2, 1]) / 3


def simulate_growth(indicator_count: int, month_count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns monthly and quarterly growth rates from a dynamic factor model, the peer's own model."""
    rng = np.random.default_rng(SEED)
    factors = np.zeros((month_count, FACTOR_COUNT))
    for month in range(1, month_count):
        factors[month] = np.array([0.8, 0.5, 0.3]) * factors[month - 1] + rng.standard_normal(FACTOR_COUNT)
    series_count = indicator_count + len(QUARTERLY_NAMES)
    growth = (
        0.2
        + 0.3 * factors @ rng.standard_normal((FACTOR_COUNT, series_count))
        + 0.5 * rng.standard_normal((month_count, series_count))
    )
    months = pd.period_range("1985-01", periods=month_count, freq="M")
    monthly = pd.DataFrame(growth[:, :indicator_count], months, [f"m{j}" for j in range(indicator_count)])
    aggregates = pd.DataFrame(growth[:, indicator_count:], months, QUARTERLY_NAMES).apply(
        lambda x: np.convolve(x, AGGREGATION_WEIGHTS)[:month_count]
    )
    monthly.iloc[-1, ::3] = np.nan
    return monthly, aggregates.iloc[2::3]


def write_levels(growth: pd.DataFrame, name: str) -> str:
    """Writes the levels that have these growth rates, in percent, and returns the file's name."""
    (100 * np.exp(growth.cumsum() / 100)).to_timestamp().rename_axis("date").to_csv(SCRATCH / name)
    return name


def measure_nowcast(indicator_count: int, month_count: int) -> dict[str, object]:
    monthly, quarterly = simulate_growth(indicator_count, month_count)
    published = quarterly.iloc[:-1]
    files = write_levels(monthly, "monthly.csv"), write_levels(published, "quarterly.csv")

    def run_varfit() -> None:
        estimates = pd.read_csv(io.StringIO(varfit("nowcast", *files, "--units", "growth", "--format", "csv")))
        assert set(QUARTERLY_NAMES) <= set(estimates.series)

    def run_peer() -> None:
        model = DynamicFactorMQ(
            monthly,
            endog_quarterly=published.set_axis(pd.PeriodIndex(published.index).asfreq("Q")),
            factors=1,
            factor_multiplicities=FACTOR_COUNT,
        )
        with warnings.catch_warnings(action="ignore"):
            model.fit(disp=False).get_prediction(start=monthly.index[-1]).conf_int()

    seconds, peer_seconds = race(run_varfit)[0], race(run_peer, rounds=1)[0]
    return versus(
        f"{indicator_count} monthly and 3 quarterly series, {month_count} months",
        "DynamicFactorMQ",
        seconds,
        peer_seconds,
    )


def measure_scenario(series_count: int, month_count: int) -> dict[str, object]:
    monthly, _ = simulate_growth(series_count, month_count)
    varfit("fit", write_levels(monthly, "monthly.csv"), "-o", "model.json")
    last_level = pd.read_csv(SCRATCH / "monthly.csv").m1.iloc[-1]
    pd.DataFrame({"step": range(1, 13), "m1": last_level}).to_csv(SCRATCH / "scenario.csv", index=False)
    forecast, scenario = race(
        lambda: varfit("forecast", "model.json"),
        lambda: varfit("forecast", "model.json", "--conditions", "scenario.csv"),
    )
    return {
        "case": f"{series_count} series, a saved model, one 12-month path",
        "forecast (s)": forecast,
        "scenario (s)": scenario,
        "ratio": scenario / forecast,
    }


def measure() -> Iterator[dict[str, object]]:
    yield measure_nowcast(35, 420)
    yield measure_scenario(126, 780)
    yield measure_scenario(1000, 780)
    yield measure_scenario(3000, 300)
