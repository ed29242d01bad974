"""The types of arguments. The generator gives each flag one of them."""

import datetime
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy.typing as npt
import pandas as pd


class ArrowTable(Protocol):
    """A table with the Arrow stream interface, such as a polars DataFrame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


FilePath: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = pd.DataFrame | pd.Series | npt.NDArray[Any] | ArrowTable | Mapping[Any, Any] | FilePath
Data: TypeAlias = Table | Sequence[Table]  # several are separate runs, or are joined by date
Groups: TypeAlias = Mapping[Any, Hashable] | pd.Series | pd.DataFrame | Sequence[Hashable] | FilePath
TableOutput: TypeAlias = bool | FilePath
Date: TypeAlias = datetime.date | pd.Period | str | int
Numbers: TypeAlias = float | Iterable[float]
NumbersOrWord: TypeAlias = int | str | Iterable[int]
Text: TypeAlias = str | int
Values: TypeAlias = str | float | Iterable[Hashable] | Mapping[str, str]
