package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// subprocessCommand, as the only argument, selects the protocol by which a parent process, such as the
// Python package, overlaps its own work with this one's start-up and exit.
const subprocessCommand = "__subprocess"

// successRecord is the last line of standard error after a command has succeeded. No note can contain it.
const successRecord = "\x04\n"

// runSubprocess runs the arguments on standard input, each of which ends with a NUL byte. They
// have no length limit, and the parent sends them once it has written the input files. After success
// it closes standard output and writes successRecord, so the parent need not wait for the heap's release.
func (a *app) runSubprocess(ctx context.Context) int {
	stdout, stderr := a.stdout, a.stderr
	text, err := io.ReadAll(a.stdin)
	joined, isComplete := strings.CutSuffix(string(text), "\x00")
	if err != nil || !isComplete {
		a.note("varfit: standard input must hold the arguments, each followed by a NUL byte")
		return exitUsage
	}
	if status := a.run(ctx, strings.Split(joined, "\x00")); status != exitDone {
		return status
	}
	if closer, ok := stdout.(io.Closer); ok {
		if err := closer.Close(); err != nil {
			a.note("varfit: " + err.Error())
			return exitFailed
		}
	}
	fmt.Fprint(stderr, successRecord)
	return exitDone
}
