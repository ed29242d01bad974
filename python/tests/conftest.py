import io
import subprocess

import numpy as np
import pandas as pd
import pytest

import varfit


@pytest.fixture(scope="session")
def macro():
    return varfit.example()[["realgdp", "realcons", "realinv", "unemp"]]


@pytest.fixture(scope="session")
def model(macro):
    return varfit.fit(macro, lags=2)


@pytest.fixture
def values():
    """Three series of 120 rows, in which each follows the previous one."""
    rows = np.random.default_rng(0).normal(size=(120, 3))
    for row in range(1, len(rows)):
        rows[row] += 0.6 * np.roll(rows[row - 1], 1)
    return rows


@pytest.fixture
def run_executable(tmp_path):
    """Returns a function that runs a command line in tmp_path, and parses its CSV."""

    def run(*arguments):
        output = subprocess.check_output([varfit.get_executable(), *arguments, "--format=csv"], cwd=tmp_path)
        return pd.read_csv(io.BytesIO(output), float_precision="round_trip")

    return run
