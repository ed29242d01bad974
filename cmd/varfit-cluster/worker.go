package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/cluster"
)

func (s *session) newWorkerCommand() *cobra.Command {
	var options cluster.WorkerOptions
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run the tasks that clients submit, until stopped",
		Long: `Take tasks from the server's queue, read their data from the store and write their results to it.
A worker listens on no port, and may be started or stopped at any time.`,
		Example: `  varfit-cluster worker --address temporal.lan:7233 --store /mnt/team/varfit
  varfit-cluster worker --profile cloud --store s3://forecasts --tasks 4`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.connect(cmd.Context(), slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})); err != nil {
				return err
			}
			defer s.close()
			cmd.PrintErrf("serving the queue %s\n", s.Queue)
			options.Log = func(line string) { cmd.PrintErrln(line) }
			return s.Work(cmd.Context(), options)
		},
	}
	cmd.Flags().IntVar(&options.Tasks, "tasks", 1, "`number` of tasks to run at once; they share --threads")
	return cmd
}
