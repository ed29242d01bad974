package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// progress shows one bar on standard error, if that is a terminal. Any goroutine may call
// report; finish removes the bar, and must run before anything else is printed.
func (a *app) progress() (report func(stage string, done, total int), finish func()) {
	if os.Getenv("VARFIT_PROGRESS") == "records" {
		return newProgressRecorder(a.rawStderr), func() {}
	}
	if !isTerminal(a.rawStderr) {
		return func(string, int, int) {}, func() {}
	}
	var label atomic.Pointer[string]
	label.Store(new(string))
	bars := mpb.New(mpb.WithOutput(a.rawStderr), mpb.WithWidth(40))
	bar := bars.AddBar(0,
		mpb.PrependDecorators(decor.Any(func(decor.Statistics) string { return *label.Load() })),
		mpb.AppendDecorators(decor.Percentage()))
	report = func(stage string, done, total int) {
		label.Store(&stage)
		bar.SetTotal(int64(total), false)
		bar.SetCurrent(int64(done))
	}
	return report, func() {
		bar.Abort(true)
		bars.Wait()
	}
}

// The first progress record comes after progressDelay, so that short work shows none.
const (
	progressDelay    = time.Second
	progressInterval = 100 * time.Millisecond
)

// newProgressRecorder returns a function that reports progress to the parent process, such as the
// Python package. A record is a line that starts with the record separator, which no note can contain.
func newProgressRecorder(w io.Writer) func(stage string, done, total int) {
	var mutex sync.Mutex
	nextTime := time.Now().Add(progressDelay)
	return func(stage string, done, total int) {
		mutex.Lock()
		defer mutex.Unlock()
		if now := time.Now(); now.After(nextTime) {
			nextTime = now.Add(progressInterval)
			fmt.Fprintf(w, "\x1e%d %d %s\n", done, total, stage)
		}
	}
}
