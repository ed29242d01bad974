"""Background modelling beside OpenCV's KNN and a numpy inexact ALM.

CDNET lists the absolute paths of CDnet sequences (folders with input, groundtruth and temporalROI.txt),
separated as in PATH. The first also serves the paper's estimator and the memory test, and needs 1000
frames. Without CDNET, a synthetic street is used.
"""
import csv
import os
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np

from harness import ROOT, SCRATCH, race, usage, varfit, versus

OURS, THEIRS = SCRATCH / "parts", SCRATCH / "peer"


def sequences():
    if os.environ.get("CDNET"):
        return [Path(path) for path in os.environ["CDNET"].split(os.pathsep)]
    subprocess.run(["go", "run", "./video/internal/film", "-sequence", SCRATCH / "street"], cwd=ROOT, check=True)
    return [SCRATCH / "street"]


def frames_of(sequence):
    return sorted((sequence / "input").iterdir())


def f_measure(sequence, frames, masks):
    """Scores by CDnet's rules, in the same way for every method."""
    first, last = map(int, (sequence / "temporalROI.txt").read_text().split())
    hits = errors = 0
    for frame in frames:
        if first <= int(frame.stem[2:]) <= last:
            labels = cv2.imread(str(sequence / "groundtruth" / f"gt{frame.stem[2:]}.png"), cv2.IMREAD_GRAYSCALE)
            mask = cv2.imread(str(masks / f"{frame.stem}.png"), cv2.IMREAD_GRAYSCALE) > 127
            hits += np.count_nonzero(mask & (labels == 255))
            errors += np.count_nonzero(np.where(mask, labels <= 50, labels == 255))
    return 2 * hits / (2 * hits + errors)


def save_mask(frame, mask):
    cv2.imwrite(str(THEIRS / f"{frame.stem}.png"), cv2.medianBlur(mask, 5))


def knn(frames):
    model = cv2.createBackgroundSubtractorKNN(detectShadows=False)
    for frame in frames:
        save_mask(frame, model.apply(cv2.imread(str(frame))))


def inexact_alm(frames, tolerance=1e-4, threshold=20):
    """Principal component pursuit (Lin, Chen and Ma, 2010), with each SVD taken from a Gram matrix."""
    pictures = np.array([cv2.imread(str(frame), cv2.IMREAD_GRAYSCALE) for frame in frames])
    y = pictures.reshape(len(frames), -1).astype(float)
    weight, top = y.shape[1] ** -0.5, np.sqrt(np.linalg.eigvalsh(y @ y.T)[-1])
    mu, size = 1.25 / top, np.linalg.norm(y)
    dual, low, work = y / (max(top, y.max() / weight) * mu), np.zeros_like(y), np.empty_like(y)  # dual is over mu
    while True:
        np.subtract(y, low, out=work)
        work += dual
        np.clip(work, -weight / mu, weight / mu, out=work)
        work += low  # y − sparse + dual
        squares, vectors = np.linalg.eigh(work @ work.T)
        kept = squares > mu ** -2
        np.matmul(vectors[:, kept] * (1 - 1 / (mu * np.sqrt(squares[kept]))), vectors[:, kept].T @ work, out=low)
        work -= low
        dual -= work
        if np.linalg.norm(dual) < tolerance * size:
            break
        np.divide(work, 1.5, out=dual)
        mu *= 1.5
    for frame, picture, background in zip(frames, pictures, low):
        save_mask(frame, 255 * (abs(picture - background.reshape(picture.shape)) > threshold).astype(np.uint8))


def compare(case, sequence, frames, flags, name, peer):
    THEIRS.mkdir(exist_ok=True)
    times = race(lambda: varfit("background", sequence / "input", "-o", OURS, "--write", "masks", *flags), lambda: peer(frames), rounds=2)
    return versus(case, name, *times) | {"varfit F": f_measure(sequence, frames, OURS / "masks"), "peer F": f_measure(sequence, frames, THEIRS)}


def published(sequence, radii):
    """The paper's experiment: 1600 grey frames, 200 at a time."""
    flags, scores = ["--method", "altpgd", "--radii", radii, "--grey", "--frames", "1-1600", "--truth", sequence, "--format", "csv"], []
    seconds, = race(lambda: scores.extend(csv.DictReader(varfit("background", sequence / "input", *flags).splitlines())), rounds=1)
    return {"radii": radii, "time (s)": seconds} | {name: float(scores[0][name]) for name in ("recall", "precision", "f_measure")}


def memory(sequence, repeats):
    frames, folder = frames_of(sequence) * repeats, SCRATCH / f"repeated{repeats}"
    folder.mkdir()
    for number, frame in enumerate(frames):
        shutil.copyfile(frame, folder / f"{number}{frame.suffix}")
    seconds, peak = usage("background", folder, "-o", OURS, "--write", "masks")
    return {"frames": len(frames), "time (s)": seconds, "peak (MB)": peak}


def measure():
    clips = sequences()
    for clip in clips:
        yield compare(clip.name, clip, frames_of(clip), [], "OpenCV KNN", knn)
    clip, flags = clips[0], ["--method", "altpgd", "--grey", "--frames", "801-1000"]
    yield compare(f"{clip.name} 801-1000, altpgd", clip, frames_of(clip)[800:1000], flags, "inexact ALM", inexact_alm)
    yield from (published(clip, radii) for radii in ("cv", "pilot"))
    yield from (memory(clip, repeats) for repeats in (1, 10))
