"""Tuned fits: their time, memory and error, against scikit-learn's path with a hold-out."""
import os

import numpy as np

import lasso
import series
from harness import SCRATCH, race, usage, varfit

SHAPES = (100, 1000, 1), (500, 1000, 1), (1000, 500, 1), (100, 500, 4)


def cases():
    for count, rows, lags in SHAPES:
        rng = series.generator(count, rows)
        truth = series.sparse_truth(rng, count, lags).toarray()
        yield f"{count} × {rows}, lags {lags}", series.draw(rng, truth, rows), truth, lags, "sparse"
    truth = series.factor_truth(rng := series.generator(5), 200, 5)
    yield "200 × 2000, plus rank 5", series.draw(rng, truth, 2000), truth, 1, "auto"


def measure():
    for name, values, truth, lags, structure in cases():
        x, y = series.regression(values, lags)
        command = "fit", series.saved(values), "--lags", lags, "--structure", structure, "-o", "model.json"
        ours, theirs = race(lambda: varfit(*command), lambda: lasso.tuned(x, y), rounds=2)
        varfit("coef", "model.json", "-o", "gamma.npy")
        error, peer_error = (np.linalg.norm(fit - truth) / np.linalg.norm(truth) for fit in (np.load(SCRATCH / "gamma.npy"), lasso.tuned(x, y)))
        yield {"series × rows": name, "varfit (s)": ours, "scikit-learn (s)": theirs, "speed-up": theirs / ours,
               "varfit's error": error, "the lasso's": peer_error, "peak (MB)": usage(*command)[1]}
    if (fred := series.fred_md()) is not None:
        x, y = series.regression(fred.to_numpy(), 4)
        lambdas = lasso.grid(x, y)
        ours, theirs = race(lambda: varfit("fit", os.path.abspath(os.environ["FRED_MD"])), lambda: lasso.paths(x, y, lambdas, lambda *_: 0, 2e-5))
        yield {"case": "FRED-MD, raw file, no flags", "varfit (s)": ours, "one scikit-learn path (s)": theirs, "paths' worth": ours / theirs}
