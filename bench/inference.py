"""Simulations of what network, granger and irf promise: the size of the test, false discoveries, and the bands' coverage."""
import io

import numpy as np
import pandas as pd

from harness import varfit
from series import draw, generator, saved, sparse_truth


def table(*args):
    return pd.read_csv(io.StringIO(varfit(*args, "--format", "csv")))


def number(names):
    """The position of series s1, s2 and so on."""
    return names.str[1:].astype(int).to_numpy() - 1


def stormy(rng, gamma, rows):
    """Runs the VAR on correlated errors whose common variance wanders, as that of returns does."""
    width, series = gamma.shape
    errors = draw(rng, 0 * gamma, rows + 200, common=0.3)
    past, log_size = np.zeros(width), 0.0
    for row in errors:
        log_size = 0.95 * log_size + 0.15 * rng.standard_normal()
        row[:] = np.exp(log_size) * row + gamma.T @ past
        past = np.concatenate([row, past[:-series]])
    return errors[200:]


def persistent(rng, series, root=0.9):
    """Strong own lags, and links only from the first half of the series to the second, which leaves the roots alone."""
    gamma, half = root * np.eye(series), series // 2
    gamma[:half, half:] = 0.4 * sparse_truth(rng, half, links=2).toarray()
    return gamma


TESTS = {  # series, rows, lags, Γ, sampler
    "200 series, 150 rows": (200, 150, 1, lambda rng: sparse_truth(rng, 200, links=3).toarray(), draw),
    "the same, errors correlated 0.5": (200, 150, 1, lambda rng: sparse_truth(rng, 200, links=3).toarray(), lambda *a: draw(*a, common=0.5)),
    "the same, changing variance": (200, 150, 1, lambda rng: sparse_truth(rng, 200, links=3).toarray(), stormy),
    "200 series, 150 rows, roots at 0.9": (200, 150, 1, lambda rng: persistent(rng, 200), draw),
    "50 series, 300 rows, roots at 0.9, correlated": (50, 300, 1, lambda rng: persistent(rng, 50), lambda *a: draw(*a, common=0.5)),
    "the same, roots at 0.7": (50, 300, 1, lambda rng: persistent(rng, 50, 0.7), lambda *a: draw(*a, common=0.5)),
    "60 series, 4 lags, 200 rows": (60, 200, 4, lambda rng: sparse_truth(rng, 60, 4, links=3).toarray(), draw),
    "20 series, 2 lags, 500 rows": (20, 500, 2, lambda rng: sparse_truth(rng, 20, 2, links=3).toarray(), draw),
    "50 unrelated series, 200 rows": (50, 200, 1, lambda rng: np.zeros((50, 50)), draw),
    "the same 50, changing variance": (50, 200, 1, lambda rng: np.zeros((50, 50)), stormy),
}


def tests():
    for key, (case, (series, rows, lags, truth, sampler)) in enumerate(TESTS.items()):
        samples, results = 10 if series > 100 else 20, []
        for sample in range(samples):
            rng = generator(70, key, sample)
            gamma = truth(rng)
            pairs = table("network", saved(sampler(rng, gamma, rows)), "--lags", lags, "--transform", "none", "--all")
            real = gamma.reshape(lags, series, series).any(axis=0)[number(pairs["from"]), number(pairs["to"])]
            confirmed, edges = pairs.status == "confirmed", pairs.status != "candidate"
            results.append([(pairs.p[~real] < 0.05).mean(), *((found & ~real).sum() / max(1, found.sum()) for found in (confirmed, edges)),
                            *([edges[real].mean(), real[: real.sum()].mean()] if real.any() else [np.nan] * 2)])
        yield {"case": case, "samples": samples} | dict(zip(
            ["true nulls rejected at 5%", "false among confirmed", "false among all edges", "real edges found", "real at the top"], np.mean(results, axis=0)))


def responses(gamma, covariance, steps):
    """The generalized responses of a VAR(1), as shock × series × step."""
    paths = [covariance / np.sqrt(np.diag(covariance))[:, None]]
    for _ in range(steps):
        paths.append(paths[-1] @ gamma)
    return np.stack(paths, axis=2)


LEAST_SQUARES = ["--structure", "none", "--lags", 1]
BANDS = {  # series, rows, Γ, flags, whether the bands come from the data
    "least squares, 4 series, 200 rows": (4, 200, lambda rng: 0.7 * sparse_truth(rng, 4, links=3).toarray(), LEAST_SQUARES, True),
    "the same, from the model alone": (4, 200, lambda rng: 0.7 * sparse_truth(rng, 4, links=3).toarray(), LEAST_SQUARES, False),
    "the same, roots at 0.9": (4, 200, lambda rng: persistent(rng, 4), LEAST_SQUARES, True),
    "automatic, 30 series, 300 rows": (30, 300, lambda rng: sparse_truth(rng, 30, links=3).toarray(), [], True),
    "automatic, 100 series, 80 rows": (100, 80, lambda rng: sparse_truth(rng, 100, links=2).toarray(), [], True),
}


def bands():
    for key, (case, (series, rows, truth, flags, with_data)) in enumerate(BANDS.items()):
        samples, covered = 200 if series < 10 else 20, []
        for sample in range(samples):
            rng = generator(71, key, sample)
            while np.abs(np.linalg.eigvals(gamma := truth(rng))).max() > 0.95:
                pass
            data = saved(draw(rng, gamma, rows, common=0.3))
            varfit("fit", data, "--transform", "none", *flags, "-o", "model.json")
            got = table("irf", "model.json", "--steps", 8, "--shock", "s1,s2,s3,s4", *(["--data", data] if with_data else []))
            true = responses(gamma, 0.3 + 0.7 * np.eye(series), 8)[number(got["from"]), number(got["to"]), got.step]
            covered.append(((got.lower <= true) & (true <= got.upper)).groupby(got.step).mean())
        coverage = np.mean(covered, axis=0)
        yield {"95% bands": case, "samples": samples} | {f"step {step}": coverage[step] for step in (0, 1, 2, 4, 8)}


def measure():
    yield from tests()
    yield from bands()
