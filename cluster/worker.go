package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/varfit/varfit/internal/version"
)

// heartbeatInterval is the time between a worker's heartbeats.
const heartbeatInterval = time.Second

// WorkerOptions configure a worker.
type WorkerOptions struct {
	Tasks int // how many to run at once; 0 is one, which then uses every core

	// Log, if not nil, is called with a line as each task starts, and once its result is stored.
	Log func(line string)
}

// Work serves the queue until the context ends, or the server rejects the worker. It listens on no port.
func (c *Cluster) Work(ctx context.Context, o WorkerOptions) error {
	failed := make(chan error, 1)
	w := worker.New(c.Client, c.getQueue(), worker.Options{
		MaxConcurrentActivityExecutionSize: max(1, o.Tasks),
		MaxHeartbeatThrottleInterval:       heartbeatInterval,
		DeadlockDetectionTimeout:           time.Minute, // tasks may starve the workflow of CPU
		OnFatalError:                       func(err error) { failed <- err },
	})
	(&runner{store: c.Store, log: o.Log}).register(w)
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// runner runs tasks, and keeps the latest job's input in memory.
type runner struct {
	store *Store
	log   func(line string)

	mu    sync.Mutex
	id    string
	input input
}

// registry is a worker, or Temporal's test environment.
type registry interface {
	RegisterWorkflowWithOptions(workflow any, options workflow.RegisterOptions)
	RegisterActivityWithOptions(activity any, options activity.RegisterOptions)
}

func (r *runner) register(with registry) {
	with.RegisterWorkflowWithOptions(runJob, workflow.RegisterOptions{Name: workflowName})
	with.RegisterActivityWithOptions(r.runActivity, activity.RegisterOptions{Name: activityName})
}

// runActivity is the activity. A task whose worker is denied access to the store is not retried,
// since each attempt would compute the result and fail to store it.
func (r *runner) runActivity(ctx context.Context, j job, task int) error {
	err := r.runTask(ctx, j, task)
	if isAccessDenied(err) {
		return newNonRetryableError(fmt.Errorf("a worker's user needs read and write access to the store: %w", err))
	}
	return err
}

// runTask computes a task's result and stores it, unless it is already stored.
func (r *runner) runTask(ctx context.Context, j job, task int) error {
	if j.Version != version.String() {
		return newNonRetryableError(fmt.Errorf("the client is varfit %s and a worker is %s; run one version, or give each its own queue", j.Version, version.String()))
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go sendHeartbeats(ctx)
	start, key := time.Now(), getResultKey(j.ID, task)
	if stored, err := r.store.bucket.Exists(ctx, key); stored || err != nil {
		return err
	}
	r.logEvent(j, task, "started")
	in, err := r.loadInput(ctx, j.ID)
	if err == nil {
		err = in.run(ctx, task, r.store, key)
	}
	if err == nil {
		r.logEvent(j, task, "finished in "+time.Since(start).Round(time.Millisecond).String())
	}
	return err
}

func (r *runner) logEvent(j job, task int, event string) {
	if r.log != nil {
		r.log(fmt.Sprintf("%s: task %d of %d %s", j.ID, task+1, j.Tasks, event))
	}
}

func sendHeartbeats(ctx context.Context) {
	for ticks := time.Tick(heartbeatInterval); ; {
		select {
		case <-ticks:
			activity.RecordHeartbeat(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (r *runner) loadInput(ctx context.Context, id string) (input, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.id != id {
		in, err := readValue[input](ctx, r.store, getInputKey(id))
		if err != nil {
			return in, err
		}
		r.id, r.input = id, in
	}
	return r.input, nil
}
