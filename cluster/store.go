package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"syscall"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/gcerrors"
)

// Store holds each job's input and results, where the client and every worker can reach them.
// Nothing in it is needed once a job has been collected.
type Store struct {
	bucket    *blob.Bucket
	directory string // empty for a bucket
}

// OpenStore opens a directory, which it creates if necessary, or the URL of a bucket whose driver the
// program imports, such as gocloud.dev/blob/s3blob. The URL's path is a prefix of every key. What
// is written into a directory gets that directory's group and permissions, whatever the umask.
func OpenStore(ctx context.Context, location string) (s *Store, err error) {
	s = &Store{}
	switch {
	case strings.HasPrefix(location, fileblob.Scheme+"://"):
		err = errors.New("give a directory as a plain path") // the driver's defaults do not suit a shared mount
	case strings.Contains(location, "://"):
		s.bucket, err = openBucket(ctx, location)
	default:
		s.directory = location
		s.bucket, err = fileblob.OpenBucket(location, &fileblob.Options{CreateDir: true, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	}
	if err != nil {
		return nil, fmt.Errorf("opening the store %s: %w", location, err)
	}
	return s, nil
}

// openBucket opens a bucket's URL below its path, which the drivers would ignore.
func openBucket(ctx context.Context, location string) (*blob.Bucket, error) {
	address, err := url.Parse(location)
	if err != nil {
		return nil, err
	}
	prefix := strings.Trim(address.Path, "/")
	address.Path = ""
	bucket, err := blob.OpenBucket(ctx, address.String())
	if err != nil || prefix == "" {
		return bucket, err
	}
	return blob.PrefixedBucket(bucket, prefix+"/"), nil
}

// Close releases the store, and leaves its contents.
func (s *Store) Close() error { return s.bucket.Close() }

const (
	resultDirectory = "/results/"
	extension       = ".gob"
)

func getInputKey(id string) string { return id + "/input" + extension }

func getResultKey(id string, task int) string {
	return fmt.Sprintf("%s%s%d%s", id, resultDirectory, task, extension)
}

// putInput stores a job's input, unless it is there, and returns the job's ID: a hash of the input
// and of this program, so that no build is given the results of another.
func (s *Store) putInput(ctx context.Context, in input) (id string, err error) {
	var encoded bytes.Buffer
	hash := sha256.New()
	if err := errors.Join(copyProgram(hash), gob.NewEncoder(io.MultiWriter(&encoded, hash)).Encode(in)); err != nil {
		return "", err
	}
	id = fmt.Sprintf("varfit-%x", hash.Sum(nil)[:12])
	if err := s.makeDirectories(id, id+resultDirectory); err != nil {
		return "", fmt.Errorf("writing to the store: %w", err)
	}
	if stored, err := s.bucket.Exists(ctx, getInputKey(id)); stored || err != nil {
		return id, err
	}
	return id, s.write(ctx, getInputKey(id), encoded.Bytes())
}

func copyProgram(w io.Writer) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	_, err = io.Copy(w, program)
	return err
}

// write stores data at key atomically.
func (s *Store) write(ctx context.Context, key string, data []byte) error {
	if err := s.bucket.WriteAll(ctx, key, data, &blob.WriterOptions{ContentType: "application/octet-stream"}); err != nil {
		return fmt.Errorf("writing to the store: %w", err)
	}
	s.inheritPermissions(key)
	return nil
}

// isAccessDenied reports whether err shows a store that this process is not allowed to use.
func isAccessDenied(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || gcerrors.Code(err) == gcerrors.PermissionDenied
}

// runAndStore runs a task and stores its result at key. The task's own error is deterministic, so it is not retried.
func runAndStore[T any](ctx context.Context, run func(context.Context, int) (T, error), task int, s *Store, key string) error {
	result, err := run(ctx, task)
	if err != nil {
		return cmp.Or(ctx.Err(), newNonRetryableError(err))
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(result); err != nil {
		return newNonRetryableError(err)
	}
	return s.write(ctx, key, encoded.Bytes())
}

func readValue[T any](ctx context.Context, s *Store, key string) (value T, err error) {
	data, err := s.bucket.ReadAll(ctx, key)
	if err != nil {
		return value, fmt.Errorf("reading the store, which the client and the workers must share: %w", err)
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&value); err != nil {
		return value, fmt.Errorf("%s in the store is corrupt; delete it and run again: %w", key, err)
	}
	return value, nil
}

// countResults returns how many of a job's tasks have finished.
func (s *Store) countResults(ctx context.Context, id string) (count int, err error) {
	for list := s.bucket.List(&blob.ListOptions{Prefix: id + resultDirectory}); ; {
		object, err := list.Next(ctx)
		if errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return 0, fmt.Errorf("listing the store: %w", err)
		}
		if strings.HasSuffix(object.Key, extension) { // a write in progress has another extension
			count++
		}
	}
}
