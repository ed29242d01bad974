// Package parallel spreads numbered tasks over the cores that GOMAXPROCS allows.
//
// Callers fix their tasks without regard to the number of workers and combine results in
// task order, so that an answer has the same bits at any thread count.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Workers returns how many workers serve n tasks: the length to give per-worker scratch space.
func Workers(n int) int {
	return max(1, min(n, runtime.GOMAXPROCS(0)))
}

// Do runs tasks 0 to n-1 and waits for them. No two running tasks share a worker number,
// which is below Workers(n).
func Do(n int, task func(worker, i int)) {
	workers := Workers(n)
	if workers == 1 {
		for i := range n {
			task(0, i)
		}
		return
	}
	var seats, next, finished atomic.Int64
	done := make(chan struct{})
	work := func() {
		worker := int(seats.Add(1)) - 1
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			task(worker, i)
			if finished.Add(1) == int64(n) {
				close(done)
			}
		}
	}
	for range workers - 1 {
		if !offer.CompareAndSwap(&waiting, &work) {
			go help(work)
		}
	}
	work()
	lingerWhile(func() bool { return finished.Load() < int64(n) })
	<-done
}

// offer is &waiting while a helper lingers, then the work that it is handed, and otherwise nil.
var (
	offer   atomic.Pointer[func()]
	waiting func()
)

// help does its work and then, unless another helper already does, lingers for more.
// Solvers make one short pass after another, which would be over before a sleeping thread woke.
func help(work func()) {
	for work(); offer.CompareAndSwap(nil, &waiting); work() {
		lingerWhile(func() bool { return offer.Load() == &waiting })
		handed := offer.Swap(nil)
		if handed == &waiting {
			return
		}
		work = *handed
	}
}

// lingerWhile spins while idle holds, but for no longer than it takes to wake a thread.
func lingerWhile(idle func() bool) {
	const longest = 200 * time.Microsecond
	for start := time.Now(); idle() && time.Since(start) < longest; { //nolint:revive // the condition is the work
	}
}

// Try is Do for tasks that can fail or be cancelled. It starts no task after one that failed,
// and returns the error of the lowest-numbered failure.
func Try(ctx context.Context, n int, task func(worker, i int) error) error {
	var (
		mu     sync.Mutex
		failed = n
		first  error
	)
	Do(n, func(worker, i int) {
		mu.Lock()
		skip := i > failed
		mu.Unlock()
		if skip {
			return
		}
		err := ctx.Err()
		if err == nil {
			err = task(worker, i)
		}
		mu.Lock()
		defer mu.Unlock()
		if err != nil && i < failed {
			failed, first = i, err
		}
	})
	return first
}
