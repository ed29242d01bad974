"""Exceptions and warnings."""

import inspect
import warnings


class VarfitError(Exception):
    """The base of this package's exceptions."""


class ArgumentError(VarfitError, ValueError):
    """An argument's value is invalid, or two arguments conflict."""


class DataError(VarfitError, ValueError):
    """The data or the model cannot be used, or the solver did not converge."""


class VarfitWarning(UserWarning):
    """A note on what was read, skipped or selected."""


def warn_caller(message: str) -> None:
    """Issue a VarfitWarning at the innermost line outside this package."""
    stack_level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        stack_level, frame = stack_level + 1, frame.f_back
    warnings.warn(message, VarfitWarning, stacklevel=stack_level)
