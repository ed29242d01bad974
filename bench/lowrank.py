"""Sparse plus low-rank fits: varfit as a whole process, against the solve alone of FISTA in numpy."""
from itertools import count, islice

import numpy as np

import series
from harness import race, varfit, versus

TOLERANCE = 1e-4


def fista(x, y, sizes):
    """Yields the stacked parts of restarted FISTA, which finds singular values from a Gram matrix."""
    gram, cross = x.T @ x / len(x), x.T @ y / len(x)
    step = 1 / (2 * np.linalg.eigvalsh(gram)[-1])
    entry_cut, value_cut = step * np.array(sizes)
    parts = ahead = np.zeros((2, *cross.shape))
    since_restart = count()
    while True:
        new = ahead + step * (cross - gram @ (ahead[0] + ahead[1]))
        new[0] -= new[0].clip(-entry_cut, entry_cut)
        squares, right = np.linalg.eigh(new[1].T @ new[1])
        first = np.searchsorted(squares, value_cut**2, side="right")
        new[1] = (new[1] @ right[:, first:]) @ ((1 - value_cut / np.sqrt(squares[first:])) * right[:, first:]).T
        move = new - parts
        if np.vdot(ahead - new, move) > 0:
            since_restart = count()
        k = next(since_restart)
        parts, ahead = new, new + k / (k + 3) * move
        yield parts


def relative_gap(x, y, sizes, parts):
    residual = y - x @ parts.sum(axis=0)
    pull, loss = x.T @ residual / len(x), np.square(residual).sum() / (2 * len(x))
    objective = loss + np.dot(sizes, [np.abs(parts[0]).sum(), np.linalg.norm(parts[1], "nuc")])
    scale = min(1, sizes[0] / np.abs(pull).max(), sizes[1] / np.linalg.norm(pull, 2))
    return 1 - (scale * np.vdot(residual, y) / len(x) - scale**2 * loss) / objective


def measure():
    for width, rows, sizes in ((300, 2500, (0.04, 0.9)), (600, 3000, (0.04, 1.2))):
        rng = series.generator(width)
        values = series.draw(rng, series.factor_truth(rng, width, 5), rows)
        x, y = series.regression(values, 1)
        # The peer is told how many iterations it needs, so it spends no time on certificates.
        needed = next(k for k, parts in enumerate(fista(x, y, sizes)) if k % 5 == 0 and relative_gap(x, y, sizes, parts) <= TOLERANCE)
        fit = ("fit", series.saved(values), "--plain", "--structure", "sparse+lowrank", "--lags", 1,
               "--lambda", ",".join(map(str, sizes)), "--tol", TOLERANCE, "-o", "model.json")
        times = race(lambda: varfit(*fit), lambda: next(islice(fista(x, y, sizes), needed, None)))
        yield versus(f"{width} series, {rows} rows", "FISTA in numpy", *times)
