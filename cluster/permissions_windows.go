package cluster

import "io/fs"

// getGroupID returns no group: on Windows a file inherits its directory's access control list.
func getGroupID(fs.FileInfo) int { return -1 }
