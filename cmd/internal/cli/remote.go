package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/regress"
)

// Cluster is what varfit-cluster adds to the fit and backtest commands. It keeps Temporal out of this package.
type Cluster interface {
	// Extend adds the cluster's flags and commands to the root, and may wrap those that are there.
	Extend(root *cobra.Command)
	// Remotes returns what takes over the tasks, and has it report to a progress bar. Where one is
	// nil, its tasks run in this process.
	Remotes(progress func(stage string, done, total int)) (backtest.Remote, regress.Remote)
}

// MainWith is Main for varfit-cluster.
func MainWith(cluster Cluster) int { return runProcess(cluster) }

// UsageError marks a mistake in the command line, for exit status 2.
func UsageError(err error) error { return usageError{err} }

// clusterRoot turns varfit's root command into varfit-cluster's.
func (a *app) clusterRoot(root *cobra.Command) {
	root.Use, root.Short = "varfit-cluster", "Run varfit's backtests and wide fits on many machines"
	root.Long, root.Example = "", ""
	for _, cmd := range []*cobra.Command{backtestCommand(a), fitCommand(a)} {
		cmd.Example = strings.ReplaceAll(cmd.Example, "varfit ", "varfit-cluster ")
		root.AddCommand(cmd)
	}
	a.cluster.Extend(root)
}

// remotes returns the cluster's remotes, or nil ones if there is no cluster.
func (a *app) remotes(progress func(stage string, done, total int)) (backtest.Remote, regress.Remote) {
	if a.cluster == nil {
		return nil, nil
	}
	return a.cluster.Remotes(progress)
}
