"""Accuracy of background subtraction beside OpenCV's KNN, MOG2 and GSOC.

CDNET lists the sequences, as for the video module. GSOC needs OpenCV's contrib modules.
"""
from collections.abc import Iterator
from pathlib import Path

import cv2

from harness import varfit
from video import OURS, THEIRS, f_measure, frames_of, save_mask, sequences


def create_peers() -> dict[str, cv2.BackgroundSubtractor]:
    """Returns new subtractors with their default settings, which label shadows as 127."""
    peers: dict[str, cv2.BackgroundSubtractor] = {
        "KNN": cv2.createBackgroundSubtractorKNN(),
        "MOG2": cv2.createBackgroundSubtractorMOG2(),
    }
    if hasattr(cv2, "bgsegm"):
        peers["GSOC"] = cv2.bgsegm.createBackgroundSubtractorGSOC()
    return peers


def score_sequence(sequence: Path) -> dict[str, str | float]:
    """Returns the F-measure of varfit and of each peer. A peer's shadow label counts as background."""
    frames = frames_of(sequence)
    varfit("background", sequence / "input", "-o", OURS, "--write", "masks")
    row: dict[str, str | float] = {"clip": sequence.name, "varfit": f_measure(sequence, frames, OURS / "masks")}
    THEIRS.mkdir(exist_ok=True)
    for name, subtractor in create_peers().items():
        for frame in frames:
            image = cv2.imread(str(frame))
            if image is None:
                raise ValueError(f"{frame} is not a readable image")
            save_mask(frame, subtractor.apply(image))
        row[name] = f_measure(sequence, frames, THEIRS)
    return row


def measure() -> Iterator[dict[str, str | float]]:
    """Yields one table row for each sequence."""
    for sequence in sequences():
        yield score_sequence(sequence)
