"""Structured vector autoregressions, forecasting, networks and robust PCA.

Each function runs the varfit executable that this package contains:

    model = varfit.fit(frame)
    model.forecast(steps=5)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._commands import *
from ._errors import ArgumentError as ArgumentError
from ._errors import DataError as DataError
from ._errors import VarfitError as VarfitError
from ._errors import VarfitWarning as VarfitWarning
from ._model import Model as Model
from ._model import example as example
from ._model import fit as fit
from ._model import load as load
from ._options import EstimationOptions as EstimationOptions
from ._options import FitOptions as FitOptions
from ._options import GlobalOptions as GlobalOptions
from ._options import InputOptions as InputOptions
from ._options import TimeSeriesOptions as TimeSeriesOptions
from ._process import get_executable as get_executable
from ._results import Decomposition as Decomposition
from ._results import Figure as Figure
from ._results import Report as Report
from ._results import run_command as run_command

if TYPE_CHECKING:
    from ._regressor import Regressor as Regressor
    from ._regressor import regress as regress
else:

    def __getattr__(name: str) -> object:
        """Import scikit-learn, which is optional and slow to import, only on first use."""
        if name in ("Regressor", "regress"):
            return getattr(import_module("._regressor", __name__), name)
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        raise AttributeError(f"module 'varfit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals().keys() - {"TYPE_CHECKING", "import_module"}, "Regressor", "regress"]
