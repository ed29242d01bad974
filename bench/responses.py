"""Rolling spillovers and bootstrap bands, beside the same loops over statsmodels. varfit's times are of the whole command."""
import numpy as np
import pandas as pd
from statsmodels.tsa.api import VAR
from statsmodels.tsa.vector_ar.var_model import ma_rep

from harness import SCRATCH, race, varfit, versus
from series import draw, generator, regression, saved, sparse_truth

LEAST_SQUARES = ["--plain", "--structure", "none", "--lags"]


def rolling_totals(values, lags, window):
    totals = []
    for end in range(window, len(values) + 1):
        fit = VAR(values[end - window : end]).fit(lags)
        squares = ((fit.ma_rep(9) @ fit.sigma_u) ** 2).sum(axis=0) / np.diag(fit.sigma_u)
        totals.append(100 - 100 * np.mean(np.diag(squares) / squares.sum(axis=1)))
    return totals


def block_bands(values, lags, resamples, steps):
    """varfit's bootstrap with the least overhead: statsmodels' VAR takes no resampled rows, so numpy fits them."""
    (x, y), rng, paths = regression(values, lags), generator(73), []
    (rows, series), x = y.shape, np.c_[np.ones(len(x)), x]
    length = int(np.cbrt(rows))
    for _ in range(resamples):
        drawn = (rng.integers(rows, size=(rows // length + 1, 1)) + np.arange(length)).ravel()[:rows] % rows
        gamma = np.linalg.lstsq(x[drawn], y[drawn], rcond=None)[0]
        errors = y[drawn] - x[drawn] @ gamma
        root = np.linalg.cholesky(errors.T @ errors / (rows - len(gamma)))
        paths.append(ma_rep(gamma[1:].reshape(lags, series, series).swapaxes(1, 2), steps) @ root)
    return np.quantile(paths, [0.025, 0.975], axis=0)


def sample(series, lags, rows):
    rng = generator(72, series)
    return draw(rng, 0.8 * sparse_truth(rng, series, lags, links=3).toarray(), rows, common=0.3)


def measure():
    for series, lags, rows, window in (4, 4, 2800, 200), (30, 2, 800, 300):
        values, totals = sample(series, lags, rows), []
        command = ["spillover", saved(values), *LEAST_SQUARES, lags, "--window", window, "--view", "total", "-o", "out.csv"]
        times = race(lambda: varfit(*command), lambda: totals.append(rolling_totals(values, lags, window)), rounds=2)
        np.testing.assert_allclose(pd.read_csv(SCRATCH / "out.csv").total, totals[0], rtol=1e-8)
        yield versus(f"{len(totals[0])} windows, {series} series, {lags} lags", "VAR.fit, ma_rep", *times)
    for series, lags, rows, resamples in (4, 4, 200, 1000), (20, 2, 1000, 200):
        values = sample(series, lags, rows)
        command = ["irf", saved(values), *LEAST_SQUARES, lags, "--method", "orthogonal", "--resamples", resamples, "-o", "out.csv"]
        ours, theirs, leanest = race(lambda: varfit(*command), lambda: VAR(values).fit(lags).irf_errband_mc(orth=True, repl=resamples, steps=12),
                                     lambda: block_bands(values, lags, resamples, 12), rounds=2)
        case = f"{resamples} resamples, {series} series, {lags} lags, {rows} rows"
        yield versus(case, "irf_errband_mc", ours, theirs)
        yield versus(case, "lstsq, ma_rep", ours, leanest)
