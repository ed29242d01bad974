package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// Together these let the heap grow by 16 MB plus a third of what is live between collections, where
// Go's default would collect small jobs often and double the memory of large ones.
const (
	ballastSize     = 48 << 20
	steadyGCPercent = 33
)

// initialGCPercent applies until the first collection. Go starts that at 4 MB × percent / 100, which
// is here above the ballast, so that a short command never collects.
const initialGCPercent = 1800

// configureGarbageCollector returns the ballast, which the caller must keep alive. It is never
// touched, so it takes no physical memory.
func configureGarbageCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	debug.SetGCPercent(initialGCPercent)
	runtime.AddCleanup(new(*byte), restoreGCPercent, steadyGCPercent) // runs after the first collection
	return make([]byte, ballastSize)
}

// restoreGCPercent replaces initialGCPercent by percent, and keeps any other value that a command has set.
func restoreGCPercent(percent int) {
	if previous := debug.SetGCPercent(percent); previous != initialGCPercent {
		debug.SetGCPercent(previous)
	}
}
