"""Seeded series with known dynamics, for the benchmarks."""
import os

import numpy as np
import pandas as pd
from scipy import sparse

from harness import SCRATCH, SEED


def generator(*key):
    return np.random.default_rng([SEED, *key])


def damped(gamma, radius=0.8):
    """Scales a lag-one matrix, dense or sparse, to a spectral radius found by repeated products."""
    x, growth = np.ones(gamma.shape[0]), []
    for _ in range(400):
        x = gamma.T @ (x / np.linalg.norm(x))
        growth.append(np.log(np.linalg.norm(x)))
    return radius / np.exp(np.mean(growth[100:]))


def sparse_truth(rng, series, lags=1, links=5):
    """Each equation has a few links of random sign and lag."""
    rows = np.concatenate([rng.choice(series * lags, links, replace=False) for _ in range(series)])
    values = rng.choice([-1, 1], rows.size) * rng.uniform(0.5, 1, rows.size)
    gamma = sparse.csr_array((values, (rows, np.repeat(np.arange(series), links))), shape=(series * lags, series))
    return gamma * (0.8 if lags == 1 else 0.62) / np.sqrt(links * 7 / 12)  # the mean square of a value is 7/12


def factor_truth(rng, series, rank):
    """A sparse matrix plus a low-rank one of like strength."""
    left, right = (np.linalg.qr(rng.standard_normal((series, rank)))[0] for _ in range(2))
    gamma = 0.75 * sparse_truth(rng, series).toarray() + (left * np.linspace(1, 2, rank)) @ right.T
    return gamma * damped(gamma)


def draw(rng, gamma, rows, common=0.0):
    """Runs the VAR on unit normal errors, of which a share is common to all series."""
    width, series = gamma.shape
    values = np.sqrt(1 - common) * rng.standard_normal((rows + 200, series)) + np.sqrt(common) * rng.standard_normal((rows + 200, 1))
    past, step = np.zeros(width), gamma.T
    for row in values:
        row += step @ past
        past = np.concatenate([row, past[:-series]])
    return values[200:]


def regression(values, lags):
    """The centred predictors and responses of a VAR."""
    x = np.hstack([values[lags - lag : -lag] for lag in range(1, lags + 1)])
    return x - x.mean(axis=0), values[lags:] - values[lags:].mean(axis=0)


def saved(values, name="series.npy"):
    np.save(SCRATCH / name, values)
    return name


def fred_md():
    """FRED-MD from the file that the variable FRED_MD names, or None: its complete series from 1960
    to 2019, each transformed by its code and standardized on the rows up to 2009."""
    if "FRED_MD" not in os.environ:
        return None
    raw = pd.read_csv(os.environ["FRED_MD"], index_col=0)
    codes, raw = raw.iloc[0].astype(int), raw.iloc[1:].dropna(how="all")
    raw.index = pd.to_datetime(raw.index)
    for name, code in codes.items():
        column = np.log(raw[name]) if code in (4, 5, 6) else raw[name] / raw[name].shift() if code == 7 else raw[name]
        for _ in range({2: 1, 3: 2, 5: 1, 6: 2, 7: 1}.get(code, 0)):
            column = column.diff()
        raw[name] = column
    table = raw["1960":"2019"].dropna(axis="columns")
    return (table - table[:"2009"].mean()) / table[:"2009"].std(ddof=0)
