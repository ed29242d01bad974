"""Every command that takes an input, with its library call and its Python call, on a small and a large input.

library_test.go times the library calls on the files that write_inputs saves. ffmpeg draws the video.
"""

import os
import re
import shlex
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from timeit import timeit

import numpy as np
import pandas as pd

import harness
import series

sys.path.insert(0, str(harness.ROOT / "python"))
os.environ["VARFIT_EXECUTABLE"] = str(harness.VARFIT)

import varfit


@dataclass(frozen=True)
class Size:
    series_count: int
    row_count: int
    frame_size: str
    round_count: int  # the best round counts


SIZES = {"small": Size(12, 180, "160x120", 3), "large": Size(400, 900, "640x480", 1)}
FRAME_COUNT = 60
UNRELEASED_ROW_COUNT = 2  # the ragged edge, in every fifth series


def simulate_panel(series_count: int, row_count: int) -> pd.DataFrame:
    """Return monthly series around a sparse VAR with stochastic volatility: a third each stationary, growing and seasonal."""
    generator = series.generator(series_count, row_count, 18)
    values = series.draw(
        generator, series.sparse_truth(generator, series_count, lags=2, links=3), row_count, common=0.3
    )
    values *= np.exp(pd.Series(generator.normal(size=row_count)).ewm(span=20).mean().to_numpy())[:, None]
    values[:, 1::3] = 100 * np.exp(np.cumsum(0.002 + 0.01 * values[:, 1::3], axis=0))
    seasons = generator.normal(0, 3, (12, values[:, 2::3].shape[1]))
    values[:, 2::3] += 50 + seasons[np.arange(row_count) % 12]
    dates = pd.date_range(end="2025-12", periods=row_count, freq="MS", name="date")
    return pd.DataFrame(values, dates, [f"s{index + 1}" for index in range(series_count)])


def write_inputs(size: Size) -> dict[str, tuple[str, Callable[[], object]]]:
    """Save the inputs in the current directory. Return each command's arguments and its Python call."""
    generator = series.generator(size.series_count, size.row_count, 19)
    newer = simulate_panel(size.series_count, size.row_count)
    data = newer.copy()
    data.iloc[-UNRELEASED_ROW_COUNT:, ::5] = np.nan
    data.to_csv("data.csv")
    newer.to_csv("newer.csv")
    model = varfit.fit(data)
    model.save("model.json")

    simulated = varfit.simulate(series=size.series_count, rows=size.row_count, seed=harness.SEED, truth="truth.json")
    truth, estimate = varfit.load("truth.json"), varfit.fit(simulated, lags=1)
    estimate.save("estimate.json")
    x, y = simulated.to_numpy()[:-1], simulated.to_numpy()[1:]
    regressor = varfit.regress(x, y)
    outliers = 20 * generator.standard_t(3, x.shape) * (generator.random(x.shape) < 0.03)
    matrix = generator.normal(size=(len(x), 2)) @ generator.normal(size=(2, size.series_count)) + 0.2 * x + outliers
    for name, values in {"x": x, "y": y, "matrix": matrix}.items():
        np.save(name, values)
    os.makedirs("frames", exist_ok=True)
    source = f"testsrc2=size={size.frame_size},noise=alls=8:allf=t"
    subprocess.run(
        shlex.split(f"ffmpeg -v error -y -f lavfi -i {source} -frames:v {FRAME_COUNT} frames/%03d.jpg"), check=True
    )

    return {
        "inspect": ("data.csv -o out.csv", lambda: varfit.inspect(data)),
        "fit": ("data.csv -o model.json", lambda: varfit.fit(data)),
        "forecast": ("model.json -o out.csv", model.forecast),
        "nowcast": ("model.json -o out.csv", model.nowcast),
        "news": (
            "model.json --previous-data data.csv --data newer.csv --series s2 --date 2026-03-01 -o out.csv",
            lambda: model.news(data=newer, series="s2", date="2026-03-01"),
        ),
        "backtest": ("data.csv -o out.csv", lambda: varfit.backtest(data)),
        "path": ("data.csv --lags 2 -o out.csv", lambda: varfit.path(data, lags=2)),
        "summary": ("model.json", model.summary),
        "coef": ("model.json -o out.csv", model.coef),
        "network": ("model.json --data data.csv -o out.csv", model.network),
        "granger": ("model.json --data data.csv --cause s1", lambda: model.granger(cause="s1")),
        "irf": ("model.json --data data.csv --shock s1 -o out.csv", lambda: model.irf(shock="s1")),
        "hd": ("model.json --data data.csv --series s1 -o out.csv", lambda: model.hd(series="s1")),
        "spillover": ("model.json --data data.csv -o out.csv", model.spillover),
        "spectrum": ("model.json --data data.csv --cause s1 -o out.csv", lambda: model.spectrum(cause="s1")),
        "report": ("model.json --data data.csv -o out.html", model.report),
        "simulate": ("truth.json -o out.csv", truth.simulate),
        "compare": ("truth.json estimate.json", lambda: estimate.compare(truth)),
        "theory": ("truth.json", truth.theory),
        "regress": ("x.npy y.npy -o regression.json", lambda: varfit.regress(x, y)),
        "predict": ("regression.json x.npy -o out.npy", lambda: regressor.predict(x)),
        "rpca": ("matrix.npy --low low.npy --sparse sparse.npy --outliers out.csv", lambda: varfit.rpca(matrix)),
        "background": ("frames -o parts", lambda: varfit.background("frames", output="parts")),
    }


def time_library_calls(round_count: int) -> dict[str, float]:
    """Return the seconds of each command's library call, on the inputs in the current directory."""
    flags = ["-run=^$", "-bench=Sweep", "-benchtime=1x", f"-count={round_count}", f"-inputs={os.getcwd()}"]
    output = subprocess.check_output(["go", "test", "./bench", *flags], cwd=harness.ROOT, text=True)
    seconds: dict[str, float] = {}
    for name, nanoseconds in re.findall(r"^BenchmarkSweep/([a-z]+)\S*\s+1\s+([\d.]+) ns/op", output, re.MULTILINE):
        seconds[name] = min(seconds.get(name, np.inf), float(nanoseconds) / 1e9)
    return seconds


def time_command(name: str, arguments: str) -> float:
    return timeit(lambda: harness.varfit(name, *arguments.split()), number=1)


def measure() -> Iterator[dict[str, str | float]]:
    """Yield a row for each command, with the seconds of its three forms at each size."""
    warnings.simplefilter("ignore", varfit.VarfitWarning)
    rows: dict[str, dict[str, str | float]] = {}
    for size_name, size in SIZES.items():
        with chdir(harness.SCRATCH):
            calls = write_inputs(size)
            library_seconds = time_library_calls(size.round_count)
            for name, (arguments, call) in calls.items():
                rounds = [(time_command(name, arguments), timeit(call, number=1)) for _ in range(size.round_count)]
                command_seconds, python_seconds = np.min(rounds, axis=0)
                rows.setdefault(name, {"command": name}).update(
                    {
                        f"{size_name}: library (s)": library_seconds.get(name, ""),
                        f"{size_name}: command (s)": command_seconds,
                        f"{size_name}: Python (s)": python_seconds,
                    }
                )
    yield from rows.values()
