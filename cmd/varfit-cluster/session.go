package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/cluster"
	"github.com/varfit/varfit/cmd/internal/cli"
	"github.com/varfit/varfit/regress"
)

// session is the cluster that the flags describe. Its Client is nil until it has connected.
type session struct {
	cluster.Cluster
	address, namespace, profile, store string

	hasRemoteTasks bool // some task went to the workers
}

// Extend adds the flags that name a cluster, and the worker command.
func (s *session) Extend(root *cobra.Command) {
	root.Long = `Run a backtest's refits, or a fit's blocks of equations, on workers. The flags and the results are
varfit's. TLS and credentials come from Temporal's TEMPORAL_* variables and its temporal.toml.`
	root.Example = `  varfit-cluster worker --address temporal.lan:7233 --store /mnt/team/varfit
  varfit-cluster backtest macro.csv --refit 1 --address temporal.lan:7233 --store /mnt/team/varfit`
	flags := root.PersistentFlags()
	flags.StringVar(&s.address, "address", "", "`host:port` of the Temporal server (default TEMPORAL_ADDRESS, or the profile's)")
	flags.StringVar(&s.namespace, "namespace", "", "`name` of Temporal's namespace (default TEMPORAL_NAMESPACE, or the profile's)")
	flags.StringVar(&s.profile, "profile", "", "`name` of a profile in temporal.toml")
	flags.StringVar(&s.store, "store", "", "`directory` that the client and the workers share, or an s3:// or gs:// URL")
	flags.StringVar(&s.Queue, "queue", cluster.DefaultQueue, "`name` of the task queue")
	for _, cmd := range root.Commands() {
		cmd.Flags().DurationVar(&s.HeartbeatTimeout, "patience", cluster.DefaultHeartbeatTimeout, "heartbeat `timeout`, after which a task is retried on another worker")
		if cmd.Name() == "fit" {
			cmd.Flags().IntVar(&s.Block, "block", cluster.DefaultBlock, "`number` of equations in each task")
		}
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			return s.submit(cmd, func() error { return run(cmd, args) })
		}
	}
	root.AddCommand(s.newWorkerCommand())
}

// Remotes returns the cluster's, or nil ones if no server is named.
func (s *session) Remotes(progress func(stage string, done, total int)) (backtest.Remote, regress.Remote) {
	if s.Client == nil {
		return nil, nil
	}
	s.Progress = progress
	backtests := func(ctx context.Context, job *backtest.Job) ([]backtest.Part, error) {
		s.hasRemoteTasks = true
		return s.Backtest(ctx, job)
	}
	return backtests, func(ctx context.Context, d regress.Design, settings regress.Settings) ([]regress.Block, error) {
		s.hasRemoteTasks = true
		return s.Blocks(ctx, d, settings)
	}
}

var errNoServer = cli.UsageError(errors.New("no server is named by --address, TEMPORAL_ADDRESS or a profile"))

// submit runs one of varfit's commands with its tasks on the cluster.
func (s *session) submit(cmd *cobra.Command, run func() error) error {
	// A client's failures come back as errors, so its log would only repeat them.
	if err := s.connect(cmd.Context(), slog.DiscardHandler); errors.Is(err, errNoServer) && s.store == "" {
		cmd.PrintErrln(errNoServer.Error() + ", so the tasks run in this process")
		return run()
	} else if err != nil {
		return err
	}
	defer s.close()
	s.OnNoWorkers = func() {
		cmd.PrintErrf("no worker polls the queue %q, so the job waits; start a worker, or correct --queue\n", s.Queue)
	}
	err := run()
	if detached, ok := errors.AsType[*cluster.DetachedError](err); ok {
		cmd.PrintErrf("the workers continue job %s; run the same command to collect it\n", detached.Job)
	} else if err == nil && !s.hasRemoteTasks {
		cmd.PrintErrln("the fit ran in this process: only sparse, elasticnet and pair-group fits at a lambda separate into blocks")
	}
	return err
}

// connect opens the store and dials the server.
func (s *session) connect(ctx context.Context, logs slog.Handler) error {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{ConfigFileProfile: s.profile})
	if err != nil {
		return fmt.Errorf("reading Temporal's settings: %w", err)
	}
	options.HostPort, options.Namespace = cmp.Or(s.address, options.HostPort), cmp.Or(s.namespace, options.Namespace)
	options.Logger = log.NewStructuredLogger(slog.New(logs))
	switch {
	case options.HostPort == "":
		return errNoServer
	case s.store == "":
		return cli.UsageError(errors.New("give --store, a directory or bucket that the client and the workers share"))
	}
	if s.Client, err = client.DialContext(ctx, options); err != nil {
		return fmt.Errorf("the Temporal server at %s: %w", options.HostPort, err)
	}
	if s.Store, err = cluster.OpenStore(ctx, s.store); err != nil {
		s.Client.Close()
	}
	return err
}

func (s *session) close() {
	s.Client.Close()
	s.Store.Close()
}
