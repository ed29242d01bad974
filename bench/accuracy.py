"""One-step forecasts of real data against AR(4), fitted once. FRED_MD names that file, and SERIES
lists further files, separated as in PATH; the last fifth of each is forecast."""
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd

import series
from harness import SCRATCH, varfit


def ar_errors(values, held):
    for column in values.T:
        x = np.column_stack([np.ones(len(column) - 4), *(column[4 - lag : -lag] for lag in range(1, 5))])
        coefs = np.linalg.lstsq(x[:-held], column[4:-held])[0]
        yield column[-held:] - x[-held:] @ coefs


def measure():
    if (fred := series.fred_md()) is not None:
        for last in "1999", "2009", "2019":
            fred[:last].to_csv(SCRATCH / "fred.csv")
            varfit("backtest", "fred.csv", "--transform", "none", "--last", 120, "--refit", "never", "--steps", 1, "--forecasts", "out.csv")
            out = pd.read_csv(SCRATCH / "out.csv")
            ratio = ((out.actual - out.forecast) ** 2).mean() / np.mean(np.square(list(ar_errors(fred[:last].to_numpy(), 120))))
            yield {"FRED-MD": f"{int(last) - 9} to {last}", "squared error over AR(4)'s": ratio,
                   "95% intervals cover": out.actual.between(out.lower, out.upper).mean()}
    for path in filter(None, os.environ.get("SERIES", "").split(os.pathsep)):
        overall = pd.read_csv(io.StringIO(varfit("backtest", os.path.abspath(path), "--refit", "never", "--steps", 1, "--format", "csv"))).iloc[-1]
        yield {"file": Path(path).name, "squared error over AR(4)'s": overall.vs_ar, "Diebold-Mariano p": overall.dm_p, "95% intervals cover": overall.coverage}
