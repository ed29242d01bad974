"""The whole report beside one automatic fit of the same data, at the size of five years of 452 stocks."""
import numpy as np
from scipy import sparse

import series
from harness import SCRATCH, race, varfit

ROWS, STOCKS = 1258, 452


def measure():
    rng = series.generator(7)
    truths = {"452 prices, one market shock, no links": sparse.csr_array((STOCKS, STOCKS)),
              "452 prices, 5 links each": series.sparse_truth(rng, STOCKS)}
    for case, gamma in truths.items():
        data = series.saved(100 * np.exp(0.01 * series.draw(rng, gamma, ROWS, common=0.3).cumsum(axis=0)))
        fit, report = race(lambda: varfit("fit", data), lambda: varfit("report", data, "-o", "report.html"), rounds=1)
        yield {"case": case, "fit (s)": fit, "report (s)": report, "fits": report / fit,
               "page (MB)": (SCRATCH / "report.html").stat().st_size / 1e6}
