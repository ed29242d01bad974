"""Every penalized structure, as a path and as a tuned fit with open lags, through the command and the library.

SERIES_COUNTS lists the simulated sizes, STRUCTURES the structures, FRED_MD names the raw FRED-MD file,
and CELL_TIMEOUT limits each run, in seconds.
"""
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import series
from harness import ROOT, SCRATCH, VARFIT

STRUCTURES = os.environ.get("STRUCTURES", "sparse elasticnet hlag group lowrank sparse+lowrank group+lowrank").split()
SERIES_COUNTS = [int(count) for count in os.environ.get("SERIES_COUNTS", "30 300 3000").split()]
CELL_TIMEOUT = float(os.environ.get("CELL_TIMEOUT", "300"))
ROW_COUNT = 500
# From WIDE_SERIES_COUNT series on, fewer rows keep the whole table within a few minutes.
WIDE_SERIES_COUNT = 3000
WIDE_ROW_COUNT = 150
RANK = 3
# The flags of each task. structures_test.go passes the same options to the library.
TASK_FLAGS = {"path": ["--lags", "2", "--lambdas", "10", "--min-ratio", "0.2"], "fit": []}
LIBRARY_BENCHMARK = SCRATCH / "structures.test"


def generate_datasets() -> Iterator[tuple[str, Path]]:
    """Yields the name and the file of each data set: sparse plus low-rank VARs, then FRED-MD."""
    for series_count in SERIES_COUNTS:
        row_count = WIDE_ROW_COUNT if series_count >= WIDE_SERIES_COUNT else ROW_COUNT
        rng = series.generator(series_count, row_count)
        values = series.draw(rng, series.factor_truth(rng, series_count, RANK), row_count)
        yield f"{series_count} series", SCRATCH / series.saved(values, f"series{series_count}.npy")
    if "FRED_MD" in os.environ:
        yield "FRED-MD", Path(os.environ["FRED_MD"]).resolve()


def time_command(task: str, data_path: Path, structure: str) -> float:
    """Returns the seconds of one whole process. Raises TimeoutExpired after CELL_TIMEOUT."""
    arguments = [str(VARFIT), task, str(data_path), "--structure", structure, *TASK_FLAGS[task]]
    start = time.perf_counter()
    subprocess.run(arguments, capture_output=True, check=True, timeout=CELL_TIMEOUT)
    return time.perf_counter() - start


def time_library(task: str, data_path: Path, structure: str) -> float:
    """Returns the seconds of one library call, on data in memory. Raises TimeoutExpired after CELL_TIMEOUT."""
    arguments = [str(LIBRARY_BENCHMARK), "-test.run=^$", f"-test.bench=^BenchmarkStructure$/{task}", "-test.benchtime=1x"]
    environment = os.environ | {"BENCH_DATA": str(data_path), "BENCH_STRUCTURE": structure}
    output = subprocess.check_output(arguments, env=environment, text=True, timeout=CELL_TIMEOUT)
    return float(re.findall(r"(\d+) ns/op", output)[0]) / 1e9


def measure_structure(data_name: str, data_path: Path, structure: str) -> dict[str, str | float]:
    """Returns one table row."""
    row: dict[str, str | float] = {"data": data_name, "structure": structure}
    for task in TASK_FLAGS:
        for interface, time_task in ("command", time_command), ("library", time_library):
            column = f"{task}, {interface} (s)"
            try:
                row[column] = time_task(task, data_path, structure)
            except subprocess.TimeoutExpired:
                row[column] = f"over {CELL_TIMEOUT:g}"
    return row


def measure() -> Iterator[dict[str, str | float]]:
    subprocess.run(["go", "test", "-c", "-o", str(LIBRARY_BENCHMARK), "./bench"], cwd=ROOT, check=True)
    for data_name, data_path in generate_datasets():
        for structure in STRUCTURES:
            yield measure_structure(data_name, data_path, structure)
