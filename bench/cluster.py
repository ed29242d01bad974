"""Backtests: many origins in one process, and a long one on one and two single-thread workers."""
import contextlib
import os
import shutil
import socket
import subprocess
import time

import series
from harness import ROOT, SCRATCH, usage

CLUSTER = SCRATCH / "varfit-cluster"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
ENVIRONMENT |= {"TEMPORAL_CONFIG_FILE": "none.toml", "TEMPORAL_VERSION_CHECK_DISABLED": "true"}


def data(count, rows):
    rng = series.generator(count, rows)
    return series.saved(series.draw(rng, series.sparse_truth(rng, count), rows))


@contextlib.contextmanager
def running(*args, ready):
    """Keeps a program running, from the line of its output that says it is ready."""
    process = subprocess.Popen(args, cwd=SCRATCH, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        next(line for line in process.stdout if ready in line)
        yield
    finally:
        process.kill()
        process.wait()


def on_workers(address, workers, job):
    """The seconds that a job takes, from an empty store and on a queue of its own."""
    cluster = ["--address", address, "--store", f"store{workers}", "--queue", f"bench{workers}", "--threads", "1"]
    with contextlib.ExitStack() as stack:
        for _ in range(workers):
            stack.enter_context(running(CLUSTER, "worker", *cluster, ready="serving"))
        start = time.perf_counter()
        subprocess.run([CLUSTER, *job, *cluster], cwd=SCRATCH, env=ENVIRONMENT, check=True, capture_output=True)
        return time.perf_counter() - start


def measure():
    for steps in (1, 12):
        job = ["backtest", data(452, 1257), "--last", 250, "--steps", steps]
        seconds, peak = usage(*job)
        yield {"case": f"452 series, 250 origins, --steps {steps}", "seconds": seconds, "of which the fit": usage("fit", job[1], "--to", 1007)[0], "MB": peak}

    if not shutil.which("temporal"):
        print("\nWorkers skipped: temporal is not on PATH.")
        return
    subprocess.run(["go", "build", "-o", CLUSTER, "./cmd/varfit-cluster"], cwd=ROOT, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    job = ["backtest", data(100, 600), "--last", "120", "--steps", "4", "--refit", "3"]
    with running("temporal", "server", "start-dev", "--ip", host, "--port", str(port), "--headless", ready="Server: "):
        one, two = (on_workers(f"{host}:{port}", workers, job) for workers in (1, 2))
    yield {"case": "100 series, 40 automatic refits", "in process, one thread (s)": usage(*job, "--threads", 1)[0],
           "one worker (s)": one, "two workers (s)": two, "speed-up": one / two}
