import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import varfit


@pytest.fixture
def cases():
    generator = np.random.default_rng(2)
    predictors = generator.normal(size=(100, 6))
    predictors[:, 0] = np.arange(100)  # a file's first column like this would be taken for an index
    coefficients = generator.normal(size=(6, 12)) * (generator.random((6, 12)) < 0.5)
    return predictors, 3 + predictors @ coefficients + generator.normal(size=(100, 12))


def test_lasso_equals_scikit_learns(cases):
    estimator = varfit.regress(*cases, plain=True, structure="sparse", lambda_=0.1, tol=1e-12)
    expected = Lasso(alpha=0.1, tol=1e-14, max_iter=10**5).fit(*cases)
    np.testing.assert_allclose(estimator.coef_, expected.coef_, atol=1e-5)
    np.testing.assert_allclose(estimator.predict(cases[0]), expected.predict(cases[0]), atol=1e-4)


@pytest.mark.parametrize(
    "names",
    [
        ["date", "year", "run", "id", "x", "time"],
        [str(x) for x in range(2001, 2007)],
        ["Unnamed: 0", " a", "#b", "line\nbreak", "=c", "(intercept)"],
    ],
)
def test_column_names_do_not_change_the_layout(cases, names):
    predictors, response = pd.DataFrame(cases[0].round(), columns=names), pd.Series(cases[1][:, 0])
    estimator = varfit.Regressor(structure="none", plain=True).fit(predictors, response)
    np.testing.assert_allclose(estimator.coef_, LinearRegression().fit(predictors, response).coef_, atol=1e-8)


def test_groups_may_label_the_predictors_by_position(cases):
    options = {"structure": "group", "plain": True, "lambda_": 1}
    estimator = varfit.regress(*cases, groups=[1, 1, 2, 2, 3, 3], **options)
    named = pd.DataFrame(cases[0], columns=list("abcdef"))
    expected = varfit.regress(named, cases[1], groups=dict(zip("abcdef", "xxyyzz", strict=True)), **options)
    np.testing.assert_array_equal(estimator.coef_, expected.coef_)


def test_grid_search(cases):
    search = GridSearchCV(varfit.Regressor(structure="sparse", plain=True), {"lambda_": [0.01, 100]}, cv=2).fit(*cases)
    assert search.best_params_ == {"lambda_": 0.01}


def test_scikit_learn_conventions():
    results = check_estimator(varfit.Regressor(), on_skip=None)
    assert {result["status"] for result in results} - {"skipped"} == {"passed"}
