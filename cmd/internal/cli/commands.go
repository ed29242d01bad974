package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// commandGroup holds the constructors of the subcommands under one heading of the help, by name.
type commandGroup struct {
	heading      string
	constructors map[string]func(*app) *cobra.Command
}

var commandGroups = []commandGroup{
	{"Fit and forecast:", map[string]func(*app) *cobra.Command{
		"backtest": backtestCommand, "example": exampleCommand, "fit": fitCommand, "forecast": forecastCommand,
		"inspect": inspectCommand, "news": newsCommand, "nowcast": nowcastCommand, "path": pathCommand}},
	{"Read a model:", map[string]func(*app) *cobra.Command{
		"coef": coefCommand, "granger": grangerCommand, "hd": historyCommand, "irf": irfCommand, "network": networkCommand,
		"report": reportCommand, "spectrum": spectrumCommand, "spillover": spilloverCommand, "summary": summaryCommand}},
	{"Regression, matrices and video:", map[string]func(*app) *cobra.Command{
		"background": backgroundCommand, "predict": predictCommand, "regress": regressCommand, "rpca": rpcaCommand}},
	{"Simulation and theory:", map[string]func(*app) *cobra.Command{
		"compare": compareCommand, "reproduce": reproduceCommand, "simulate": simulateCommand, "theory": theoryCommand}},
}

// addCommands adds to root the subcommand that args start with, or all if they start with none.
// Defining the flags of all subcommands would take a quarter of the start-up time.
func (a *app) addCommands(root *cobra.Command, args []string) {
	hasRequested := func(group commandGroup) bool { return group.constructors[args[0]] != nil }
	needsAll := len(args) == 0 || !slices.ContainsFunc(commandGroups, hasRequested)
	for _, group := range commandGroups {
		root.AddGroup(&cobra.Group{ID: group.heading, Title: group.heading})
		for name, construct := range group.constructors {
			if needsAll || name == args[0] {
				cmd := construct(a)
				cmd.GroupID = group.heading
				root.AddCommand(cmd)
			}
		}
	}
}
