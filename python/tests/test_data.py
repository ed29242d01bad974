"""Every form of input gives the same numbers, and results have the input's date type."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import varfit

LEAST_SQUARES = {"plain": True, "structure": "none", "lags": 1}


def make_frame(values, index=None):
    return pd.DataFrame(values, columns=["a", "b", "c"], index=index)


def forecast_by_least_squares(values):
    predictors = np.column_stack([np.ones(len(values)), values])
    return predictors[-1] @ np.linalg.lstsq(predictors[:-1], values[1:])[0]


def test_every_form_of_data_gives_the_least_squares_forecast(values, tmp_path):
    wide = make_frame(values, pd.date_range("2020-01-01", periods=len(values), name="date"))
    long = wide.reset_index().melt("date", var_name="id")
    wide.to_csv(tmp_path / "-with, comma.csv")
    forms = {
        "wide": wide,
        "dict": dict(wide.items()),
        "array as lists": values.tolist(),
        "array as rows": list(values),
        "records": wide.to_records(),
        "unnamed index": wide.rename_axis(None),
        "date column": wide.reset_index(),
        "shuffled": wide.reset_index().sample(frac=1, random_state=0),
        "long": long,
        "categorical": long.astype({"id": "category"}),
        "long MultiIndex": long.set_index(["id", "date"]),
        "nullable": wide.astype("Float64"),
        "integer labels": wide.set_axis([0, 1, 2], axis="columns"),
        "MultiIndex columns": pd.concat({"close": wide}, axis="columns"),
        "polars": pl.from_pandas(wide.reset_index()).with_columns(pl.col("date").dt.date()),
        "polars long": pl.from_pandas(long),
        "array": values,
        "Fortran array": np.asfortranarray(values),
        "path": tmp_path / "-with, comma.csv",
    }
    for name, data in forms.items():
        result = varfit.fit(data, **LEAST_SQUARES).forecast(steps=1)
        np.testing.assert_allclose(result["forecast"], forecast_by_least_squares(values), rtol=1e-9, err_msg=name)
        assert result["date"][0] == (121 if "array" in name else pd.Timestamp("2020-04-30")), name


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2000-01-01", periods=125, freq="MS"),
        pd.date_range("2000-03-31", periods=125, freq="QE"),
        pd.date_range("1850-01-01", periods=125, freq="YS"),
        pd.date_range("2021-01-04", periods=125, freq="B"),
        pd.date_range("2021-01-04", periods=125, freq="250ms"),
        pd.date_range("2021-01-04", periods=125, freq="h", tz="UTC"),
        pd.date_range("2021-01-04", periods=125, freq="h", tz="+05:30"),
        pd.date_range(end="2021-11-07 03:00", periods=125, freq="h", tz="America/New_York"),
        pd.date_range(end="2021-03-28 04:00", periods=125, freq="h", tz="Europe/London"),
        pd.date_range(end="2021-03-30", periods=125, freq="D", tz="Europe/Berlin"),
        pd.date_range(end="2021-03-30", periods=125, freq="D", tz="dateutil/Europe/Paris"),
        pd.timedelta_range("0s", periods=125, freq="720ms"),
        pd.period_range("2000-01", periods=125, freq="M"),
        pd.period_range("1990Q1", periods=125, freq="Q-MAR"),
        pd.period_range("1850", periods=125, freq="Y"),
        pd.period_range("2022-01-03", periods=125, freq="W"),
        pd.period_range("2022-01-03", periods=125, freq="D"),
        pd.RangeIndex(0, 250, 2, name="step"),
    ],
    ids=lambda index: f"{index.dtype} {getattr(index, 'freqstr', '')}",
)
def test_forecast_dates_continue_the_index(values, index):
    dates = varfit.fit(make_frame(values, index[:120]), **LEAST_SQUARES).forecast(steps=5)["date"][:5]
    assert dates.tolist() == index[120:].tolist()
    assert str(getattr(dates.dtype, "tz", None)) == str(getattr(index, "tz", None))


def test_arrow_backed_timestamps_keep_their_time_zone(values):
    frame = make_frame(values, pd.date_range("2021-01-04", periods=120, tz="Europe/Berlin", name="date"))
    frame = frame.reset_index().convert_dtypes(dtype_backend="pyarrow")
    frame.attrs["source"] = object()  # not JSON
    assert varfit.forecast(frame, steps=1, lags=1)["date"][0] == pd.Timestamp("2021-05-04", tz="Europe/Berlin")


def test_loaded_model_keeps_its_time_zone(values, tmp_path):
    index = pd.date_range(end="2021-11-07 03:00", periods=125, freq="h", tz="America/New_York")
    varfit.fit(make_frame(values, index[:120]), **LEAST_SQUARES).save(tmp_path / "model.json")
    dates = varfit.load(tmp_path / "model.json").forecast(steps=5)["date"][:5]
    assert dates.tolist() == index[120:].tolist()
    assert str(dates.dt.tz) == "America/New_York"


def test_values_and_names_survive_exactly(values):
    names = ['x, "y"', "=1+1", "007"]
    frame = pd.DataFrame(values * [1e-300, 1, 1e15], pd.date_range("2020-01-01", periods=120, name="date"), names)
    frame.iloc[5, 1] = np.nan
    result = varfit.inspect(frame, columns=names).set_index("date")
    pd.testing.assert_frame_equal(result, frame, check_exact=True, check_freq=False, check_index_type=False)


@pytest.mark.parametrize("date", [pd.Timestamp("2000-01-01"), datetime.date(2000, 1, 1), pd.Period("2000Q1"), "2000Q1"])
def test_date_arguments(macro, date):
    assert varfit.inspect(macro, from_=date)["date"][0] == pd.Timestamp("2000-01-01")


def test_series_and_list_of_runs(values):
    assert varfit.forecast(pd.Series(values[:, 0], name="sales"), steps=1)["series"].tolist() == ["sales"]
    assert "118 rows" in repr(varfit.fit([values[:60], values[60:]], **LEAST_SQUARES))


def test_periods_of_two_frequencies_give_timestamps(values):
    monthly = make_frame(values, pd.period_range("2000-01", periods=120, freq="M"))
    quarterly = monthly[["c"]].groupby(monthly.index.to_timestamp().to_period("Q")).mean()
    dates = varfit.fit([quarterly, monthly[["a", "b"]]]).forecast(steps=3, output_series="a")["date"]
    assert dates.tolist() == pd.date_range("2010-01-01", periods=3, freq="MS").tolist()


def test_empty_result_has_a_date_column(model):
    result = model.nowcast()
    assert result.empty and result["date"].dtype.kind == "M"


@pytest.fixture
def low_rank_matrix():
    generator = np.random.default_rng(1)
    return pd.DataFrame(generator.normal(size=(80, 2)) @ generator.normal(size=(2, 30)))


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020-01-01", periods=80, tz="Asia/Tokyo"),
        pd.RangeIndex(80),
        pd.Index([f"{row:03}a" for row in range(80)]),
        pd.Index(np.arange(80) * 37 % 80, name="id"),
        pd.MultiIndex.from_product([list("abcdefgh"), range(10)]),
    ],
)
def test_rpca_recovers_a_low_rank_matrix_with_its_labels(low_rank_matrix, index):
    low = low_rank_matrix.set_axis(index)
    corrupted = low.copy()
    corrupted.iloc[3, 4] += 50
    corrupted.iloc[9, 1] -= 90
    result = varfit.rpca(corrupted, column_report=True)
    assert result.column_report["column"].tolist() == list(range(30))
    pd.testing.assert_frame_equal(result.low, low, atol=1e-4)
    assert result.outliers[["row", "column"]].to_numpy().tolist() == [[index[3], 4], [index[9], 1]]
    assert result.outliers["sparse"].tolist() == pytest.approx([50, -90], abs=1e-3)
    assert result.summary["rank"][0] == 2


def test_rpca_of_an_array_lists_outliers_by_position(low_rank_matrix):
    corrupted = low_rank_matrix.to_numpy(copy=True)
    corrupted[3, 4] += 50
    result = varfit.rpca(corrupted)
    pd.testing.assert_frame_equal(result.low, low_rank_matrix, atol=1e-4)
    assert result.outliers[["row", "column"]].to_numpy().tolist() == [[3, 4]]
