package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// handwrittenCommands have their Python functions outside _commands.py.
var handwrittenCommands = []string{"example", "fit", "predict", "regress"}

// pythonResult says how a command's output reaches Python.
type pythonResult struct {
	returnType, function string   // in _results.py
	consumedFlags        []string // which that function sets itself
}

func getPythonResult(c command) pythonResult {
	switch {
	case c.Name() == "report":
		return pythonResult{"results.Report", "get_report", []string{"output"}}
	case c.Name() == "rpca":
		return pythonResult{"results.Decomposition", "get_decomposition", []string{"output", "format", "low", "sparse", "outliers"}}
	case c.writesTable():
		return pythonResult{"pd.DataFrame", "get_table", []string{"output", "format"}}
	}
	return pythonResult{"pd.DataFrame", "get_table", []string{"format"}}
}

// operand is a positional argument.
type operand struct{ name, declaration string }

// listOperands returns the positional arguments that a command's usage line names.
func listOperands(c command) (operands []operand) {
	for _, word := range strings.Fields(c.Use)[1:] {
		if strings.HasPrefix(strings.TrimPrefix(word, "["), "-") {
			break
		}
		name, annotation := strings.ToLower(strings.Trim(word, "[].")), "types.Data"
		switch name {
		case "model|data":
			name, annotation = "source", "SavedModel | types.Data"
		case "model", "truth":
			annotation = "SavedModel | types.FilePath"
		case "frames|video":
			name, annotation = "video", "types.FilePath"
		case "experiment":
			name, annotation = "experiments", "str | list[str]"
		}
		if strings.HasPrefix(word, "[") {
			annotation += " | None = None"
		}
		operands = append(operands, operand{name, name + ": " + annotation})
	}
	return operands
}

// formatPythonCommands returns _commands.py: a function for each command, and a method for each that takes a model or its data.
func formatPythonCommands(tree commandTree) string {
	var functions, methods, names strings.Builder
	for _, c := range tree.commands {
		if slices.Contains(handwrittenCommands, c.Name()) {
			continue
		}
		fmt.Fprintf(&names, "    %q,\n", getPythonName(c.Name()))
		functions.WriteString("\n\n" + formatFunction(c, tree.groups, ""))
		for _, o := range listOperands(c) {
			if slices.Contains([]string{"source", "model", "data"}, o.name) {
				methods.WriteString("\n" + formatFunction(c, tree.groups, o.name))
			}
		}
	}
	return pythonHeader + `"""A function for each command, and the methods of a model."""

from typing import Unpack

import pandas as pd

from . import _options as shared
from . import _results as results
from . import _types as types
from ._call import SavedModel

__all__ = [
` + names.String() + "]\n" + functions.String() + "\n\nclass ModelMethods(SavedModel):\n    \"\"\"The commands that take a model, or the data that it was fitted to.\"\"\"\n" + methods.String()
}

// formatFunction returns a command's function, or its method if selfOperand names the operand that self supplies.
func formatFunction(c command, groups []flagGroup, selfOperand string) string {
	result := getPythonResult(c)
	group, flags := splitFlags(c, groups)
	flags = filterFlags(flags, func(f flag) bool { return !slices.Contains(result.consumedFlags, f.name) })
	if selfOperand == "source" && c.hasGroup(groups[inputGroupIndex]) {
		group = groups[inputGroupIndex] // the model is already fitted
	}
	var parameters, operands []string
	indent := ""
	if selfOperand != "" {
		parameters, indent = []string{"self"}, "    "
	}
	for _, o := range listOperands(c) {
		if o.name == selfOperand {
			operands = append(operands, fmt.Sprintf("%q: self", o.name))
			continue
		}
		parameters = append(parameters, o.declaration)
		operands = append(operands, fmt.Sprintf("%q: %[1]s", o.name))
	}
	if len(flags) > 0 {
		parameters = append(parameters, "*")
	}

	var text strings.Builder
	body := indent + "    "
	fmt.Fprintf(&text, "%sdef %s(\n", indent, getPythonName(c.Name()))
	for _, parameter := range parameters {
		text.WriteString(body + parameter + ",\n")
	}
	writeKeywordParameters(&text, flags, body)
	fmt.Fprintf(&text, "%s**options: Unpack[shared.%s],\n%s) -> %s:\n", body, group.pythonType, indent, result.returnType)
	text.WriteString(wrapDocumentation(cmp.Or(c.Long, c.Short+"."), body+`"""`, body) + "\n")
	text.WriteString(formatArgumentDocumentation(flags, body))
	fmt.Fprintf(&text, "%soptions: see varfit.%s\n%[1]s\"\"\"\n", body, group.pythonType)
	fmt.Fprintf(&text, "%sreturn results.%s(%q, {%s}, locals())\n", body, result.function, c.Name(), strings.Join(operands, ", "))
	return text.String()
}
