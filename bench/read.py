"""Reading a CSV: the whole varfit process against pandas.read_csv alone, and growth to ten times the size."""
import os

import numpy as np
import pandas as pd

from harness import SCRATCH, SEED, race, usage, varfit, versus

SINK = "sink.npy"  # a link to the null device, so that only reading is timed


def table(rows, series, dated=False, digits=None, **layout):
    """Returns the header and the rows of a CSV, as bytes."""
    frame = pd.DataFrame(np.random.default_rng(SEED).normal(size=(rows, series)), columns=[f"x{j}" for j in range(series)])
    if dated:
        frame.index = pd.date_range("2000-01-01", periods=rows, freq="min", name="date")
    return (frame.round(digits) if digits else frame).to_csv(index=dated, **layout).encode().split(b"\n", 1)


def save(header, rows, copies=1):
    with open(SCRATCH / "table.csv", "wb") as out:
        out.write(header + b"\n")
        for _ in range(copies):
            out.write(rows)
    return f"{os.path.getsize(SCRATCH / 'table.csv') / 1e6:.0f} MB"


def against_pandas(case, size, **options):
    times = race(lambda: varfit("inspect", "table.csv", "-o", SINK), lambda: pd.read_csv(SCRATCH / "table.csv", **options))
    return versus(f"{case}, {size}", "pandas", *times)


def measure():
    if not (SCRATCH / SINK).is_symlink():
        (SCRATCH / SINK).symlink_to(os.devnull)
    wide = table(510, 1000)
    yield against_pandas("1000 series, 17 digits", save(*wide, copies=10))
    yield against_pandas("100 series, semicolons and decimal commas", save(*table(6800, 100, digits=4, sep=";", decimal=","), copies=20),
                         sep=";", decimal=",")
    yield against_pandas("10 series by the minute", save(*table(300_000, 10, dated=True, digits=4)), parse_dates=["date"])
    for copies in (10, 100):
        size = save(*wide, copies=copies)
        seconds, peak = min(usage("inspect", "table.csv", "-o", SINK) for _ in range(2))
        yield {"file": size, "matrix (MB)": 510 * copies * 8 / 1000, "seconds": seconds, "peak (MB)": peak}
    (SCRATCH / "table.csv").unlink()
