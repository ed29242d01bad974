package cluster

import (
	"io/fs"
	"os"
	"path/filepath"
)

// makeDirectories creates directories in a store on a file system, parents first. fileblob would
// create them under the process's umask, and so exclude workers that run as another user.
func (s *Store) makeDirectories(keys ...string) error {
	if s.directory == "" {
		return nil
	}
	for _, key := range keys {
		if err := os.MkdirAll(filepath.Join(s.directory, key), fs.ModePerm); err != nil {
			return err
		}
		s.inheritPermissions(key)
	}
	return nil
}

// inheritPermissions gives a file or directory the group and mode of the store's directory. It
// ignores failures: only the owner may change either, and some network file systems have neither.
func (s *Store) inheritPermissions(key string) {
	root, err := os.Stat(s.directory)
	if err != nil {
		return // as for a bucket
	}
	path, mode := filepath.Join(s.directory, key), root.Mode()
	if filepath.Ext(key) == extension {
		const readAndWrite = 0o666
		mode &= readAndWrite
	}
	_ = os.Lchown(path, -1, getGroupID(root))
	_ = os.Chmod(path, mode)
}
