package cluster

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/varfit/varfit/regress"
)

// The names that are registered with Temporal.
const (
	workflowName    = "varfit.job"
	activityName    = "varfit.task"
	optionErrorType = "varfit.options" // the type of a failure that is a *regress.OptionError
)

const (
	tasksPerRun     = 1000 // Temporal stalls at 2000 pending activities
	maxAttempts     = 8
	maxTaskDuration = 30 * 24 * time.Hour // Temporal requires a timeout; heartbeats detect lost workers
)

// job is a workflow's argument.
type job struct {
	ID               string
	Version          string // of the client
	Tasks            int
	Next             int // the first task that earlier runs of the workflow left
	HeartbeatTimeout time.Duration
}

// runJob is the workflow: an activity for each task, in runs short enough for Temporal's history.
func runJob(ctx workflow.Context, j job) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout:   maxTaskDuration,
		HeartbeatTimeout:      j.HeartbeatTimeout,
		RetryPolicy:           &temporal.RetryPolicy{MaximumAttempts: maxAttempts, MaximumInterval: 10 * time.Second},
		DisableEagerExecution: true,
	})
	var pending []workflow.Future
	for ; j.Next < j.Tasks && len(pending) < tasksPerRun; j.Next++ {
		pending = append(pending, workflow.ExecuteActivity(ctx, activityName, j, j.Next))
	}
	for _, task := range pending { // in order, so that the failure reported is the one that a single process would return
		if err := task.Get(ctx, nil); err != nil {
			return err
		}
	}
	if j.Next < j.Tasks {
		return workflow.NewContinueAsNewError(ctx, workflowName, j)
	}
	return nil
}

// newNonRetryableError marks a task's failure as one that must not be retried.
func newNonRetryableError(err error) error {
	kind := ""
	if errors.As(err, new(*regress.OptionError)) {
		kind = optionErrorType
	}
	return temporal.NewNonRetryableApplicationError(err.Error(), kind, nil)
}
