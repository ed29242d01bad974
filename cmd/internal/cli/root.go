// Package cli is varfit's command line: flags and printing, and no statistics.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/internal/version"
)

// Exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1 // bad data, or no convergence
	exitUsage       = 2
	exitInterrupted = 130
)

// interruptTimeout is how long an interrupted command has to return. One that is blocked in a
// system call, such as a write to a full pipe, never does.
const interruptTimeout = 2 * time.Second

// app is what every command shares: the process's streams and the global flags.
type app struct {
	stdin   io.Reader
	stdout  io.Writer // results
	stderr  io.Writer // notes
	seed    uint64
	threads int
	cluster Cluster  // nil but in varfit-cluster
	started bool     // the command line was accepted, so a later error is not one of usage
	inputs  []string // the files that were read, which no output may replace

	// run sets these, and makes stdout and stderr replace control characters.
	ctx                  context.Context // ends at an interrupt, which stops any output
	rawStdout, rawStderr io.Writer
}

// usageError is an error in the command line rather than in the data.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Main runs the process's command line until it ends or is interrupted, and returns the exit status.
func Main() int { return runProcess(nil) }

func runProcess(cluster Cluster) int {
	defer runtime.KeepAlive(configureGarbageCollector())
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	defer context.AfterFunc(ctx, func() {
		stop() // a second Ctrl-C ends the process at once
		time.Sleep(interruptTimeout)
		os.Exit(exitInterrupted)
	})()
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, cluster: cluster}
	if slices.Equal(os.Args[1:], []string{subprocessCommand}) {
		return a.runSubprocess(ctx)
	}
	return a.run(ctx, os.Args[1:])
}

func (a *app) run(ctx context.Context, args []string) int {
	a.ctx, a.rawStdout, a.rawStderr = ctx, a.stdout, a.stderr
	a.stdout, a.stderr = printableWriter{a.stdout}, printableWriter{a.stderr}
	root := a.rootCommand(args...)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitDone
	case ctx.Err() != nil:
		a.note("varfit: interrupted")
		return exitInterrupted
	case !a.started || errors.As(err, new(usageError)) || errors.As(err, new(*option.Error)):
		a.note("varfit: "+option.FormatError(err, getFlagName), fmt.Sprintf("See '%s --help'.", cmd.CommandPath()))
		return exitUsage
	default:
		a.note("varfit: " + option.FormatError(err, getFlagName))
		return exitFailed
	}
}

// NewRootCommand returns varfit's tree of commands, for programs that describe it.
func NewRootCommand() *cobra.Command { return new(app).rootCommand() }

// rootCommand returns the tree of commands, without the subcommands that args cannot reach.
func (a *app) rootCommand(args ...string) *cobra.Command {
	root := &cobra.Command{
		Use:           "varfit",
		Short:         "Learn how many time series drive each other, and forecast them",
		Example:       "  varfit example | varfit forecast - --steps 4",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), checkRanges(cmd)); err != nil {
				return err
			}
			if a.threads > 0 {
				runtime.GOMAXPROCS(min(a.threads, runtime.NumCPU())) // each thread has its own buffers
			}
			a.started = true
			return nil
		},
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().Uint64Var(&a.seed, "seed", 0, "`seed` of every random draw")
	root.PersistentFlags().IntVar(&a.threads, "threads", 0, "`number` of cores to use (default all); results do not depend on it")
	if a.cluster != nil {
		a.clusterRoot(root)
	} else {
		a.addCommands(root, args)
	}
	completeChoices(root)
	describeRanges(root)
	return root
}

// note writes each line to standard error.
func (a *app) note(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(a.stderr, line)
	}
}
