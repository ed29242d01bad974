//go:build !windows

package cluster

import (
	"io/fs"
	"syscall"
)

func getGroupID(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Gid) }
