package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/varfit/varfit/cmd/internal/cli"
)

// flag is the description of one flag.
type flag struct {
	name, shorthand string
	valueType       string // pflag's name, such as float64Slice
	placeholder     string // the backquoted word of its usage, such as FILE
	description     string // on one line, with the default
	takesNumbers    bool
}

// flagGroup is a set of flags that several commands share.
type flagGroup struct {
	title, pythonType string
	flags             []flag
}

type command struct {
	*cobra.Command
	flags []flag // with the inherited ones
}

// commandTree has the commands, and the groups in an order in which each extends those before it.
type commandTree struct {
	commands    []command
	groups      []flagGroup
	outputGroup flagGroup
}

// inputGroupIndex is the position of the input flags among the groups. The later groups apply only to a fit.
const inputGroupIndex = 1

func describeTree(root *cobra.Command) (tree commandTree) {
	flagsByCommand := map[string][]flag{}
	for _, cmd := range root.Commands() {
		flagsByCommand[cmd.Name()] = listFlags(cmd)
		tree.commands = append(tree.commands, command{cmd, flagsByCommand[cmd.Name()]})
	}
	tree.outputGroup = flagGroup{title: "Output flags", flags: filterFlags(flagsByCommand["forecast"], isResultFlag)}
	// A group is the flags of fit that another command has too, beyond the earlier groups.
	grouped := tree.outputGroup.flags
	for _, definition := range []struct{ title, pythonType, command string }{
		{"Global flags", "GlobalOptions", "example"},
		{"Input flags", "InputOptions", "inspect"},
		{"Estimation flags", "EstimationOptions", "regress"},
		{"Time series flags", "TimeSeriesOptions", "irf"},
		{"Forecasting model flags", "FitOptions", "fit"},
	} {
		flags := filterFlags(flagsByCommand["fit"], func(f flag) bool {
			return hasFlag(flagsByCommand[definition.command], f.name) && !hasFlag(grouped, f.name)
		})
		tree.groups = append(tree.groups, flagGroup{definition.title, definition.pythonType, flags})
		grouped = slices.Concat(grouped, flags)
	}
	return tree
}

func listFlags(cmd *cobra.Command) (flags []flag) {
	appendFlag := func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		placeholder, usage := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
			usage += " (default " + strings.Trim(f.DefValue, "[]") + ")"
		}
		description := strings.Join(strings.Fields(usage), " ")
		flags = append(flags, flag{f.Name, f.Shorthand, f.Value.Type(), placeholder, description, cli.TakesNumbers(cmd, f)})
	}
	cmd.LocalFlags().VisitAll(appendFlag)
	cmd.InheritedFlags().VisitAll(appendFlag)
	return flags
}

func isResultFlag(f flag) bool { return f.name == "output" || f.name == "format" }

func filterFlags(flags []flag, keep func(flag) bool) []flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f flag) bool { return !keep(f) })
}

func hasFlag(flags []flag, name string) bool {
	return slices.ContainsFunc(flags, func(f flag) bool { return f.name == name })
}

// hasGroup reports whether the command has a flag of each name in group.
func (c command) hasGroup(group flagGroup) bool {
	return !slices.ContainsFunc(group.flags, func(f flag) bool { return !hasFlag(c.flags, f.name) })
}

// writesTable reports whether the command's --output takes a table, in any format.
func (c command) writesTable() bool {
	return slices.ContainsFunc(c.flags, func(f flag) bool { return f.name == "output" && strings.Contains(f.description, ".parquet") })
}
