"""Multi-task regression, as a scikit-learn estimator."""

import json
from typing import Any, Self

import numpy as np
import numpy.typing as npt
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._call import Call
from ._errors import ArgumentError
from ._options import RegressorParameters
from ._results import read_parquet, run_command

# The arguments are clean matrices, so nothing in them is inferred: no index, header or missing-value code.
MATRIX_OPTIONS = {"index": "none", "na": "none"}


class Regressor(RegressorParameters, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Regression of several responses with a sparse, group or low-rank penalty.

    Hyperparameters that are None are selected by K-fold cross-validation. After fit, coef_ has the shape
    (responses, predictors), or (predictors,) for a one-dimensional y; intercept_ has one value for each response;
    and summary_ lists what was selected. groups may also be a sequence with a label for each predictor.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to the predictors X and the responses y, whose rows are matched by position."""
        predictors, responses = validate_data(self, X, y, multi_output=True, y_numeric=True, ensure_min_samples=2)
        names = getattr(self, "feature_names_in_", [f"s{index + 1}" for index in range(self.n_features_in_)])
        frame = pd.DataFrame(predictors, columns=names, dtype=np.float64)
        operands = {"X": frame, "y": responses.reshape(len(responses), -1)}
        options = self.get_params() | MATRIX_OPTIONS
        if isinstance(self.groups, list | tuple | np.ndarray):
            if len(self.groups) != len(names):
                raise ArgumentError(
                    f"`groups` has {len(self.groups)} labels; it must have {len(names)}, as X has columns"
                )
            options["groups"] = dict(zip(names, self.groups, strict=True))
        with Call("regress", operands, options) as call:
            model_path, matrix_path = call.directory / "model.json", call.directory / "coefficients.npy"
            self.summary_ = read_parquet(call.run(output=model_path, format="parquet"))
            run_command("coef", model_path, output=matrix_path)
            coefficients = np.load(matrix_path).T
            intercepts = np.array(json.loads(model_path.read_bytes())["model"]["intercept"], dtype=np.float64)
        self.coef_ = coefficients if responses.ndim > 1 else coefficients[0]
        self.intercept_ = intercepts if responses.ndim > 1 else intercepts[0]
        return self

    def predict(self, X: Any) -> npt.NDArray[np.float64]:
        """Return the predicted responses for each row of X."""
        check_is_fitted(self)
        predictors = np.asarray(validate_data(self, X, reset=False), dtype=np.float64)
        predictions: npt.NDArray[np.float64] = predictors @ self.coef_.T + self.intercept_
        return predictions

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")  # the default test would take the parameter lambda_ for a fitted attribute


def regress(X: Any, y: Any, **parameters: Any) -> Regressor:
    """Return Regressor(**parameters).fit(X, y)."""
    return Regressor(**parameters).fit(X, y)
