package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func makeTextWriter(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func checkFileContent(t *testing.T, path, expected string) {
	t.Helper()
	if content, err := os.ReadFile(path); err != nil || string(content) != expected {
		t.Errorf("%s contains %q (error %v), expected %q", path, content, err, expected)
	}
}

func skipOnWindows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("requires Unix links and descriptors")
	}
}

func TestReplaceKeepsOldFileOnFailureOrCancellation(t *testing.T) {
	for _, expected := range []error{io.ErrUnexpectedEOF, context.Canceled} {
		directory := t.TempDir()
		path := filepath.Join(directory, "result.csv")
		must(t, os.WriteFile(path, []byte("old"), 0o600))
		ctx, cancel := context.WithCancel(t.Context())
		err := Replace(ctx, path, func(w io.Writer) error {
			must(t, makeTextWriter("new")(w))
			if errors.Is(expected, context.Canceled) {
				cancel()
				return nil
			}
			return expected
		})
		cancel()
		if !errors.Is(err, expected) {
			t.Errorf("error is %v, expected %v", err, expected)
		}
		checkFileContent(t, path, "old")
		if entries, _ := os.ReadDir(directory); len(entries) != 1 {
			t.Errorf("directory contains %v, expected result.csv only", entries)
		}
	}
}

func TestReplaceFollowsLinksAndKeepsPermissions(t *testing.T) {
	skipOnWindows(t)
	t.Chdir(t.TempDir())
	name := strings.Repeat("n", 250) // leaves no room for a temporary name that is derived from it
	must(t, os.MkdirAll("data/nested", 0o700))
	must(t, os.Symlink("data/nested", "shortcut"))
	must(t, os.Symlink("../"+name, "data/nested/inner"))
	must(t, os.Symlink("shortcut/inner", "outer"))
	must(t, Replace(t.Context(), "outer", makeTextWriter("created")))
	checkFileContent(t, "data/"+name, "created")

	must(t, os.Chmod("data/"+name, 0o662))
	must(t, Replace(t.Context(), "outer", makeTextWriter("replaced")))
	checkFileContent(t, "data/"+name, "replaced")
	if info, _ := os.Stat("outer"); info.Mode().Perm() != 0o662 {
		t.Errorf("mode is %v, expected 0662", info.Mode())
	}

	must(t, os.Symlink("loop", "loop"))
	if err := Replace(t.Context(), "loop", makeTextWriter("")); err == nil {
		t.Error("a cyclic link was replaced")
	}
	must(t, Replace(t.Context(), os.DevNull, makeTextWriter("discarded")))
}

func TestReplaceWritesAtDescriptorOffset(t *testing.T) {
	skipOnWindows(t)
	for _, mode := range []int{os.O_APPEND, os.O_TRUNC} {
		path := filepath.Join(t.TempDir(), "log")
		log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
		must(t, err)
		must(t, makeTextWriter("first ")(log))
		must(t, Replace(t.Context(), fmt.Sprint("/dev/fd/", log.Fd()), makeTextWriter("second ")))
		must(t, makeTextWriter("third")(log))
		must(t, log.Close())
		checkFileContent(t, path, "first second third")
	}
}

type canceledWriter struct{ byteCount int }

func (w *canceledWriter) Write(data []byte) (int, error) {
	w.byteCount += len(data)
	return 0, context.Canceled
}

func TestWorkbookStopsBeforeEncodingWhenDestinationFails(t *testing.T) {
	var destination canceledWriter
	err := Table{[]Column{Ints("a", make([]int, 10))}}.Write(&destination, XLSX)
	if !errors.Is(err, context.Canceled) || destination.byteCount > 0 {
		t.Errorf("error is %v after %d bytes, expected cancellation after 0", err, destination.byteCount)
	}
}
