"""Robust PCA from file to file, against principal component pursuit by inexact ALM in numpy."""
from itertools import product

import numpy as np

from harness import SCRATCH, SEED, race, varfit

CASES = (  # rows, columns, rank, share of outliers, noise
    (400, 400, 30, 0.1, 0), (2000, 2000, 10, 0.05, 0), (20000, 200, 5, 0.1, 0), (1000, 1000, 10, 0.05, 0.1),
)


def pursuit(y, noise):
    """Lin, Chen and Ma's inexact ALM, with one warm step of subspace iteration for each SVD.

    It is told the noise, and stops when its threshold falls to the noise's singular values.
    """
    rng = np.random.default_rng(0)
    right = rng.standard_normal((12, y.shape[1]))
    threshold = 0.8 * np.linalg.norm(np.linalg.qr(y @ (y.T @ (y @ right.T)))[0].T @ y, 2)
    edge, goal = noise * sum(np.sqrt(y.shape)), 1e-7 * np.linalg.norm(y)
    low, multiplier, target = np.zeros_like(y), np.zeros_like(y), np.empty_like(y)
    bands = [slice(i, i + 60000 // y.shape[1]) for i in range(0, len(y), 60000 // y.shape[1])]
    while True:
        limit = threshold / np.sqrt(max(y.shape))
        for band in bands:
            target[band] = low[band] + (y[band] + multiplier[band] - low[band]).clip(-limit, limit)
        span = np.linalg.qr(target @ right.T)[0]
        left, values, right = np.linalg.svd(span.T @ target, full_matrices=False)
        rank = np.count_nonzero(values > threshold)
        np.matmul(span @ (left[:, :rank] * (values[:rank] - threshold)), right[:rank], out=low)
        right = np.vstack([right, rng.standard_normal((8, y.shape[1]))])[: rank + 8]
        moved = 0
        for band in bands:
            rest = target[band] - low[band]
            moved += np.square(rest - multiplier[band]).sum()
            multiplier[band] = rest / 1.5
        threshold /= 1.5
        if np.sqrt(moved) < goal or threshold < edge:
            return low


def error(low, truth):
    return float(np.linalg.norm(low - truth) / np.linalg.norm(truth))


def recovery(rng):
    """Counts the 200×200 matrices that each method recovers to four digits."""
    data, ours = SCRATCH / "y.npy", SCRATCH / "ours.npy"
    for (signs, lowest), share in product((("both", -2), ("one", 0)), (0.1, 0.25, 0.4)):
        found = []
        for rank, size, kind in product((2, 5, 10), (0.1, 1, 10), ("plain", "ill-conditioned", "large mean")):
            weights = np.logspace(0, -3 if kind == "ill-conditioned" else 0, rank)
            varying = rng.standard_normal((200, rank)) * weights @ rng.standard_normal((rank, 200))
            varying /= varying.std()
            mean = 100 if kind == "large mean" else 0
            y = mean + varying + size * rng.uniform(lowest, 2, varying.shape) * (rng.random(varying.shape) < share)
            np.save(data, y)
            varfit("rpca", data, "--low", ours)
            found.append([error(low - mean, varying) < 1e-4 for low in (np.load(ours), pursuit(y, 0))])
        by_us, by_them = np.array(found).T
        yield {"outliers": f"{share:.0%}", "signs": signs, "matrices": len(found), "varfit recovers": by_us.sum(),
               "numpy recovers": by_them.sum(), "only numpy": (by_them & ~by_us).sum()}


def speed(rng):
    data, ours, theirs = (SCRATCH / f"{name}.npy" for name in ("y", "ours", "theirs"))
    for rows, columns, rank, share, noise in CASES:
        truth = rng.standard_normal((rows, rank)) @ rng.standard_normal((rank, columns))
        outliers = np.where(rng.random(truth.shape) < share, rng.uniform(-50, 50, truth.shape), 0)
        np.save(data, truth + outliers + noise * rng.standard_normal(truth.shape))
        times = race(lambda: varfit("rpca", data, "--low", ours), lambda: np.save(theirs, pursuit(np.load(data), noise)))
        errors = [error(np.load(path), truth) for path in (ours, theirs)]
        yield {"case": f"{rows}×{columns}, rank {rank}, {share:.0%} outliers, noise {noise}", "varfit (s)": times[0],
               "numpy (s)": times[1], "speed-up": times[1] / times[0], "varfit's error": errors[0], "numpy's error": errors[1]}


def measure():
    yield from speed(np.random.default_rng(SEED))
    yield from recovery(np.random.default_rng(SEED))
