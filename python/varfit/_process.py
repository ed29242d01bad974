"""Runs the executable, and shows its progress."""

import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, Self, cast

from ._errors import VarfitError

# The protocol of cmd/internal/cli/subprocess.go.
SUBPROCESS_COMMAND = "__subprocess"
SUCCESS_RECORD = b"\x04\n"
RECORD_SEPARATOR = "\x1e"  # starts a progress record on standard error


def get_executable() -> Path:
    """Return the path of the varfit executable: VARFIT_EXECUTABLE if that is set, or else the one in this package."""
    bundled = Path(__file__).parent / "bin" / ("varfit.exe" if os.name == "nt" else "varfit")
    executable = Path(os.environ.get("VARFIT_EXECUTABLE") or bundled)
    if not executable.is_file():
        raise VarfitError(f"the executable {executable} does not exist; install a wheel, or set VARFIT_EXECUTABLE")
    return executable


class Process:
    """One run of the executable, as a context manager. It starts at once, and initializes while run() is prepared.

    Any exception, such as KeyboardInterrupt, terminates it.
    """

    def __init__(self, output_path: Path) -> None:
        is_interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._has_succeeded = False
        with output_path.open("wb") as output:
            self._popen = subprocess.Popen(
                [get_executable(), SUBPROCESS_COMMAND],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.PIPE,
                env=os.environ | {"VARFIT_PROGRESS": "records"} if is_interactive else None,
            )
        self._stdin, self._stderr = cast(IO[bytes], self._popen.stdin), cast(IO[bytes], self._popen.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._has_succeeded:  # the system takes milliseconds to release its memory
            threading.Thread(target=self._popen.wait).start()
        else:
            self._popen.terminate()
            self._stdin.close()  # it may be waiting for its arguments
            self._popen.wait()
        self._stderr.close()

    def run(self, arguments: list[str]) -> tuple[int, list[str]]:
        """Send the arguments, and wait until the outputs are complete. Return the exit status and the messages."""
        with suppress(BrokenPipeError), self._stdin:  # the exit status reports a process that has already ended
            self._stdin.write(b"".join(os.fsencode(argument) + b"\0" for argument in arguments))
        messages = read_messages(self._read_lines())
        return 0 if self._has_succeeded else self._popen.wait(), messages

    def _read_lines(self) -> Iterator[str]:
        for line in self._stderr:
            self._has_succeeded = line == SUCCESS_RECORD
            if self._has_succeeded:
                return
            yield line.decode(errors="replace")


def make_progress_bar() -> Any:
    """Return a tqdm bar: a widget in a notebook that has ipywidgets, and otherwise text."""
    with warnings.catch_warnings(action="ignore"):  # about the absence of ipywidgets
        from tqdm.auto import tqdm  # short calls do not pay for the import
    return tqdm(leave=False, bar_format="{l_bar}{bar}| {elapsed}")


def read_messages(lines: Iterable[str]) -> list[str]:
    """Show the progress records among lines, and return the rest. An indented line continues a message."""
    messages: list[str] = []
    progress_bar = None
    with ExitStack() as cleanup:
        for line in lines:
            if line.startswith(RECORD_SEPARATOR):
                done, total, stage = line[1:].rstrip("\n").split(" ", 2)
                if progress_bar is None:
                    progress_bar = cleanup.enter_context(make_progress_bar())
                progress_bar.n, progress_bar.total = int(done), int(total)
                progress_bar.set_description(stage)
            elif line.startswith(" ") and messages:
                messages[-1] += "\n" + line.rstrip()
            else:
                messages.append(line.rstrip())
    return messages
