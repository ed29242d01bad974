"""How well network ranks the true edges of NetSim and GeneNetWeaver, beside scikit-learn's lasso.

NETSIM and GNW each name two files, joined by a comma: the series, and the true network.
"""
import os

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV
from sklearn.metrics import average_precision_score, roc_auc_score

from inference import table


def netsim(series, truth):
    """A CSV of one run, and rows of cause, effect, delay without a header."""
    return [pd.read_csv(series)], pd.read_csv(truth, header=None, dtype=str)


def gnw(series, truth):
    """A TSV whose Time column restarts with each run, and rows of cause, effect, 0 or 1."""
    values, edges = pd.read_csv(series, sep="\t"), pd.read_csv(truth, sep="\t", header=None)
    return [run.drop(columns="Time") for _, run in values.groupby((values.Time.diff() < 0).cumsum())], edges[edges[2] == 1]


def lasso(runs):
    """The size of each coefficient of a cross-validated lasso on one lag of the standardized series."""
    whole = pd.concat(runs)
    x, y = (((pd.concat([run[part] for run in runs]) - whole.mean()) / whole.std()) for part in (slice(-1), slice(1, None)))
    return pd.DataFrame({name: np.abs(LassoCV(cv=5).fit(x.to_numpy(), y[name].to_numpy()).coef_) for name in y}, index=x.columns)


def measure():
    for variable, read in {"NETSIM": netsim, "GNW": gnw}.items():
        if variable not in os.environ:
            yield {"skipped": f"set {variable}=SERIES,TRUTH"}
            continue
        series, truth = map(os.path.abspath, os.environ[variable].split(","))
        runs, edges = read(series, truth)
        ranking = table("network", series, "--all").astype({"from": str, "to": str})
        pairs, sizes = list(zip(ranking["from"], ranking["to"])), lasso(runs)
        real = pd.Series(pairs).isin(set(zip(edges[0], edges[1])))
        for method, score in {"varfit network --all": -ranking.index, "LassoCV": [sizes.loc[pair] for pair in pairs]}.items():
            yield {"data": variable, "ranking": method, "AUROC": roc_auc_score(real, score),
                   "average precision": average_precision_score(real, score), "chance": real.mean()}
