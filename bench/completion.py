"""Matrix completion by robust PCA on matrices without a spectral gap, against principal component pursuit in numpy."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from harness import SCRATCH, SEED, varfit

Matrix = NDArray[np.float64]

SHAPES = ((2000, 8), (500, 40), (80, 80), (40, 300))
MISSING_SHARE = 0.1
OUTLIER_SHARE = 0.02


def draw_matrix(rng: np.random.Generator, row_count: int, column_count: int) -> Matrix:
    """Returns Student t rows with a power-law spectrum, in columns of unequal offsets and scales."""
    singular_values = 1 / np.arange(1, column_count + 1)
    loadings = singular_values[:, None] * rng.standard_normal((column_count, column_count))
    row_scales = np.sqrt(5 / rng.chisquare(5, (row_count, 1)))
    values = row_scales * rng.standard_normal((row_count, column_count)) @ loadings
    return np.asarray((values + rng.uniform(0, 20, column_count)) * 10 ** rng.uniform(0, 3, column_count))


def solve_masked_pursuit(y: Matrix) -> Matrix:
    """Returns the low-rank part by the inexact augmented Lagrange multiplier method, on standardized columns."""
    offsets = np.nanmedian(y, axis=0)
    scales = np.nanpercentile(y, 90, axis=0) - np.nanpercentile(y, 10, axis=0)
    standardized = np.nan_to_num((y - offsets) / scales)
    entry_weights = ~np.isnan(y) / np.sqrt(max(y.shape))
    threshold = 0.8 * np.linalg.norm(standardized, 2)
    low = np.zeros_like(y)
    multiplier = np.zeros_like(y)
    for _ in range(70):
        limits = threshold * entry_weights
        target = low + np.clip(standardized - low + multiplier, -limits, limits)
        left, singular_values, right = np.linalg.svd(target, full_matrices=False)
        low = left * np.maximum(singular_values - threshold, 0) @ right
        multiplier = (target - low) / 1.2
        threshold /= 1.2
    return np.asarray(low * scales + offsets)


def measure() -> Iterator[dict[str, str | float]]:
    """Yields each method's root mean square error at the missing cells, in column standard deviations."""
    rng = np.random.default_rng(SEED)
    for shape in SHAPES:
        truth = draw_matrix(rng, *shape)
        deviations = truth.std(axis=0)
        is_missing = rng.random(shape) < MISSING_SHARE
        outliers = (rng.random(shape) < OUTLIER_SHARE) * rng.choice([-1, 1], shape) * rng.uniform(5, 10, shape)
        y = np.where(is_missing, np.nan, truth + outliers * deviations)
        np.save(SCRATCH / "y.npy", y)
        varfit("rpca", "y.npy", "--low", "low.npy")
        row: dict[str, str | float] = {"matrix": "{}×{}".format(*shape)}
        for name, low in (("varfit", np.load(SCRATCH / "low.npy")), ("numpy", solve_masked_pursuit(y))):
            errors = ((low - truth) / deviations)[is_missing]
            row[f"{name}'s error"] = float(np.sqrt(np.mean(errors**2)))
        yield row
