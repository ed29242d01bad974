package file

import "os"

// isDescriptor reports false: Windows has no paths for descriptors.
func isDescriptor(string) bool { return false }

// openExisting opens path for writing without truncating it.
func openExisting(path string) (*os.File, error) { return os.OpenFile(path, os.O_WRONLY, 0) }
