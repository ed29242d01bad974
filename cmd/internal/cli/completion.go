package cli

import (
	"github.com/spf13/cobra"

	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// completeChoices has the shell offer the values of each flag that takes one of a few words.
func completeChoices(root *cobra.Command) {
	choices := map[string][]string{
		"structure": {"auto"},
		"solver":    {"auto", "pgd"},
		"format":    {"table", "csv", "tsv", "json", "parquet"},
		"header":    {"yes", "no"},
		"decimal":   {"point", "comma"},
	}
	for _, structure := range regress.Structures {
		choices["structure"] = append(choices["structure"], string(structure))
	}
	for transform := panel.Auto; transform <= panel.PercentDiff; transform++ {
		choices["transform"] = append(choices["transform"], transform.String())
	}
	for _, cmd := range root.Commands() {
		for name, words := range choices {
			if cmd.Flags().Lookup(name) != nil {
				// This fails only where the command has completions of its own for the flag.
				_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
			}
		}
	}
}
