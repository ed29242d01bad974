"""Converts a Python call to a command line, and the command's messages to exceptions and warnings."""

import difflib
import re
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ._arguments import format_argument, format_list, normalize_options
from ._dates import DateType
from ._encoding import EncodedFile, encode_data, encode_groups, get_common_date_type
from ._errors import ArgumentError, DataError, VarfitError, warn_caller
from ._options import FIT_KINDS, GLOBAL_KINDS, INPUT_KINDS, KINDS_BY_COMMAND
from ._process import Process

ERROR_PREFIX = "varfit: "
ERRORS_BY_STATUS = {1: DataError, 2: ArgumentError}
INTERRUPTED_STATUS = 130
COMMANDS_WITH_OPTIONAL_OPERAND = ("simulate", "reproduce")
ARGUMENTS_BY_FLAG = {
    "--" + name.rstrip("_").replace("_", "-"): name for kinds in KINDS_BY_COMMAND.values() for name in kinds
}
FLAGS_BY_ARGUMENT = {name: flag for flag, name in ARGUMENTS_BY_FLAG.items()}


@dataclass(eq=False, repr=False)
class SavedModel:
    """A model file, with the data and the options of its fit where they are known."""

    _file: EncodedFile
    _data: list[EncodedFile | Path] = field(default_factory=list)
    _options: dict[str, Any] = field(default_factory=dict)


