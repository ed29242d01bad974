package file

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace atomically gives the file at path what write writes. If write fails or ctx ends first, the
// file stays as it was and no temporary file remains. It keeps the file's permissions and follows
// symbolic links, including one whose target does not exist yet. A device, a pipe or an open
// descriptor, such as /dev/fd/3, is written directly and never truncated.
func Replace(ctx context.Context, path string, write func(io.Writer) error) error {
	if err := replacePath(ctx, path, write); err != nil {
		return fmt.Errorf("writing %s: %w", path, cmp.Or(ctx.Err(), withoutPath(err)))
	}
	return nil
}

func replacePath(ctx context.Context, path string, write func(io.Writer) error) error {
	path, err := resolveLinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return replaceRegular(ctx, path, nil, write)
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if streamInfo, err := stream.Stat(); err == nil && os.SameFile(info, streamInfo) {
			return write(stream)
		}
	}
	target, err := openExisting(path) // also rejects a read-only file, which a rename would not
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || isDescriptor(path) {
		return cmp.Or(write(target), target.Close())
	}
	target.Close()
	return replaceRegular(ctx, path, info, write)
}

// maxLinkDepth is Linux's limit on a chain of symbolic links.
const maxLinkDepth = 40

// resolveLinks follows symbolic links up to a descriptor's name or a path that is no link, and need not exist.
func resolveLinks(path string) (string, error) {
	for range maxLinkDepth {
		directory, name := filepath.Split(path) // Dir would cancel ".." against a link
		directory, err := filepath.EvalSymlinks(cmp.Or(directory, "."))
		if err != nil {
			return "", err
		}
		path = filepath.Join(directory, name)
		target, err := os.Readlink(path)
		if err != nil || isDescriptor(path) {
			return path, nil //nolint:nilerr // Readlink fails on anything but a link
		}
		path = target
		if !filepath.IsAbs(target) {
			path = directory + string(filepath.Separator) + target
		}
	}
	return "", errors.New("too many levels of symbolic links")
}

// replaceRegular writes a temporary file beside path and renames it. existing is nil for a new file.
func replaceRegular(ctx context.Context, path string, existing fs.FileInfo, write func(io.Writer) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	permissions := fs.FileMode(0o666)
	if existing != nil {
		permissions = existing.Mode().Perm()
	}
	temporaryPath := filepath.Join(filepath.Dir(path), ".varfit-"+rand.Text()+".tmp")
	temporary, err := os.OpenFile(temporaryPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	removeTemporary := func() {
		temporary.Close()
		os.Remove(temporaryPath)
	}
	defer removeTemporary()
	defer context.AfterFunc(ctx, removeTemporary)() // the process may exit before write returns
	if existing != nil {
		_ = temporary.Chmod(permissions) // undoes the umask; some file systems have no permissions
	}
	if err := write(temporary); err != nil {
		return err
	}
	if err := cmp.Or(temporary.Sync(), temporary.Close(), ctx.Err()); err != nil {
		return err
	}
	return os.Rename(temporaryPath, path)
}

// withoutPath returns the cause of a file system's error, for a message that names the file already.
func withoutPath(err error) error {
	if failure, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one has context to keep
		return failure.Err
	}
	return err
}
