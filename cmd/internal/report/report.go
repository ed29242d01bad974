// Package report renders a model as one HTML page that needs no other file and no network.
//
// Each section of the page is a method of builder, in a file of its own. It has a finding of a sentence
// or two, which the top of the page repeats, and then figures and tables.
package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/panel"
)

// Input is what a report is about.
type Input struct {
	Title string
	Model *varfit.Model
	// Data has the model's series. Without it there is no history, backtest, test or residual check.
	Data *panel.Panel
	// Fit is the options that fitted Model to Data, which the backtest repeats. It is nil for a saved model.
	Fit       *varfit.Options
	ReadNotes []string // what was skipped or put in order when Data was read

	Steps    int          // to forecast; at least 1
	Future   *panel.Panel // as in varfit.ForecastOptions
	Seed     uint64
	Progress func(stage string, done, total int) // of the backtest; may be nil
}

// builder holds the state that the sections share.
type builder struct {
	Input
	names  []string
	sample *varfit.Sample  // nil without data
	series []seriesSummary // in the order of names; each section adds what it finds

	// These return the results of the two long computations, which run beside the sections.
	waitForBacktest  func() (*backtest.Result, error)
	waitForInference func() (*inference, error)
}

// errNeedsData is why a saved model alone cannot have some section.
var errNeedsData = errors.New("it needs the data, which a saved model does not hold; add --data FILE")

// Write writes the page to w. A section that cannot be computed, such as a backtest of very few rows,
// says why on the page and in the returned notes. Write fails if the data does not match the model,
// or on cancellation.
func Write(ctx context.Context, w io.Writer, in Input) (notes []string, err error) {
	s, err := newBuilder(in)
	if err != nil {
		return nil, err
	}
	parts := []struct {
		id, title string
		write     func(context.Context, *section) error
	}{
		{"forecasts", "Forecasts", s.writeForecasts},
		{"backtest", "Backtest", s.writeBacktest},
		{"network", "Network", s.writeNetwork},
		{"coefficients", "Coefficients", s.writeCoefficients},
		{"spillovers", "Spillovers", s.writeSpillovers},
		{"residuals", "Residuals", s.writeResiduals},
		{"model", "Model", s.writeModel},
		{"tuning", "Tuning", s.writeTuning},
		{"series", "Series", s.writeSeriesTable},
	}
	var background sync.WaitGroup
	defer background.Wait()
	s.waitForBacktest = sync.OnceValues(func() (*backtest.Result, error) { return s.runBacktest(ctx) })
	s.waitForInference = sync.OnceValues(func() (*inference, error) { return s.runInference(ctx) })
	background.Go(func() { _, _ = s.waitForBacktest() }) // the sections get the results
	background.Go(func() { _, _ = s.waitForInference() })
	p := page{Title: in.Title, Subtitle: s.describeData() + " " + s.describeModel(), Series: s.series}
	for _, part := range parts {
		current := section{ID: part.id, Title: part.title}
		err := part.write(ctx, &current)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			current.Finding, current.Missing = fmt.Sprintf("Left out: %v.", err), true
			notes = append(notes, fmt.Sprintf("the report leaves out the %s: %v", part.id, err))
		}
		p.Sections = append(p.Sections, current)
	}
	return notes, p.write(w)
}

func newBuilder(in Input) (s *builder, err error) {
	s = &builder{Input: in, names: in.Model.Names()}
	for _, series := range in.Model.Series {
		s.series = append(s.series, seriesSummary{Name: series.Name, versusAR: nan, mase: nan, net: nan, diagnostics: diagnostics{nan, nan, nan, nil}})
	}
	if in.Data != nil {
		s.sample, err = in.Model.Sample(in.Data)
	}
	return s, err
}

// countCrossTerms returns the number of sparse coefficients of one series on another.
func (s *builder) countCrossTerms() (count int) {
	for to, column := range s.Model.Sparse {
		for _, i := range column.Index {
			if int(i)%len(s.names) != to {
				count++
			}
		}
	}
	return count
}

// hasCrossEffects reports whether Γ has an effect of one series on another.
func (s *builder) hasCrossEffects() bool {
	return s.countCrossTerms() > 0 || s.Model.Rank() > 0 && len(s.names) > 1
}
