"""Matrix products and symmetric eigenvectors: varfit's kernels against numpy's BLAS and LAPACK."""
import os
import re
import subprocess
import sys

from harness import ROOT, SCRATCH

SIZES = (500, 1000, 2000)
EIGEN_SIZES = (20, 60, 200, 1000)
FORMS = {"NN": "a, b", "TN": "a.T, b", "NT": "a, b.T"}

# BLAS reads its thread count when it loads, so the peer runs in a process of its own.
PEER = """
import sys, timeit, numpy as np
for n, statement in zip(map(int, sys.argv[1::2]), sys.argv[2::2]):
    a, b, c = np.random.default_rng(0).standard_normal((3, n, n))
    once = timeit.timeit(statement, number=1, globals=globals())
    number = int(0.15 / once) + 1
    print(timeit.timeit(statement, number=number, globals=globals()) / number)
"""


def printed(command, threads):
    limits = dict.fromkeys(("GOMAXPROCS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), str(threads))
    return subprocess.check_output(command, env=os.environ | limits, text=True)


def measure():
    tests = SCRATCH / "linalg.test"
    subprocess.run(["go", "test", "-c", "-o", tests, "./internal/linalg"], cwd=ROOT, check=True)
    cases = {f"Gemm/{form}/{n}x{n}x{n}": (n, f"np.matmul({operands}, out=c)") for n in SIZES for form, operands in FORMS.items()}
    cases |= {f"SymEigen/{n}": (n, "np.linalg.eigh(a)") for n in EIGEN_SIZES}
    columns = {}
    for threads in sorted({1, os.cpu_count()}):
        pattern = "|".join(f"{case}$" for case in cases)
        report = printed([tests, "-test.run=^$", "-test.bench", pattern, "-test.benchtime=150ms"], threads)
        ours = {case: float(ns) / 1e9 for case, ns in re.findall(r"Benchmark([\w/]+)\S*\s+\d+\s+([\d.]+) ns/op", report)}
        theirs = printed([sys.executable, "-c", PEER, *(str(v) for case in cases.values() for v in case)], threads).split()
        columns[f"{threads}-thread (ms)"] = [1e3 * ours[case] for case in cases]
        columns[f"{threads}-thread speed-up"] = [float(peer) / ours[case] for case, peer in zip(cases, theirs)]
    for k, case in enumerate(cases):
        yield {"case": case} | {name: column[k] for name, column in columns.items()}
