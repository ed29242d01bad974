package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/varfit/varfit/example"
)

func TestControlCharactersReachOnlyMachineFormats(t *testing.T) {
	const name = "gdp\x1b[2J\a\u009b"
	data := strings.Replace(example.Macro, "realgdp", name, 1)
	for _, args := range [][]string{{"inspect"}, {"fit", "--lags=1"}, {"forecast", "--lags=1", "--steps=1"}, {"fit", "--columns", name + "x"}, {"fit", "--" + name}} {
		_, stdout, stderr := runInProcess(t.Context(), data, append(args, "-")...)
		if text := stdout + stderr; text == "" || strings.ContainsAny(text, "\x1b\a\u009b") {
			t.Errorf("%q printed %q", args, text)
		}
	}
	if _, stdout, _ := runInProcess(t.Context(), data, "inspect", "-", "--format=csv"); !strings.Contains(stdout, name) {
		t.Errorf("the CSV lacks the exact name %q", name)
	}
}

func skipWithoutSignals(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("requires Unix signals")
	}
}

func checkInterrupted(t *testing.T, process *exec.Cmd, signal os.Signal) {
	t.Helper()
	if err := process.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	if err := process.Wait(); process.ProcessState.ExitCode() != exitInterrupted {
		t.Errorf("%v after %v: %v, expected exit status %d", process.Args, signal, err, exitInterrupted)
	}
}

func TestInterruptWhileWritingKeepsOldFile(t *testing.T) {
	skipWithoutSignals(t)
	for name, signal := range map[string]os.Signal{"result.csv": os.Interrupt, "result.xlsx": syscall.SIGTERM} {
		directory := t.TempDir()
		path := filepath.Join(directory, name)
		if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
		process := exec.CommandContext(t.Context(), "varfit", "simulate", "--rows", "200000", "--threads", "1", "-o", path)
		process.Env = append(os.Environ(), "TMPDIR="+directory)
		if err := process.Start(); err != nil {
			t.Fatal(err)
		}
		countFiles := func() int {
			entries, _ := os.ReadDir(directory)
			return len(entries)
		}
		for deadline := time.Now().Add(time.Minute); countFiles() == 1 && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		checkInterrupted(t, process, signal)
		if content, _ := os.ReadFile(path); string(content) != "old" || countFiles() != 1 {
			t.Errorf("%s has %d bytes and its directory %d files, expected 3 and 1", name, len(content), countFiles())
		}
	}
}

func TestInterruptEndsWriteToFullPipe(t *testing.T) {
	skipWithoutSignals(t)
	t.Parallel()
	process := exec.CommandContext(t.Context(), "varfit", "simulate", "--rows", "20000", "--format", "csv")
	pipe, err := process.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := io.CopyN(io.Discard, pipe, 1<<14); err != nil {
		t.Fatal(err)
	}
	checkInterrupted(t, process, os.Interrupt)
}
