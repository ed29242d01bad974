"""The default forecast beside statsforecast: scaled error, interval score and time, from one origin of each panel.

PANELS lists wide CSV files with dates and no missing values, each as PATH:SEASON:STEPS, separated by commas.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from statsforecast.models import MSTL, AutoETS, AutoTheta

from harness import SCRATCH, varfit

Matrix = NDArray[np.float64]

LEVEL = 95
MAX_PEER_ROWS = 1008
MIN_SCORE = 0.02  # so that one exact forecast cannot decide a geometric mean


def compute_scores(past: Matrix, actual: Matrix, season: int, forecast: Matrix) -> dict[str, float]:
    """Returns geometric means over the series. forecast stacks the point, lower and upper matrices."""
    point, lower, upper = forecast
    scale = np.abs(past[season:] - past[:-season]).mean(axis=0)
    excess = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    losses = {"MASE": np.abs(actual - point), "interval score": upper - lower + 200 / (100 - LEVEL) * excess}
    scores = {name: np.maximum(loss.mean(axis=0) / scale, MIN_SCORE) for name, loss in losses.items()}
    return {name: float(np.exp(np.log(score).mean())) for name, score in scores.items()}


def run_varfit(past: pd.DataFrame, step_count: int) -> tuple[Matrix, float]:
    """Returns the forecast and the seconds of the whole command."""
    past.to_csv(SCRATCH / "past.csv")
    start = time.perf_counter()
    varfit("forecast", "past.csv", "--steps", step_count, "--threads", 1, "-o", "forecast.csv")
    seconds = time.perf_counter() - start
    table = pd.read_csv(SCRATCH / "forecast.csv")[["forecast", "lower", "upper"]].to_numpy()
    return table.reshape(past.shape[1], step_count, 3).transpose(2, 1, 0), seconds


def run_peer(model: AutoETS | AutoTheta | MSTL, past: Matrix, step_count: int) -> tuple[Matrix, float]:
    """Returns the forecast and the seconds of the fits, after a first call that compiles."""
    columns = np.ascontiguousarray(past[-MAX_PEER_ROWS:].T)
    model.forecast(columns[0], step_count, level=[LEVEL])
    start = time.perf_counter()
    results = [model.forecast(column, step_count, level=[LEVEL]) for column in columns]
    seconds = time.perf_counter() - start
    keys = ("mean", f"lo-{LEVEL}", f"hi-{LEVEL}")
    return np.array([np.column_stack([result[key] for result in results]) for key in keys]), seconds


def measure() -> Iterator[dict[str, object]]:
    for entry in filter(None, os.environ.get("PANELS", "").split(",")):
        path, season_text, steps_text = entry.rsplit(":", 2)
        season, step_count = int(season_text), int(steps_text)
        frame = pd.read_csv(path, index_col=0)
        past, actual = frame.to_numpy(float)[:-step_count], frame.to_numpy(float)[-step_count:]
        results = {"varfit": run_varfit(frame[:-step_count], step_count)}
        peers = [MSTL([24, 168])] if season == 24 else [AutoETS(season), AutoTheta(season)]
        for peer in peers:
            results[peer.alias] = run_peer(peer, past, step_count)
        for method, (forecast, seconds) in results.items():
            scores = compute_scores(past, actual, season, forecast)
            yield {"panel": Path(path).stem, "method": method, **scores, "seconds": seconds}
