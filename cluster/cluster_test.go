package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/internal/seeded"
	"github.com/varfit/varfit/internal/version"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// simulator is a client whose workflows run in Temporal's in-memory test environment.
type simulator struct {
	client.Client
	store    *Store       // the worker's
	finished atomic.Int64 // tasks
}

type workflowResult struct {
	client.WorkflowRun
	err error
}

func (o workflowResult) Get(context.Context, any) error { return o.err }

func (s *simulator) ExecuteWorkflow(_ context.Context, _ client.StartWorkflowOptions, name any, args ...any) (client.WorkflowRun, error) {
	env := s.newEnvironment()
	env.ExecuteWorkflow(name, args...)
	return workflowResult{err: env.GetWorkflowError()}, nil
}

func (s *simulator) newEnvironment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute)
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute}) // the machine may be busy
	(&runner{store: s.store, log: func(line string) {
		if strings.Contains(line, "finished") {
			s.finished.Add(1)
		}
	}}).register(env)
	return env
}

func openStore(t *testing.T, directory string) *Store {
	store, err := OpenStore(t.Context(), directory)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store
}

func newSimulatedCluster(t *testing.T) (c *Cluster, s *simulator, directory string) {
	directory = filepath.Join(t.TempDir(), "store")
	s = &simulator{store: openStore(t, directory)}
	return &Cluster{Client: s, Store: s.store, Block: 3}, s, directory
}

// buildPanel returns eight linked series with volatility clustering and one missing value.
func buildPanel() *panel.Panel {
	rng, values := rand.New(rand.NewPCG(1, 2)), mat.NewDense(200, 8, nil)
	for t := 1; t < 200; t++ {
		for j := range 8 {
			values.Set(t, j, 0.6*values.At(t-1, (j+1)%8)+rng.NormFloat64()*float64(1+4*(t/20%2)))
		}
	}
	values.Set(190, 2, math.NaN())
	return &panel.Panel{Names: panel.DefaultNames(8), Values: values}
}

func TestBacktestEqualsLocalAndReusesResults(t *testing.T) {
	c, s, directory := newSimulatedCluster(t)
	o := backtest.Options{Last: 20, Steps: 2, Refit: 5, Fit: varfit.Options{Lags: 1, Regression: regress.Options{Relax: new(0.0)}}}
	expected, err := backtest.Run(t.Context(), buildPanel(), o)
	if err != nil {
		t.Fatal(err)
	}
	o.Remote = c.Backtest
	check := func(finished int64) {
		t.Helper()
		actual, err := backtest.Run(t.Context(), buildPanel(), o)
		if err != nil {
			t.Fatal(err)
		}
		if fmt.Sprint(actual.BySeries) != fmt.Sprint(expected.BySeries) || !slices.Equal(actual.Notes, expected.Notes) || s.finished.Load() != finished {
			t.Fatalf("after %d tasks, not %d, got %v, expected %v", s.finished.Load(), finished, actual.BySeries, expected.BySeries)
		}
	}
	check(4)
	check(4)
	results, _ := filepath.Glob(filepath.Join(directory, "*", "results", "2.gob"))
	if err := os.WriteFile(results[0], []byte("corrupt"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := backtest.Run(t.Context(), buildPanel(), o); err == nil || !strings.Contains(err.Error(), "2.gob in the store is corrupt") {
		t.Errorf("got %v", err)
	}
	if err := os.Rename(results[0], results[0]+".0.tmp"); err != nil { // as after a worker's crash during the write
		t.Fatal(err)
	}
	check(5)
}

func TestBlocksEqualLocalFit(t *testing.T) {
	for _, o := range []varfit.Options{
		{Regression: regress.Options{Structure: regress.Sparse}},
		{Lags: 3, Trend: true, Regression: regress.Options{Structure: regress.ElasticNet, Lambda: []float64{0.1}}},
		{Lags: 2, Regression: regress.Options{Groups: regress.ByPair, Lambda: []float64{0.1}, Tolerance: 1e-12}},
	} {
		c, s, _ := newSimulatedCluster(t)
		expected, err := varfit.Fit(t.Context(), buildPanel(), o)
		if err != nil {
			t.Fatal(err)
		}
		o.Regression.Remote = c.Blocks
		actual, err := varfit.Fit(t.Context(), buildPanel(), o)
		if err != nil {
			t.Fatal(err)
		}
		if s.finished.Load() != 3 || !mat.EqualApprox(actual.Total(), expected.Total(), 1e-6) {
			t.Errorf("%+v: %d tasks gave another fit", o, s.finished.Load())
		}
	}
}

func TestDesignRoundTrip(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		size := func(name string, low int) int { return rapid.IntRange(low, 4).Draw(t, name) }
		d := regress.Design{Rows: 3 * size("rows", 1), Responses: size("responses", 1), Fixed: size("fixed", 0), Sources: size("sources", 1), Lags: size("lags", 1)}
		times := rapid.SliceOfN(rapid.IntRange(0, 3), d.Rows, d.Rows).Draw(t, "times") // some follow each other
		d.Weight = func(i int) float64 { return float64(i) }
		d.Row = func(i int, x, y []float64) {
			for k := range x {
				x[k] = float64(d.Sources*times[i] - k)
			}
			for k := range y {
				y[k] = float64(100*i + k)
			}
		}
		row := func(d regress.Design, i int) []float64 {
			values := make([]float64, d.Predictors()+d.Responses)
			d.Row(i, values[:d.Predictors()], values[d.Predictors():])
			return append(values, d.Weight(i))
		}
		copied := newBlocksInput(d, regress.Settings{}, 1).buildDesign()
		for i := range d.Rows {
			if !slices.Equal(row(copied, i), row(d, i)) {
				t.Fatalf("row %d is %v, not %v", i, row(copied, i), row(d, i))
			}
		}
	})
}

