"""Writes reference.json: what statsmodels computes for a VAR(3) on example/macro.csv. Run it in this folder."""
import json

import numpy as np
import pandas as pd
from statsmodels.tsa.api import VAR

names = ["realgdp", "realinv", "tbilrate", "unemp"]
data = pd.read_csv("../../example/macro.csv")[names]
fit, order = VAR(data).fit(3), ["unemp", "realgdp", "realinv", "tbilrate"]
back = [order.index(name) for name in names]


def causes_first(byStep):
    return [step.T.ravel().tolist() for step in byStep]


def generalized(fit, steps):
    covariance = fit.sigma_u.to_numpy()
    return fit.ma_rep(steps) @ covariance / np.sqrt(np.diag(covariance))


def shares(fit):
    squares = (generalized(fit, 9) ** 2).sum(axis=0)
    return 100 * squares / squares.sum(axis=1, keepdims=True)


test = fit.test_causality(["realgdp", "unemp"], ["realinv", "tbilrate"])
with open("reference.json", "w") as out:
    json.dump({
        "unit": causes_first(fit.irf(4).irfs),
        "orthogonal": causes_first(fit.irf(4).orth_irfs),
        "cumulative": causes_first(fit.irf(4).orth_cum_effects),
        "reordered": causes_first(VAR(data[order]).fit(3).irf(4).orth_irfs[:, back][:, :, back]),
        "generalized": causes_first(generalized(fit, 4)),
        "fevd": causes_first([100 * fit.fevd(10).decomp[:, -1]]),
        "shares": causes_first([shares(fit)]),
        "windows": causes_first([shares(VAR(data[end - 80 : end].reset_index(drop=True)).fit(3)) for end in (103, 153, 203)]),
        "granger": [[test.test_statistic, *map(float, test.df), test.pvalue]],
    }, out)
