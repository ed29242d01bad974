"""scikit-learn's lasso at its fastest: one Gram matrix for all equations, and a process for each core."""
import multiprocessing
import os
import warnings

import numpy as np
from sklearn.linear_model import lasso_path
from threadpoolctl import threadpool_limits

job = None  # the workers inherit it, so that nothing large is copied to them


def grid(x, y, count=50):
    """The lambdas that `varfit path` takes by default."""
    least = 0.05 if x.shape[1] > len(x) else 0.01
    return np.geomspace(1, least, count) * np.abs(x.T @ y).max() / len(x)


def solve(equation):
    x, y, gram, cross, lambdas, tol, keep = job
    with warnings.catch_warnings(action="ignore"):
        coefs = lasso_path(x, y[:, equation], alphas=lambdas, precompute=gram, Xy=cross[equation] if cross is not None else None,
                           tol=tol, max_iter=100_000, copy_X=False, check_input=False)[1]
    return keep(equation, coefs)


def paths(x, y, lambdas, keep, tol=1e-4, gram=True):
    """Returns keep(equation, predictors × lambdas) for each equation."""
    global job
    x, y = np.asfortranarray(x), np.asfortranarray(y)
    job = x, y, x.T @ x if gram else False, np.ascontiguousarray(y.T @ x) if gram else None, lambdas, tol, keep
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(os.cpu_count()) as pool:
        return np.array(pool.map(solve, range(y.shape[1]), chunksize=4))


def tuned(x, y, gram=True):
    """One lambda for all equations, chosen on the last fifth of the rows; then a fit to all rows."""
    cut, lambdas = len(x) - len(x) // 5, grid(x, y)
    errors = paths(x[:cut], y[:cut], lambdas, lambda j, coefs: ((y[cut:, [j]] - x[cut:] @ coefs) ** 2).sum(axis=0), gram=gram)
    chosen = lambdas[[errors.sum(axis=0).argmin()]]
    return paths(x, y, chosen, lambda _, coefs: coefs[:, 0], gram=gram).T