// Gob silently omits function fields, so a new one in a design would not reach the workers.
func TestBlocksInputCoversDesignFunctions(t *testing.T) {
	for field := range reflect.TypeFor[regress.Design]().Fields() {
		if field.Type.Kind() == reflect.Func && !slices.Contains([]string{"Row", "Weight", "Name", "WithLags"}, field.Name) {
			t.Errorf("blocksInput does not carry Design.%s", field.Name)
		}
	}
}

func TestTaskErrorsReachClientUnwrapped(t *testing.T) {
	c, s, _ := newSimulatedCluster(t)
	o := backtest.Options{Last: 198}
	_, expected := backtest.Run(t.Context(), buildPanel(), o)
	o.Remote = c.Backtest
	if _, err := backtest.Run(t.Context(), buildPanel(), o); err == nil || err.Error() != expected.Error() {
		t.Errorf("got %v, expected %v", err, expected)
	}
	if err := unwrapFailure(t.Context(), "", newNonRetryableError(&regress.OptionError{})); !errors.As(err, new(*regress.OptionError)) {
		t.Errorf("got %v, expected an error in the options", err)
	}
	if err := c.executeWorkflow(t.Context(), job{Tasks: 1, Version: "v0.0.0-other"}); err == nil || !strings.Contains(err.Error(), "run one version") {
		t.Errorf("got %v", err)
	}
	s.store = openStore(t, t.TempDir())
	if _, err := backtest.Run(t.Context(), buildPanel(), o); err == nil || !strings.Contains(err.Error(), "must share") {
		t.Errorf("got %v", err)
	}
}

func TestLargeJobContinuesAsNew(t *testing.T) {
	_, s, _ := newSimulatedCluster(t)
	var started atomic.Int64
	env := s.newEnvironment()
	env.RegisterActivityWithOptions(func(job, int) error { started.Add(1); return nil }, activity.RegisterOptions{Name: activityName, DisableAlreadyRegisteredCheck: true})
	env.ExecuteWorkflow(workflowName, job{Tasks: 2500, Version: version.String()})
	var rest job
	next, ok := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
	if !ok || converter.GetDefaultDataConverter().FromPayloads(next.Input, &rest) != nil || rest.Next != tasksPerRun || started.Load() != tasksPerRun {
		t.Errorf("after %d tasks the run ended with %v, leaving %+v", started.Load(), env.GetWorkflowError(), rest)
	}
}
