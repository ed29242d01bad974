"""The Python package's calls against the same work by the command, which reads and writes files."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from timeit import timeit

import pandas as pd

import harness

sys.path.insert(0, str(harness.ROOT / "python"))
os.environ["VARFIT_EXECUTABLE"] = str(harness.VARFIT)

import varfit


def compare_calls(case: str, path: Path, frame: pd.DataFrame, round_count: int) -> Iterator[dict[str, str | float]]:
    """Yield a row for each call on frame, against `varfit forecast` on path, which holds the same data.

    The overhead is the median of the rounds' ratios, in which a change in the machine's speed cancels.
    """
    runners: dict[str, Callable[[], object]] = {
        "forecast(frame)": lambda: varfit.forecast(frame),
        "command": lambda: harness.varfit("forecast", path, "-o", "forecasts.csv"),
        "fit(frame).forecast()": lambda: varfit.fit(frame).forecast(),
    }
    rounds = [{name: timeit(run, number=1) for name, run in runners.items()} for _ in range(round_count)]
    seconds = pd.DataFrame(rounds)
    for name in seconds.columns.drop("command"):
        yield {
            "case": case,
            "call": name,
            "Python (s)": seconds[name].median(),
            "command (s)": seconds["command"].median(),
            "overhead": f"{(seconds[name] / seconds['command']).median() - 1:.0%}",
        }


def measure() -> Iterator[dict[str, str | float]]:
    """Yield the rows for 1,000 simulated series, and for FRED-MD if FRED_MD names a copy of its CSV."""
    warnings.simplefilter("ignore", varfit.VarfitWarning)
    path = harness.SCRATCH / "series.csv"
    if "FRED_MD" in os.environ:
        # A DataFrame has no row of transform codes, so the command reads the same table without it.
        frame = varfit.inspect(os.environ["FRED_MD"]).set_index("date")
        frame.to_csv(path)
        yield from compare_calls("FRED-MD", path, frame, round_count=81)
    frame = varfit.simulate(series=1000, rows=500, seed=harness.SEED)
    frame.to_csv(path, index=False)
    yield from compare_calls("1,000 series, 500 rows", path, frame, round_count=11)
