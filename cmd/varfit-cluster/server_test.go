package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestWithServer runs jobs through a real server. VARFIT_TEMPORAL names the temporal program; .ci/cluster sets it.
func TestWithServer(t *testing.T) {
	temporal := os.Getenv("VARFIT_TEMPORAL")
	if temporal == "" {
		t.Skip("VARFIT_TEMPORAL is not set")
	}
	t.Chdir(t.TempDir())
	writeSeries(t, "series.csv")
	cluster := []string{"--address", startServer(t, temporal), "--store", "store"}
	remote := func(args ...string) *process {
		return startProcess(t, "varfit-cluster", slices.Concat(args, cluster)...)
	}
	backtest := func(name string) []string {
		return strings.Fields(fmt.Sprintf("backtest series.csv --last 48 --steps 3 --refit 2 -o %s.csv --forecasts %[1]s-forecasts.csv", name))
	}

	// One worker dies in the middle of its second task, and the client with it.
	killed, survivor := remote("worker", "--threads", "1"), remote("worker", "--threads", "1")
	killed.waitForOutput("serving")
	survivor.waitForOutput("serving")
	client := remote(append(backtest("remote"), "--patience", "3s")...)
	killed.waitForOutput(`(?s)finished.*started\n$`)
	killed.kill()
	client.kill()
	if results, _ := filepath.Glob("store/*/results/*.gob"); len(results) == 0 || len(results) >= 24 {
		t.Fatalf("%d of 24 tasks had finished at the crash, which was meant to come in the middle", len(results))
	}
	remote(backtest("remote")...).waitForSuccess()
	startProcess(t, "varfit", backtest("local")...).waitForSuccess()
	checkEqualFiles(t, "remote.csv", "local.csv")
	checkEqualFiles(t, "remote-forecasts.csv", "local-forecasts.csv")
	finished := regexp.MustCompile(`task \d+ of 24 finished`).FindAllString(killed.readOutput()+survivor.readOutput(), -1)
	if distinct := slices.Compact(slices.Sorted(slices.Values(finished))); len(distinct) != len(finished) {
		t.Errorf("finished work was repeated: %q", finished)
	}

	// A job that waits on a mistyped queue does not block the corrected command, which follows.
	remote("fit", "series.csv", "--structure", "sparse", "--block", "16", "--queue", "varift").waitForOutput(`no worker polls the queue "varift"`)
	remote("fit", "series.csv", "--structure", "sparse", "--block", "16", "-o", "remote.json").waitForSuccess()
	survivor.waitForOutput("task 4 of 4 finished")
	startProcess(t, "varfit", "fit", "series.csv", "--structure", "sparse", "-o", "local.json").waitForSuccess()
	checkEqualFiles(t, "remote.json", "local.json")

	// A saved model travels with its backtest.
	startProcess(t, "varfit", "fit", "series.csv", "--to", "380", "-o", "early.json").waitForSuccess()
	remote("backtest", "early.json", "--data", "series.csv", "--refit", "10", "-o", "remote.csv").waitForSuccess()
	startProcess(t, "varfit", "backtest", "early.json", "--data", "series.csv", "--refit", "10", "-o", "local.csv").waitForSuccess()
	checkEqualFiles(t, "remote.csv", "local.csv")

	remote("fit", "series.csv", "--structure", "lowrank", "--lags", "1").waitForOutput("the fit ran in this process")
	remote("backtest", "series.csv", "--last", "398").waitForOutput("varfit: series.csv: fitting the rows up to 2: too few rows")
}

// writeSeries writes 400 rows of 60 series, each of which follows the next.
func writeSeries(t *testing.T, path string) {
	var text bytes.Buffer
	rng, row := rand.New(rand.NewPCG(1, 2)), make([]float64, 60)
	for range 400 {
		before, cells := slices.Clone(row), make([]string, len(row))
		for j := range row {
			row[j] = 0.5*before[(j+1)%len(row)] + rng.NormFloat64()
			cells[j] = fmt.Sprint(row[j])
		}
		fmt.Fprintln(&text, strings.Join(cells, ","))
	}
	if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

// startServer starts a server on a free port of the loopback interface, and returns its address.
func startServer(t *testing.T, temporal string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()
	host, port, _ := net.SplitHostPort(address)
	startProcess(t, temporal, "server", "start-dev", "--ip", host, "--port", port, "--headless").waitForOutput("Server: ")
	return address
}

func checkEqualFiles(t *testing.T, a, b string) {
	t.Helper()
	first, _ := os.ReadFile(a)
	if second, err := os.ReadFile(b); err != nil || !bytes.Equal(first, second) {
		t.Errorf("%s and %s differ (%v)", a, b, err)
	}
}

// process is a program that ends with the test, and writes all its output to a file.
type process struct {
	t   *testing.T
	cmd *exec.Cmd
	log string
}

// waitTimeout bounds every wait, so that a job that hangs fails the test.
const waitTimeout = 2 * time.Minute

func startProcess(t *testing.T, program string, args ...string) *process {
	log, err := os.CreateTemp(".", "*.log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	p := &process{t, exec.Command(program, args...), log.Name()}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	// The developer's own Temporal settings stay out of it.
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TEMPORAL_") })
	p.cmd.Env = append(p.cmd.Env, "TEMPORAL_CONFIG_FILE=none.toml", "TEMPORAL_VERSION_CHECK_DISABLED=true")
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.kill)
	return p
}

func (p *process) readOutput() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// waitForOutput waits until the output matches a pattern.
func (p *process) waitForOutput(pattern string) {
	p.t.Helper()
	matches := regexp.MustCompile(pattern).MatchString
	for start := time.Now(); !matches(p.readOutput()); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > waitTimeout {
			p.t.Fatalf("%v never printed %q:\n%s", p.cmd.Args, pattern, p.readOutput())
		}
	}
}

// waitForSuccess waits for the program to succeed.
func (p *process) waitForSuccess() {
	p.t.Helper()
	defer time.AfterFunc(waitTimeout, func() { _ = p.cmd.Process.Kill() }).Stop()
	if err := p.cmd.Wait(); err != nil {
		p.t.Fatalf("%v: %v\n%s", p.cmd.Args, err, p.readOutput())
	}
}

// kill ends the program, if it is running, with SIGKILL.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}
