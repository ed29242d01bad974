"""A 50-lambda lasso path: varfit as a whole process, against scikit-learn's solve alone."""
import io

import numpy as np
import pandas as pd

import lasso
import series
from harness import race, varfit, versus

SHAPES = (30, 200, 2), (500, 1000, 1), (1000, 500, 1), (150, 750, 4)
TOLERANCE = 2e-5  # scikit-learn's gap is relative to ‖y‖², so this is about 1e-4 of the objective


def cases():
    for count, rows, lags in SHAPES:
        rng = series.generator(count, rows)
        yield f"{count} series × {rows} rows, lags {lags}", series.draw(rng, series.sparse_truth(rng, count, lags), rows), lags
    if (fred := series.fred_md()) is not None:
        yield "FRED-MD, lags 4", fred.to_numpy(), 4


def measure():
    for name, values, lags in cases():
        x, y = series.regression(values, lags)
        lambdas = lasso.grid(x, y)
        command = "path", series.saved(values), "--plain", "--lags", lags, "--format", "csv"
        ours, theirs = race(lambda: varfit(*command), lambda: lasso.paths(x, y, lambdas, lambda *_: 0, TOLERANCE))

        def objectives(j, coefs):
            return ((y[:, [j]] - x @ coefs) ** 2).mean(axis=0) / 2 + lambdas * np.abs(coefs).sum(axis=0)

        ratio = pd.read_csv(io.StringIO(varfit(*command))).objective / lasso.paths(x, y, lambdas, objectives, TOLERANCE).sum(axis=0)
        yield versus(name, "scikit-learn", ours, theirs) | {"objectives differ by": f"{np.abs(ratio - 1).max():.0e}"}
