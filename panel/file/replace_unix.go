//go:build !windows

package file

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// isDescriptor reports whether path, whose directory has no links, names a descriptor of some process.
func isDescriptor(path string) bool {
	isInProc, _ := filepath.Match("/proc/*/fd/*", path) // the pattern is valid
	return isInProc || filepath.Dir(path) == "/dev/fd"
}

// openExisting opens path for writing without truncating it. One of this process's descriptors is
// duplicated, so that it shares its offset and append mode with the shell that opened it.
func openExisting(path string) (*os.File, error) {
	descriptor, err := strconv.Atoi(filepath.Base(path))
	if err != nil || filepath.Dir(path) != "/proc/"+strconv.Itoa(os.Getpid())+"/fd" {
		return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0) // on macOS, opening /dev/fd/N duplicates N
	}
	duplicate, err := syscall.Dup(descriptor)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), path), nil
}
