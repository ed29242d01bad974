package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func TestDoRunsEachTaskOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 1000} {
		runs := make([]int, n)
		Do(n, func(worker, i int) {
			if worker < Workers(n) {
				runs[i]++
			}
		})
		for i, count := range runs {
			if count != 1 {
				t.Fatalf("task %d of %d ran %d times", i, n, count)
			}
		}
	}
}

func TestNestedCallsShareNoWorkerAndLeaveNoHelper(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	before := runtime.NumGoroutine()
	Do(500, func(_, _ int) {
		var occupied [4]atomic.Bool
		var ran atomic.Int64
		Do(9, func(worker, _ int) {
			if occupied[worker].Swap(true) {
				t.Errorf("two tasks share worker %d", worker)
			}
			runtime.Gosched()
			ran.Add(1)
			occupied[worker].Store(false)
		})
		if ran.Load() != 9 {
			t.Errorf("Do returned after %d of 9 tasks", ran.Load())
		}
	})
	for runtime.NumGoroutine() > before { // a helper that stayed would hang the test
		time.Sleep(time.Millisecond)
	}
}

func TestTryReturnsTheFirstFailure(t *testing.T) {
	err := Try(t.Context(), 100, func(_, i int) error {
		if i >= 40 {
			return fmt.Errorf("task %d", i)
		}
		return nil
	})
	if err == nil || err.Error() != "task 40" {
		t.Errorf("got %v, expected task 40", err)
	}
}

func TestTryStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := Try(ctx, 5, func(_, _ int) error { return errors.New("ran") })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, expected a cancellation", err)
	}
}
