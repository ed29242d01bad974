import html
import pickle
import re
from pathlib import Path

import pandas as pd
import pytest

import varfit


@pytest.mark.parametrize(
    "command, options, flags",
    [
        ("forecast", {"steps": 3, "level": 0.8, "seed": 7}, "--steps 3 --level 0.8 --seed 7"),
        ("backtest", {"last": 8, "each_step": True}, "--data macro.csv --last 8 --each-step"),
        ("irf", {"shock": ["unemp"], "resamples": 0}, "--data macro.csv --shock unemp --resamples 0"),
        ("granger", {"cause": "realcons"}, "--data macro.csv --cause realcons"),
        ("network", {"resamples": 10, "all": True}, "--data macro.csv --resamples 10 --all"),
        ("spillover", {}, "--data macro.csv"),
        ("simulate", {"rows": 5}, "--rows 5"),
        ("coef", {}, ""),
    ],
)
def test_method_equals_the_command(model, macro, run_executable, tmp_path, command, options, flags):
    macro.to_csv(tmp_path / "macro.csv")
    run_executable("fit", "macro.csv", "--lags=2", "--output=model.json")
    expected = run_executable(command, "model.json", *flags.split())
    result = getattr(model, command)(**options)
    columns = result.select_dtypes("number").columns
    assert list(result.columns) == list(expected.columns) and len(columns) > 0
    pd.testing.assert_frame_equal(result[columns], expected[columns], check_exact=True, check_dtype=False)


def test_saved_and_pickled_models_are_equivalent(model, macro, tmp_path):
    (tmp_path / "link.json").symlink_to("model.json")
    model.save(tmp_path / "link.json")
    for restored in [varfit.load(tmp_path / "model.json", data=macro), pickle.loads(pickle.dumps(model))]:
        assert repr(restored) == repr(model)
        pd.testing.assert_frame_equal(restored.forecast(), model.forecast(), check_exact=True)
        pd.testing.assert_frame_equal(restored.granger(cause="unemp"), model.granger(cause="unemp"), check_exact=True)
    with pytest.raises(varfit.ArgumentError, match="`data`"):
        varfit.load(tmp_path / "model.json").path()


def test_model_copies_its_data_and_remembers_how_to_read_it(macro):
    frame = macro.copy()
    model = varfit.fit(frame, lags=1, columns=["realgdp", "unemp"], to="1999Q4", transform={"unemp": "none"})
    frame.iloc[:] = 0
    pd.testing.assert_frame_equal(model.inspect(), varfit.inspect(macro.loc[:"1999", ["realgdp", "unemp"]]))
    assert model.forecast()["date"][0] == pd.Timestamp("2000-01-01")
    assert model.forecast(data=macro)["date"][0] == pd.Timestamp("2009-10-01")


def test_options_may_be_iterators_or_series(macro):
    model = varfit.fit(macro, lags=1, columns=iter(["realgdp", "unemp"]), transform=pd.Series({"unemp": "diff2"}))
    expected = varfit.fit(macro[["realgdp", "unemp"]], lags=1, transform={"unemp": "diff2"})
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).backtest(), expected.backtest())


def test_tables_as_arguments_and_further_results(model, macro):
    forecasts = model.backtest(last=4, forecasts=True)
    assert forecasts["date"].max() == macro.index[-1]
    groups = {"realgdp": "output", "realcons": "output", "realinv": "output", "unemp": "labor"}
    assert set(model.spillover(by=groups)["from"]) == {"output", "labor"}
    exogenous = varfit.fit(macro[:-2], lags=1, exog="unemp")
    assert exogenous.forecast(steps=2, future=macro[["unemp"]][-2:])["date"].max() == macro.index[-1]


def test_notebook_representations_escape_names(macro, tmp_path):
    model = varfit.fit(macro.rename(columns={"unemp": "<b>x"}), lags=1, transform={"<b>x": "none"})
    assert "<table" in model._repr_html_() and "<b>" not in model._repr_html_()
    figure = model.plot("forecast", steps=4)
    assert "<svg" in figure._repr_svg_() and "&lt;b&gt;x" in figure._repr_svg_()
    report = model.report(title="Outlook")
    assert "Outlook" in report.html and html.escape(report.html) in report._repr_html_()
    report.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.html


def test_run_command_gives_other_formats(model):
    assert "<graphml" in varfit.run_command("network", model, format="graphml", resamples=0)


def test_documented_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, namespace)  # noqa: S102
    assert isinstance(namespace["model"], varfit.Model)


def test_conditions_nowcast_and_news(macro):
    complete = macro.to_period("Q")
    ragged = complete.copy()
    ragged.iloc[-1, :2] = None
    model = varfit.fit(ragged, lags=1)
    before = model.nowcast().set_index("series")
    assert before["date"].tolist() == [complete.index[-1]] * 2

    newer = ragged.fillna({"realcons": complete["realcons"]})
    after = model.nowcast(data=newer).set_index("series")
    news = model.news(data=newer, series="realgdp", date=complete.index[-1])
    assert news["impact"].sum() == pytest.approx(after["estimate"]["realgdp"] - before["estimate"]["realgdp"])

    scenario = pd.DataFrame({"unemp": [12.0]}, complete.index[-1:] + 2)
    forecasts = model.forecast(steps=2, conditions=scenario, output_series="unemp")
    assert forecasts.set_index("date")["forecast"][scenario.index[0]] == pytest.approx(12)


def test_part_of_the_date_can_be_exogenous(values):
    dates = pd.date_range("2020-01-01", periods=len(values))
    model = varfit.fit(pd.DataFrame(values, dates).assign(month=dates.month), exog="month", plain=True, lags=1)
    assert "month" in set(model.coef()["from"])
    assert set(model.backtest(last=5)["series"]) >= {"0", "1", "2"}


def test_missing_argument_of_a_group_is_named():
    with pytest.raises(varfit.ArgumentError, match="`cause`, `effect`"):
        varfit.granger(varfit.example())
