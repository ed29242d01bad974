package report

import (
	"context"
	"slices"
	"strings"

	"github.com/varfit/varfit/cmd/internal/summary"
)

// describeData describes the size and the range of the data.
func (s *builder) describeData() string {
	clock := s.Model.Origin.Clock
	if s.sample == nil {
		return formatText("%d series, %s, %s up to %s.", len(s.names), clock.Frequency(), formatCount(s.Model.Rows, "row"), clock.Label(0))
	}
	p := s.sample.Panel
	rows, _ := p.Dims()
	switch {
	case p.Runs != nil:
		return formatText("%d series, %s, %d rows in %d runs.", len(s.names), clock.Frequency(), rows, len(p.Runs)+1)
	case !s.isDated():
		return formatText("%d series, %s, %s.", len(s.names), clock.Frequency(), formatCount(rows, "row"))
	}
	return formatText("%d series, %s, from %s to %s.", len(s.names), clock.Frequency(), p.Label(0), p.Label(rows-1))
}

func (s *builder) isDated() bool { return s.Model.Origin.Clock.Time != "" }

// writeModel lists what was read and chosen.
func (s *builder) writeModel(_ context.Context, out *section) error {
	m := s.Model
	if m.SpectralRadius >= 1 {
		out.Finding = "The forecasting model is not stable: its spectral radius is at least 1, so its forecasts drift or diverge."
	}
	out.addParagraph("What was read and chosen. %s", s.describeModel())
	summaryTable := table{TextColumnCount: 2}
	for _, line := range summary.DescribeModel(m) {
		if !strings.HasPrefix(line.Item, " ") { // the decisions have their own section
			summaryTable.Rows = append(summaryTable.Rows, []string{strings.TrimSuffix(formatSentence(line.Item), "."), line.Value})
		}
	}
	out.addTable(summaryTable)
	out.addNotes(slices.Concat(s.ReadNotes, m.Notes))
	return nil
}

// describeModel describes the forecasting model in a sentence.
func (s *builder) describeModel() string {
	m, subject := s.Model, "Each series"
	if len(s.names) == 1 {
		subject = "The series"
	}
	switch {
	case m.HasSmoothing() && s.hasCrossEffects():
		return subject + " is forecast from exponential-smoothing states of its own past, and from other series' recent changes."
	case m.HasSmoothing() && len(s.names) == 1:
		return subject + " is forecast from exponential-smoothing states of its own past."
	case m.HasSmoothing():
		return subject + " is forecast from exponential-smoothing states of its own past and of the panel's mean. Granger causality is tested separately, and need not improve forecasts."
	case m.Nonzeros() == 0 && m.Rank() == 0:
		if len(m.Fixed) > 0 {
			return subject + " is forecast without lags, from its average and the fixed terms alone."
		}
		return subject + " is forecast by its average alone (its average change, where it is differenced): the model uses no lags."
	case len(s.names) == 1:
		return formatText("The series is forecast from its own past, with %s.", formatCount(m.Lags(), "lag"))
	case !s.hasCrossEffects():
		return formatText("Each series is forecast from its own past alone, with %s. Granger causality is tested separately, and need not improve forecasts.", formatCount(m.Lags(), "lag"))
	}
	var parts []string
	if cross := s.countCrossTerms(); cross > 0 {
		parts = append(parts, formatText("%d of the %d possible coefficients", cross, m.Lags()*len(s.names)*(len(s.names)-1)))
	}
	if m.Rank() > 0 {
		parts = append(parts, formatCount(m.Rank(), "common factor"))
	}
	return formatText("The forecasting model has %s, and its cross effects are %s.", formatCount(m.Lags(), "lag"), joinItems(parts, 2))
}
