// Package version says which release of varfit is running.
package version

import "runtime/debug"

// release is set by the linker when the archives are built.
var release string

// String returns the version of the running program's module: a tag, a pseudo-version that names
// a commit, or "(devel)" for a build from a directory outside version control.
func String() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return info.Main.Version
	}
	return release
}