def get_model_defaults(model: SavedModel, command: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that a command inherits from the fit of model."""
    kinds = KINDS_BY_COMMAND[command]
    defaults: dict[str, Any] = {}
    needs_data = command != "forecast" or "plot" in options  # a model holds its own forecast origin
    if model._data and needs_data:
        defaults = {name: model._data for name in ("data", "previous_data") if name in kinds}
    inherited = set(INPUT_KINDS if defaults or "data" in options else GLOBAL_KINDS)
    if "data" in options:
        inherited.remove("to")  # it would cut off the newer rows
    return defaults | {name: value for name, value in model._options.items() if name in inherited and name in kinds}


class Call:
    """One run of a command. It is a context manager that owns the process and a temporary directory."""

    def __init__(self, command: str, operands: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        if command not in KINDS_BY_COMMAND:
            raise ArgumentError(f"`command` is {command!r}; it must be one of {', '.join(KINDS_BY_COMMAND)}")
        self.command = command
        self.kinds = KINDS_BY_COMMAND[command]
        for name in options.keys() - self.kinds.keys():
            suggestions = "".join(f"; did you mean {x!r}?" for x in difflib.get_close_matches(name, self.kinds, 1))
            raise TypeError(f"{command}() got an unexpected keyword argument {name!r}{suggestions}")
        self.operands = {
            name: value
            for name, value in operands.items()
            if value is not None or command not in COMMANDS_WITH_OPTIONAL_OPERAND
        }
        self.options = normalize_options(options)
        self.date_type = DateType()
        self.notes: list[str] = []
        self._names_by_path: dict[str, str] = {}

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self.directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="varfit-")))
            self._output_path = self.directory / "stdout"
            self._process = cleanup.enter_context(Process(self._output_path))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def run(self, **outputs: object) -> bytes:
        """Run the command with the further arguments outputs, and return its standard output."""
        for name in outputs.keys() & self.options.keys():
            if self.kinds[name] != "TableOutput" or self.options[name] is not True:
                raise make_output_error(self.command, name)
        self.options |= outputs
        operands = [path for name, value in self.operands.items() for path in self._format_operand(name, value)]
        flags = [flag for name, value in self.options.items() for flag in self._format_option(name, value)]
        status, messages = self._process.run([self.command, *flags, "--", *operands])
        messages = [self._translate_message(message) for message in messages]
        if status == INTERRUPTED_STATUS:
            raise KeyboardInterrupt
        if status != 0:
            raise make_error(status, messages)
        self.notes = messages
        for note in self.notes:
            warn_caller(note)
        return self._output_path.read_bytes()

    def _format_operand(self, name: str, value: Any) -> list[str]:
        if name == "experiments":
            return [value] if isinstance(value, str) else list(value)
        if not isinstance(value, SavedModel):
            return self._write_files("data" if name == "source" else name, encode_data(name, value))
        if name == "data":  # the command fits or reads the model's data again
            if not value._data:
                raise ArgumentError(f"{self.command}() needs the model's data; pass `data` to load()")
            inherited = FIT_KINDS.keys() & self.kinds.keys() & value._options.keys()
            self.options = {key: value._options[key] for key in inherited} | self.options
            return self._write_files(name, value._data)
        if name != "truth":
            self.options = get_model_defaults(value, self.command, self.options) | self.options
        return self._write_files("truth" if name == "truth" else "model", [value._file])

    def _format_option(self, name: str, value: Any) -> list[str]:
        kind = self.kinds[name]
        if kind == "Data":
            paths = self._write_files(name, encode_data(name, value))
            texts = [format_list(name, paths)] if name in ("data", "previous_data") else paths
        elif kind == "Groups" and isinstance(value, Mapping | pd.Series | pd.DataFrame):
            texts = self._write_files(name, [encode_groups(value)])
        else:
            text = format_argument(name, kind, value)
            texts = [] if text is None else [text]
        return [f"{FLAGS_BY_ARGUMENT[name]}={text}" for text in texts]

    def _write_files(self, name: str, files: list[EncodedFile | Path]) -> list[str]:
        """Write the files of the argument name that are in memory, and return the paths of all."""
        paths = []
        for index, file in enumerate(files):
            if isinstance(file, Path):
                paths.append(str(file))
                continue
            label = name if len(files) == 1 else f"{name}[{index}]"
            path = self.directory / label  # its name titles a report
            if str(path) in self._names_by_path:
                path = Path(tempfile.mkdtemp(dir=self.directory), label)
            path.write_bytes(file.content)
            paths.append(str(path))
            self._names_by_path[str(path)] = f"`{label}`"
        if name in ("model", "data", "matrix") and self.date_type == DateType():
            self.date_type = get_common_date_type(files)
        return paths

    def _translate_message(self, message: str) -> str:
        """Replace the temporary paths and the flags in message with the names of arguments."""
        for path in sorted(self._names_by_path, key=len, reverse=True):  # one path may be a prefix of another
            message = message.replace(path, self._names_by_path[path])
        message = re.sub(r'"(--[a-z-]+)" flag', r"\1", message)
        message = re.sub(r'required flag\(s\) (".*") not set', list_missing_flags, message)
        if "flags in the group [" in message:  # Cobra lists them without dashes
            message = re.sub(r"\[([a-z -]+)\]", lambda group: "--" + group[1].replace(" ", ", --"), message)
            message = message.replace("flags in the group", "arguments")
        return re.sub(r"(?<![\w-])--[a-z][a-z-]*", spell_argument, message)


def make_output_error(command: str, name: str) -> TypeError:
    """Return the exception for an output argument that the package sets itself."""
    return TypeError(f"{command}() returns its result and takes no `{name}`; save the result, or use run_command()")


def spell_argument(flag: re.Match[str]) -> str:
    return f"`{ARGUMENTS_BY_FLAG[flag[0]]}`" if flag[0] in ARGUMENTS_BY_FLAG else flag[0]


def list_missing_flags(match: re.Match[str]) -> str:
    return "missing required arguments: " + re.sub(r'"([a-z-]+)"', r"--\1", match[1])


def make_error(status: int, messages: list[str]) -> VarfitError:
    """Return the exception for a failed command. The notes that precede its error become the exception's notes."""
    for index, message in enumerate(messages):
        if message.startswith(ERROR_PREFIX) and status in ERRORS_BY_STATUS:
            lines = [line for line in messages[index:] if not line.startswith("See 'varfit")]
            error = ERRORS_BY_STATUS[status]("\n".join(lines).removeprefix(ERROR_PREFIX))
            for note in messages[:index]:
                error.add_note(note)
            return error
    return VarfitError("\n".join([f"the varfit process ended with status {status}", *messages]))
