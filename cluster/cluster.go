// Package cluster runs varfit's independent tasks, a backtest's refits and a fit's blocks of
// equations, on workers that a Temporal server coordinates.
//
// Temporal carries only references. The input and each task's result are stored in a [Store] that the client
// and the workers share, under a name derived from the data and the options. So a job that is
// submitted again joins the one that is running, and repeats no task that has finished.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/varfit/varfit/internal/version"
	"github.com/varfit/varfit/regress"
)

// Cluster is a Temporal server and a store, as a client or a worker sees them. Its Backtest and
// Blocks methods are the Remote options of packages backtest and regress.
type Cluster struct {
	Client client.Client
	Store  *Store

	Queue            string        // Temporal's task queue; "" is DefaultQueue
	HeartbeatTimeout time.Duration // after which a task is retried on another worker; 0 is DefaultHeartbeatTimeout
	Block            int           // equations in each task of a fit; 0 is DefaultBlock

	// Progress, if not nil, is called with the number of a job's tasks that have finished.
	Progress func(stage string, done, total int)
	// OnNoWorkers, if not nil, is called when a job is waiting and no worker polls the queue: at the
	// start, and again if the workers that appeared have all been gone for five minutes.
	OnNoWorkers func()
}

// The defaults of a Cluster.
const (
	DefaultQueue            = "varfit"
	DefaultHeartbeatTimeout = 30 * time.Second
	DefaultBlock            = 256
)

func (c *Cluster) getQueue() string { return cmp.Or(c.Queue, DefaultQueue) }

// countWorkers returns how many workers have polled the queue in the last five minutes.
func (c *Cluster) countWorkers(ctx context.Context) (int, error) {
	// A busy worker stops polling for activities, but not for workflow tasks.
	queue, err := c.Client.DescribeTaskQueue(ctx, c.getQueue(), enums.TASK_QUEUE_TYPE_WORKFLOW)
	return len(queue.GetPollers()), err
}

// runTasks runs a job's tasks on the workers, and returns their results in order. If the context ends
// first, the workers continue.
func runTasks[T any](ctx context.Context, c *Cluster, in input, tasks int) ([]T, error) {
	id, err := c.Store.putInput(ctx, in)
	if err != nil {
		return nil, err
	}
	done, err := c.Store.countResults(ctx, id)
	if err == nil && done < tasks {
		err = c.executeWorkflow(ctx, job{ID: id, Version: version.String(), Tasks: tasks, HeartbeatTimeout: cmp.Or(c.HeartbeatTimeout, DefaultHeartbeatTimeout)})
	}
	results := make([]T, tasks)
	for task := 0; task < tasks && err == nil; task++ {
		results[task], err = readValue[T](ctx, c.Store, getResultKey(id, task))
	}
	return results, err
}

// getWorkflowID includes the queue, or a job would join an identical one on a queue that no worker polls.
func (c *Cluster) getWorkflowID(j job) string { return j.ID + "@" + c.getQueue() }

// executeWorkflow starts a job's workflow, or joins it if it is running, and waits for its end.
func (c *Cluster) executeWorkflow(ctx context.Context, j job) error {
	id := c.getWorkflowID(j)
	options := client.StartWorkflowOptions{ID: id, TaskQueue: c.getQueue(), WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING}
	workflow, err := c.Client.ExecuteWorkflow(ctx, options, workflowName, j)
	if err != nil {
		return fmt.Errorf("starting job %s: %w", id, err)
	}
	results := make(chan error, 1)
	go func() { results <- workflow.Get(ctx, nil) }()
	hasWorkers := c.checkWorkers(ctx, true)
	progressTicks, workerTicks := time.Tick(progressInterval), time.Tick(workerCheckInterval)
	for {
		select {
		case err := <-results:
			return unwrapFailure(ctx, id, err)
		case <-progressTicks:
			c.reportProgress(ctx, j)
		case <-workerTicks:
			hasWorkers = c.checkWorkers(ctx, hasWorkers)
		}
	}
}

// How often a waiting client lists the store, and queries the server.
const (
	progressInterval    = time.Second
	workerCheckInterval = 15 * time.Second
)

func (c *Cluster) reportProgress(ctx context.Context, j job) {
	if c.Progress == nil {
		return
	}
	if done, err := c.Store.countResults(ctx, j.ID); err == nil {
		c.Progress("on the workers", done, j.Tasks)
	}
}

// checkWorkers reports whether a worker polls the queue, and calls OnNoWorkers if that has just become false.
func (c *Cluster) checkWorkers(ctx context.Context, hadWorkers bool) bool {
	if c.OnNoWorkers == nil {
		return hadWorkers
	}
	count, err := c.countWorkers(ctx)
	if err != nil {
		return hadWorkers // the job may outlive an outage of the server
	}
	if count == 0 && hadWorkers {
		c.OnNoWorkers()
	}
	return count > 0
}

// unwrapFailure returns a workflow's failure as the task reported it, without Temporal's wrapping.
func unwrapFailure(ctx context.Context, workflowID string, err error) error {
	var cause *temporal.ApplicationError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return &DetachedError{workflowID, ctx.Err()}
	case errors.As(err, &cause) && cause.Type() == optionErrorType:
		return &regress.OptionError{Constraint: cause.Message()}
	case cause != nil:
		return errors.New(cause.Message())
	case temporal.IsTimeoutError(err):
		return fmt.Errorf("job %s: a task's worker timed out %d times; it may need more memory than the workers have", workflowID, maxAttempts)
	}
	return fmt.Errorf("job %s: %w", workflowID, err)
}

// DetachedError reports that the client stopped waiting for a job, which is still running.
type DetachedError struct {
	Job   string // the ID of its workflow: its directory in the store, "@" and the queue
	Cause error  // the context's
}

func (e *DetachedError) Error() string {
	return fmt.Sprintf("job %s is still running: %v", e.Job, e.Cause)
}
func (e *DetachedError) Unwrap() error { return e.Cause }
