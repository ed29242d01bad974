package cluster

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/gcerrors"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/backtest"
)

// localOpener opens the directory that a URL's host names and, like the S3 and GCS drivers, ignores its path.
type localOpener struct{}

func (localOpener) OpenBucketURL(_ context.Context, address *url.URL) (*blob.Bucket, error) {
	return fileblob.OpenBucket(address.Host, &fileblob.Options{CreateDir: true, NoTempDir: true})
}

func init() { blob.DefaultURLMux().RegisterBucket("local", localOpener{}) }

// runOneTask runs a backtest of one task on c.
func runOneTask(t *testing.T, c *Cluster) error {
	_, err := backtest.Run(t.Context(), buildPanel(), backtest.Options{Last: 2, Fit: varfit.Options{Lags: 1}, Remote: c.Backtest})
	return err
}

func TestBucketPathPrefixesEveryKey(t *testing.T) {
	t.Chdir(t.TempDir())
	for location, directory := range map[string]string{"local://a": "a", "local://b/": "b", "local://c/team/jobs": "c/team/jobs", "local://d/team/?prefix=p/": "d/p/team"} {
		store := openStore(t, location)
		if err := runOneTask(t, &Cluster{Client: &simulator{store: store}, Store: store}); err != nil {
			t.Fatal(err)
		}
		if results, _ := filepath.Glob(directory + "/varfit-*/results/0.gob"); len(results) != 1 {
			t.Errorf("%s: %d results in %s, expected 1", location, len(results), directory)
		}
	}
}

func TestJobFilesInheritStorePermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("requires Unix permissions")
	}
	for _, mode := range []fs.FileMode{0o777, 0o700} { // no umask gives both
		c, _, directory := newSimulatedCluster(t)
		if err := errors.Join(os.Chmod(directory, mode), runOneTask(t, c)); err != nil {
			t.Fatal(err)
		}
		for pattern, expected := range map[string]fs.FileMode{"*": mode, "*/results": mode, "*/input.gob": mode & 0o666, "*/results/0.gob": mode & 0o666} {
			paths, _ := filepath.Glob(filepath.Join(directory, pattern))
			if info, err := os.Stat(paths[0]); err != nil || info.Mode().Perm() != expected {
				t.Errorf("%s has mode %v (error %v), expected %v", pattern, info.Mode(), err, expected)
			}
		}
	}
}

// forbiddenBucket denies access, and counts the attempts.
type forbiddenBucket struct {
	driver.Bucket
	attemptCount atomic.Int64
}

func (b *forbiddenBucket) Attributes(context.Context, string) (*driver.Attributes, error) {
	b.attemptCount.Add(1)
	return nil, fs.ErrPermission
}

func (*forbiddenBucket) ErrorCode(error) gcerrors.ErrorCode { return gcerrors.Unknown }
func (*forbiddenBucket) Close() error                       { return nil }

func TestDeniedWorkerFailsJobWithoutRetries(t *testing.T) {
	c, s, _ := newSimulatedCluster(t)
	var bucket forbiddenBucket
	s.store = &Store{bucket: blob.NewBucket(&bucket)}
	defer s.store.Close()
	if err := runOneTask(t, c); err == nil || !strings.Contains(err.Error(), "write access") || bucket.attemptCount.Load() != 1 {
		t.Errorf("error is %v after %d attempts, expected denied access after 1", err, bucket.attemptCount.Load())
	}
}

// DescribeTaskQueue lists no pollers.
func (*simulator) DescribeTaskQueue(context.Context, string, enums.TaskQueueType) (*workflowservice.DescribeTaskQueueResponse, error) {
	return &workflowservice.DescribeTaskQueueResponse{}, nil
}

func TestQueueWithoutWorkersIsReportedOnce(t *testing.T) {
	c, _, _ := newSimulatedCluster(t)
	reportCount := 0
	c.OnNoWorkers = func() { reportCount++ }
	if err := runOneTask(t, c); err != nil {
		t.Fatal(err)
	}
	if c.checkWorkers(t.Context(), false) || reportCount != 1 {
		t.Errorf("%d reports, expected 1", reportCount)
	}
}
