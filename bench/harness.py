"""Runs the benchmarks. Each is a module of this folder whose measure() yields table rows as dicts."""
import importlib
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
SCRATCH = Path(os.environ["BENCH_SCRATCH"])
VARFIT = SCRATCH / "varfit"
SEED = int(os.environ.get("SEED", "0"))
HELPERS = {"harness", "series", "lasso"}


def varfit(*args):
    """Runs the command in the scratch folder, and returns what it printed."""
    done = subprocess.run([VARFIT, *map(str, args)], cwd=SCRATCH, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def usage(*args):
    """Runs the command once; returns its seconds and its peak memory in MB."""
    # A small parent measures it, because a child's peak starts from that of the process that forked it.
    script = ("import resource, subprocess, sys, time; start = time.perf_counter();"
              "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True);"
              "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
    seconds, peak = subprocess.check_output([sys.executable, "-c", script, VARFIT, *map(str, args)], cwd=SCRATCH).split()
    return float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def race(*runners, rounds=3):
    """Takes the runners in turn, and returns the best time of each."""
    best = [float("inf")] * len(runners)
    for _ in range(rounds):
        for k, run in enumerate(runners):
            time.sleep(0.2)  # the last runner's threads go idle
            start = time.perf_counter()
            run()
            best[k] = min(best[k], time.perf_counter() - start)
    return best


def versus(case, peer, ours, theirs):
    """The usual row: two times and their ratio."""
    return {"case": case, "peer": peer, "varfit (s)": ours, "peer (s)": theirs, "speed-up": theirs / ours}


def show(rows):
    """Prints Markdown tables, with a new heading wherever the columns change."""
    columns = None
    for row in rows:
        if list(row) != columns:
            columns = list(row)
            print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")
        cells = (f"{v:.3g}" if isinstance(v, float) and abs(v) < 1000 else f"{v:.0f}" if isinstance(v, float) else str(v) for v in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)


def main(names):
    for name in names or sorted({path.stem for path in HERE.glob("*.py")} - HELPERS):
        print(f"\n## {name}")
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError as missing:
            print(f"\nSkipped: {missing.name} is not installed.")
            continue
        show(module.measure())


if __name__ == "__main__":
    main(sys.argv[1:])
