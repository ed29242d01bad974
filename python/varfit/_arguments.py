"""Converts the values of keyword arguments to the values of flags."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, MappingView
from typing import Any

import pandas as pd

from ._encoding import format_label
from ._errors import ArgumentError


def normalize_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that are not None, in a form that can be read repeatedly, copied and pickled."""
    normalized: dict[str, Any] = {}
    for name, value in options.items():
        if isinstance(value, Iterator | MappingView):
            normalized[name] = list(value)  # type: ignore[arg-type]
        elif name == "transform" and isinstance(value, pd.Series):
            normalized[name] = value.to_dict()
        elif value is not None:
            normalized[name] = value
    return normalized


def format_argument(name: str, kind: str, value: Any) -> str | None:
    """Return the flag's value for an argument that holds no table, or None to omit the flag.

    kind is the name of the argument's type in _types.py.
    """
    if kind == "bool":
        if not pd.api.types.is_scalar(value) or value not in (True, False):
            raise ArgumentError(f"`{name}` is {value!r}; it must be True or False")
        return "true" if value else None
    if kind == "TableOutput" and value is False:
        return None
    if kind in ("FilePath", "TableOutput", "Groups"):
        if not isinstance(value, str | os.PathLike):
            expected = {"TableOutput": "True or a path", "Groups": "a dict, a Series or a path"}.get(kind, "a path")
            raise ArgumentError(f"`{name}` has the type {type(value).__name__}; it must be {expected}")
        return format_value(name, os.path.expanduser(value))
    if kind == "Values" and name != "na" and holds_data(value):
        raise ArgumentError(f"`{name}` holds data; it must hold the names of columns, which belong in the main table")
    if kind == "Values" or (kind in ("Numbers", "NumbersOrWord") and not isinstance(value, str)):
        return format_list(name, value)
    return format_value(name, value)


def holds_data(value: Any) -> bool:
    """Report whether value is a table, or an array of floats, as statsmodels takes for exog."""
    return getattr(value, "ndim", 1) > 1 or (hasattr(value, "dtype") and pd.api.types.is_float_dtype(value.dtype))


def format_value(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = format_label(value)
    if "\0" in text:
        raise ArgumentError(f"`{name}` is {text!r}; it must not contain a NUL character")
    return text


def format_list(name: str, values: Any) -> str:
    """Return one value, several, or a mapping's KEY=VALUE pairs, as a list flag parses them: a CSV record."""
    if isinstance(values, Mapping):
        values = [f"{format_label(key)}={value}" for key, value in values.items()]
    elif isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    texts = (format_value(name, value) for value in values)
    return ",".join('"' + text.replace('"', '""') + '"' if re.search('[,"\n]', text) else text for text in texts)
