"""The fitted vector autoregression."""

import copy
import io
import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from ._call import Call
from ._commands import ModelMethods
from ._dates import DateType
from ._encoding import EncodedFile, encode_data, get_common_date_type
from ._errors import ArgumentError
from ._options import KINDS_BY_COMMAND, FitOptions, InputOptions
from ._results import Figure, run_command
from ._types import Data, FilePath

# A model file's time zone. Quotes inside a JSON string are escaped, so only the key matches.
ZONE_PATTERN = re.compile(rb'"zone": ?("[^"]+")')
PLOTTING_COMMANDS = [
    name for name, kinds in KINDS_BY_COMMAND.items() if "plot" in kinds and hasattr(ModelMethods, name)
]


class Model(ModelMethods):
    """A vector autoregression, from fit() or load(). A pickle of it includes the data that it was fitted to."""

    _cached_summary: pd.DataFrame | None = None

    def save(self, path: FilePath) -> None:
        """Write the model to path atomically, as the JSON that load() and the command line read. It holds no data."""
        target = Path(path).expanduser().resolve()
        with tempfile.TemporaryDirectory(prefix=".varfit-", dir=target.parent) as directory:
            temporary_path = Path(directory, "model.json")
            temporary_path.write_bytes(self._file.content)
            if target.exists():
                shutil.copymode(target, temporary_path)
            os.replace(temporary_path, target)

    def plot(self, command: str = "forecast", **options: Any) -> Figure:
        """Return the plot of a command, such as forecast, irf or network. options are that method's arguments."""
        if command not in PLOTTING_COMMANDS:
            raise ArgumentError(f"`command` is {command!r}; it must be one of {', '.join(PLOTTING_COMMANDS)}")
        with tempfile.TemporaryDirectory(prefix="varfit-") as directory:
            path = Path(directory, "plot.svg")
            getattr(self, command)(plot=path, **options)
            return Figure(path.read_text(encoding="utf-8"))

    def _get_summary(self) -> pd.DataFrame:
        if self._cached_summary is None:
            self._cached_summary = self.summary()
        return self._cached_summary

    def __repr__(self) -> str:
        summary = self._get_summary()
        width = summary["item"].str.len().max()
        return "\n".join(f"{item:{width}}  {value}" for item, value in summary.itertuples(index=False))

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return self._get_summary().to_html(index=False, header=False, border=0)


def make_model(content: bytes, data: list[EncodedFile | Path], options: Mapping[str, Any]) -> Model:
    """Return the model in a file's content. Its date type is that of data, or else has the file's time zone."""
    date_type = get_common_date_type(data)
    zone = ZONE_PATTERN.search(content)
    if zone and date_type == DateType():
        date_type = DateType(zone=json.loads(zone[1]))
    return Model(EncodedFile(content, date_type), data, copy.deepcopy(dict(options)))


def fit(data: Data, **options: Unpack[FitOptions]) -> Model:
    """Fit a vector autoregression. Whatever options leave open is selected by validation in time order.

    data: a pandas or polars DataFrame, wide or long; a NumPy array of rows by series; a path; or a list of those
    options: see varfit.FitOptions
    """
    with Call("fit", {}, options) as call:
        given_options = dict(call.options)
        files = call.operands["data"] = encode_data("data", data)
        return make_model(call.run(output="-"), files, given_options)


def load(path: FilePath, data: Data | None = None, **options: Unpack[InputOptions]) -> Model:
    """Load a model that Model.save() or the command line wrote.

    data: what the model was fitted to, for the methods that need it, such as backtest and granger
    options: how to read data; see varfit.InputOptions
    """
    files = [] if data is None else encode_data("data", data)
    model = make_model(Path(path).expanduser().read_bytes(), files, Call("inspect", {}, options).options)
    model._get_summary()  # rejects a corrupt file
    return model


def example() -> pd.DataFrame:
    """Return nine quarterly US macroeconomic series, from 1959 to 2009."""
    frame = pd.read_csv(io.StringIO(run_command("example")), index_col="date", float_precision="round_trip")
    return frame.set_index(DateType().parse_labels(frame.index.to_series()))
