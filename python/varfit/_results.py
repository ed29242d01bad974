"""Runs a command, and converts its output to Python objects."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ._call import Call, make_output_error
from ._encoding import convert_to_frame, format_label
from ._errors import ArgumentError
from ._types import FilePath

# The output columns that hold row labels, which are dates if the data is dated.
LABEL_COLUMNS = ("date", "origin", "time", "index", "row")
REPORT_FRAME_HEIGHT = 800  # pixels


@dataclass(frozen=True)
class Report:
    """A self-contained HTML page, which a notebook displays."""

    html: str = field(repr=False)

    def save(self, path: FilePath) -> None:
        """Write the page to path."""
        Path(path).expanduser().write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = f"width: 100%; height: {REPORT_FRAME_HEIGHT}px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


@dataclass(frozen=True)
class Figure:
    """A plot, which a notebook displays."""

    svg: str = field(repr=False)

    def save(self, path: FilePath) -> None:
        """Write the plot to path, which ends in .svg."""
        if Path(path).suffix.lower() != ".svg":
            raise ArgumentError(f"`path` is {str(path)!r}; it must end in .svg (for PNG, pass `plot` to the command)")
        Path(path).expanduser().write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The result of robust PCA. The parts keep the matrix's labels, and outliers lists the nonzeros of sparse."""

    low: pd.DataFrame = field(repr=False)
    sparse: pd.DataFrame = field(repr=False)
    outliers: pd.DataFrame = field(repr=False)
    summary: pd.DataFrame
    column_report: pd.DataFrame | None = field(default=None, repr=False)  # if that argument is True

    def _repr_html_(self) -> str:
        return self.summary.to_html(index=False, border=0)


def make_call(command: str, operands: Mapping[str, Any], arguments: Mapping[str, Any]) -> Call:
    """Return the call for the local variables, arguments, of a generated function."""
    if arguments["options"].get("output") is not None:
        raise make_output_error(command, "output")
    options = {name: value for name, value in arguments.items() if name not in (*operands, "self", "options")}
    return Call(command, operands, options | arguments["options"])


def read_parquet(source: Path | bytes) -> pd.DataFrame:
    with pq.ParquetFile(pa.BufferReader(source) if isinstance(source, bytes) else source) as file:
        frame: pd.DataFrame = file.read(use_threads=False).to_pandas(use_threads=False)
    return frame


def read_table(call: Call, source: Path | bytes) -> pd.DataFrame:
    """Read one of the call's outputs, with real dates and with the call's notes in attrs."""
    frame = read_parquet(source)
    for name in LABEL_COLUMNS:
        if name in frame.columns and pd.api.types.is_string_dtype(frame[name].dtype):
            frame[name] = call.date_type.parse_labels(frame[name])
    frame.attrs["notes"] = call.notes
    return frame


def list_requested_tables(call: Call) -> list[str]:
    """Return the names of the output arguments that are True."""
    return [name for name, value in call.options.items() if value is True and call.kinds[name] == "TableOutput"]


def get_table(command: str, operands: Mapping[str, Any], arguments: Mapping[str, Any]) -> pd.DataFrame:
    """Return the command's table, or else the further table whose argument is True."""
    with make_call(command, operands, arguments) as call:
        requested = list_requested_tables(call)
        if len(requested) > 1:
            raise ArgumentError(f"`{requested[0]}` and `{requested[1]}` are both True; one of them must be a path")
        paths = {name: call.directory / f"{name}.parquet" for name in requested}
        output = call.run(format="parquet", **paths)
        return read_table(call, paths[requested[0]] if requested else output)


def get_report(command: str, operands: Mapping[str, Any], arguments: Mapping[str, Any]) -> Report:
    with make_call(command, operands, arguments) as call:
        return Report(call.run(output="-").decode())


def get_decomposition(command: str, operands: Mapping[str, Any], arguments: Mapping[str, Any]) -> Decomposition:
    with make_call(command, operands, arguments) as call:
        tables = ["outliers", "output", *list_requested_tables(call)]
        paths = {name: call.directory / f"{name}.parquet" for name in ["low", "sparse", *tables]}
        call.run(**paths)
        low, sparse = (index_by_labels(call, read_parquet(paths[name])) for name in ("low", "sparse"))
        result = Decomposition(low, sparse, *(read_table(call, paths[name]) for name in tables))
    matrix = convert_to_frame(operands["matrix"])
    if matrix is None or matrix.shape[1] != low.shape[1]:
        return result
    has_same_names = low.columns.tolist() == [format_label(label) for label in matrix.columns]
    row_labels = matrix.columns if call.options.get("covariance") else matrix.index
    if len(row_labels) == len(low) and (has_same_names or isinstance(operands["matrix"], np.ndarray)):
        return restore_labels(result, row_labels, matrix.columns)
    return result


def index_by_labels(call: Call, part: pd.DataFrame) -> pd.DataFrame:
    """Return part with its first column as its index, if that column holds row labels."""
    first_column = part.iloc[:, 0]
    if not pd.api.types.is_string_dtype(first_column.dtype):
        return part
    return part.iloc[:, 1:].set_index(call.date_type.parse_labels(first_column))


def restore_labels(result: Decomposition, index: pd.Index, columns: pd.Index) -> Decomposition:
    """Return result with the caller's row and column labels in all its tables."""
    low, sparse = (part.set_axis(index).set_axis(columns, axis="columns") for part in (result.low, result.sparse))
    row_indexes, column_indexes = np.nonzero(sparse.to_numpy())  # in row-major order, as the outliers are listed
    outliers = result.outliers.assign(row=index[row_indexes], column=columns[column_indexes])
    report = None if result.column_report is None else result.column_report.assign(column=columns)
    return Decomposition(low, sparse, outliers, result.summary, report)


def run_command(command: str, *operands: Any, **options: Any) -> str:
    """Run any command and return its standard output as text. It also takes `output` and `format`.

    run_command("network", model, output="network.graphml")
    """
    with Call(command, {f"operand {index + 1}": value for index, value in enumerate(operands)}, options) as call:
        return call.run().decode()
