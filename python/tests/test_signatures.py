"""The Python arguments are those of the executable's help."""

import inspect
import keyword
import re
import subprocess
import typing

import pytest

import varfit


def read_help(*command):
    return subprocess.check_output([varfit.get_executable(), *command, "--help"], text=True)


def list_flags(command):
    flags = re.findall(r"^ +(?:-\w, )?--([a-z-]+)", read_help(command).partition("\nFlags:")[2], re.MULTILINE)
    return {flag + "_" if keyword.iskeyword(flag) else flag.replace("-", "_") for flag in flags} - {"help", "format"}


def list_keyword_arguments(function):
    names = set()
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY:
            names.add(parameter.name)
        elif parameter.kind is parameter.VAR_KEYWORD:
            names |= typing.get_args(parameter.annotation)[0].__annotations__.keys()
    return names


COMMANDS = sorted(set(re.findall(r"^  ([a-z]+)  ", read_help(), re.MULTILINE)) - {"help", "completion"})
RETURNED_OUTPUTS = {"rpca": {"low", "sparse", "outliers"}}


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - {"example", "regress", "predict"}))
def test_function_and_method_take_the_commands_flags(command):
    flags = list_flags(command) - RETURNED_OUTPUTS.get(command, set()) - {"output"}
    assert list_keyword_arguments(getattr(varfit, command)) - {"output"} == flags
    usage = re.search(r"Usage:\n(.*)", read_help(command))[1]
    if command != "fit" and re.search("MODEL|DATA", usage):
        fitting_flags = list_flags("fit") - list_flags("inspect") if "MODEL|DATA" in usage else set()
        assert flags - fitting_flags <= list_keyword_arguments(getattr(varfit.Model, command)) <= flags


def test_regressor_takes_the_regress_flags():
    assert varfit.Regressor().get_params().keys() == list_flags("regress") - list_flags("inspect") | {"seed", "threads"}
