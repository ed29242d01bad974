"""Errors, warnings, progress and interrupts."""

import os
import signal
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest

import varfit


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"max_lags": 10**6}, varfit.ArgumentError, "^`max_lags` is 1000000; it must be between 0 and 10000$"),
        ({"lambda_": -1}, varfit.ArgumentError, "^`lambda_` is -1"),
        ({"folds": 2.5}, varfit.ArgumentError, "`folds`"),
        ({"plain": "no"}, varfit.ArgumentError, "^`plain` is 'no'"),
        ({"max_lag": 2}, TypeError, "'max_lag'; did you mean 'max_lags'"),
        ({"output": "model.json"}, TypeError, "takes no `output`"),
        ({"exog": pd.DataFrame({"x": [1.0]})}, varfit.ArgumentError, "^`exog` holds data"),
        ({"groups": ["a", "b"]}, varfit.ArgumentError, "^`groups` has the type list"),
        ({"columns": "a\0b"}, varfit.ArgumentError, "NUL"),
        ({"columns": ["absent"]}, varfit.VarfitError, "`data`.*absent"),
    ],
)
def test_errors_name_the_argument(macro, options, error, message):
    with pytest.raises(error, match=message) as caught:
        varfit.fit(macro, **options)
    assert "--" not in str(caught.value) and tempfile.gettempdir() not in str(caught.value)


@pytest.mark.parametrize(
    "data, error",
    [
        ({1, 2}, TypeError),
        ([None], TypeError),
        ([], varfit.DataError),
        ([[1, 2], [3]], varfit.DataError),
        (np.array([["a", 1]], object), varfit.DataError),
        (np.ones((9, 2), complex), varfit.DataError),
        (pd.DataFrame(), varfit.DataError),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), varfit.DataError),
        (pd.DataFrame({"a": [1.5, "x"]}), varfit.DataError),
    ],
)
def test_invalid_data_is_rejected(data, error):
    with pytest.raises(error, match="`data`"):
        varfit.fit(data)


def test_errors_of_methods_name_the_argument(model):
    with pytest.raises(varfit.ArgumentError, match="^missing required arguments: `series`$"):
        model.hd()
    with pytest.raises(varfit.ArgumentError, match="^`truth` has the type bool; it must be a path$"):
        varfit.simulate(series=2, truth=True)
    with pytest.raises(TypeError, match="takes no `output`"):
        model.forecast(output="forecasts.csv")
    with pytest.raises(TypeError, match="`source` has the type NoneType"):
        varfit.forecast(None)


def test_arguments_have_no_length_limit(values):
    names = [letter * 60_000 for letter in "abc"]  # Linux allows 128 KB in one argument
    assert varfit.inspect(pd.DataFrame(values, columns=names), columns=names).shape[0] == len(values)


def test_process_that_ends_without_reading_its_arguments_is_reported(macro, monkeypatch):
    monkeypatch.setenv("VARFIT_EXECUTABLE", sys.executable)
    with pytest.raises(varfit.VarfitError, match="ended with status 2"):
        varfit.fit(macro, columns=["a" * 100_000])


def test_no_temporary_file_outlasts_a_call(tmp_path):
    """A pool of processes kills its workers as soon as they have returned their results."""
    script = "import os, varfit; varfit.fit(varfit.example(), lags=1).forecast(); os._exit(0)"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []


def test_notes_are_warnings_at_the_callers_line(macro):
    with pytest.warns(varfit.VarfitWarning, match="`data`.*comment") as warnings:
        result = varfit.forecast(macro.assign(comment=[f"note {i}" for i in range(len(macro))]), lags=1)
    assert {warning.filename for warning in warnings} == {__file__}
    assert result.attrs["notes"] == [str(warning.message) for warning in warnings]


@pytest.mark.skipif(os.name == "nt", reason="requires Unix signals")
def test_long_work_shows_progress_and_an_interrupt_stops_it(tmp_path):
    script = """if True:
        import signal, subprocess, sys, varfit
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        sys.stderr.isatty = lambda: True
        macro, children, popen = varfit.example(), [], subprocess.Popen
        subprocess.Popen = lambda *args, **options: children.append(popen(*args, **options)) or children[-1]
        try:
            varfit.irf(macro, lags=4, resamples=200_000, steps=1, shock="cpi", response="cpi", threads=1)
        except KeyboardInterrupt:
            print(children[0].returncode)
    """
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as process:
        assert b"%" in iter(lambda: process.stderr.read(1), b"")
        process.send_signal(signal.SIGINT)  # to Python alone, as a notebook may do
        assert process.communicate(timeout=60)[0] == b"130\n"
    assert list(tmp_path.iterdir()) == []
