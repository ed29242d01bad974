"""Converts tables to files that the executable reads without loss: Parquet, or .npy for arrays."""

import io
import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ._dates import DateType, get_date_type
from ._errors import DataError


@dataclass(frozen=True)
class EncodedFile:
    """A file's content: a copy of the caller's data, which later changes to that data do not affect."""

    content: bytes
    date_type: DateType = field(default_factory=DateType)


def get_common_date_type(files: list[EncodedFile | Path]) -> DateType:
    """Return the date type that the files in memory share. Periods of several frequencies give timestamps."""
    date_types = [file.date_type for file in files if isinstance(file, EncodedFile)]  # some zones are not hashable
    return date_types[0] if date_types and date_types.count(date_types[0]) == len(date_types) else DateType()


def encode_data(name: str, data: object) -> list[EncodedFile | Path]:
    """Return a file for each table of the argument name, which holds one table or a list of them."""
    if not isinstance(data, list | tuple):
        return [encode_table(name, data)]
    if not data:
        raise DataError(f"`{name}` is empty")
    if not is_row(data[0]):
        return [encode_table(name, table) for table in data]
    return [encode_array(name, data)]


def is_row(item: object) -> bool:
    """Report whether an item of a list is a number or a row of numbers, as opposed to a table."""
    return isinstance(item, list | tuple | Number) or (
        isinstance(item, np.ndarray) and item.ndim == 1 and not item.dtype.names
    )


def encode_table(name: str, table: object) -> EncodedFile | Path:
    if isinstance(table, EncodedFile):
        return table
    if isinstance(table, str | os.PathLike):
        return Path(table).expanduser().absolute()
    if isinstance(table, np.ndarray) and table.dtype.names is None:
        return encode_array(name, table)
    frame = convert_to_frame(table)
    if frame is None:
        raise TypeError(
            f"`{name}` has the type {type(table).__name__}; "
            "it must be a pandas or polars DataFrame, a dict of columns, a NumPy array, a path, or a list of those"
        )
    return encode_frame(name, frame)


def convert_to_frame(table: object) -> pd.DataFrame | None:
    """Return a table, a matrix or a mapping of columns as a pandas DataFrame, and None for any other type."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, pd.Series):
        return table.to_frame("value" if table.name is None else table.name)
    if isinstance(table, Mapping):
        return pd.DataFrame(dict(table))
    if isinstance(table, np.ndarray) and (table.ndim == 2 or table.dtype.names):
        return pd.DataFrame(table, copy=False)
    if hasattr(table, "__arrow_c_stream__"):
        arrow_table = pa.table(table.to_frame() if hasattr(table, "to_frame") else table)
        frame: pd.DataFrame = arrow_table.to_pandas(date_as_object=False)
        return frame
    return None


def encode_array(name: str, values: npt.ArrayLike) -> EncodedFile:
    try:
        array = np.asanyarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise DataError(f"`{name}` must be an array of real numbers: {error}") from error
    buffer = io.BytesIO()
    np.save(buffer, np.ma.filled(array, np.nan))
    return EncodedFile(buffer.getvalue())


def format_label(label: Hashable) -> str:
    """Return the series name for a column label. The levels of a MultiIndex are joined by underscores."""
    return "_".join(str(level) for level in label if level != "") if isinstance(label, tuple) else str(label)


def convert_to_arrow(frame: pd.DataFrame) -> pa.Table:
    # Filtering or sorting leaves an unnamed integer index of former positions, which are not times.
    has_positional_index = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index.dtype)
    names = frame.columns.tolist()
    is_float_matrix = set(frame.dtypes.tolist()) == {np.dtype(np.float64)} and set(frame.index.names).isdisjoint(names)
    # from_pandas takes 0.1 ms a column, so a matrix of floats leaves it only the index.
    part = frame.iloc[:, :0] if is_float_matrix else frame.copy(deep=False)
    part.attrs = {}  # Arrow warns about any that are not JSON
    table = pa.Table.from_pandas(part, preserve_index=not has_positional_index, nthreads=1)
    if not is_float_matrix:
        return table
    values, row_count = pa.array(frame.to_numpy().ravel(order="F")), len(frame)
    columns = [values.slice(index * row_count, row_count) for index in range(len(names))]
    fields = [pa.field(name, values.type, nullable=False) for name in names]  # NaN stays NaN, and needs no null mask
    return pa.table([*table.columns, *columns], pa.schema([*table.schema, *fields], table.schema.metadata))


def encode_frame(name: str, frame: pd.DataFrame) -> EncodedFile:
    if not isinstance(frame.columns.dtype, pd.StringDtype) or frame.columns.hasnans:
        frame = frame.set_axis([format_label(label) for label in frame.columns.tolist()], axis="columns")
    if frame.columns.has_duplicates:
        raise DataError(f"`{name}` has two columns named {frame.columns[frame.columns.duplicated()][0]!r}")
    try:
        table = convert_to_arrow(frame)
    except (pa.ArrowException, TypeError) as error:
        raise DataError(f"`{name}` cannot be converted to a table: {'; '.join(map(str, error.args))}") from error
    buffer = io.BytesIO()
    pq.write_table(table, buffer, compression="none", use_dictionary=False, write_statistics=False)
    return EncodedFile(buffer.getvalue(), get_date_type(frame))


def encode_groups(groups: Mapping[Any, Any] | pd.Series | pd.DataFrame) -> EncodedFile:
    """Return the table of series and their groups. A DataFrame has those two columns, or the series as its index."""
    if isinstance(groups, pd.DataFrame):
        pairs = groups.reset_index() if groups.shape[1] == 1 else groups
    else:
        pairs = pd.DataFrame([(format_label(series), group) for series, group in groups.items()])
    return EncodedFile(pairs.to_csv(header=False, index=False).encode())
