package file

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// tsfSteps has the time between values for each @frequency of the Monash forecasting archive's format.
var tsfSteps = map[string]struct {
	months   int
	duration time.Duration
}{
	"yearly": {months: 12}, "quarterly": {months: 3}, "monthly": {months: 1},
	"weekly": {duration: 7 * 24 * time.Hour}, "daily": {duration: 24 * time.Hour},
	"hourly": {duration: time.Hour}, "half_hourly": {duration: 30 * time.Minute},
	"10_minutes": {duration: 10 * time.Minute}, "minutely": {duration: time.Minute}, "4_seconds": {duration: 4 * time.Second},
}

func isTSF(src source) bool {
	const maxHeaderLength = 1 << 14
	start := readPrefix(src, maxHeaderLength)
	return strings.Contains(start, "\n@attribute series_name ") && strings.Contains(start, "\n@data")
}

// tsfSeries is one line of a .tsf file's data.
type tsfSeries struct {
	name   string
	start  time.Time // zero if the series is undated
	values []byte    // separated by commas
}

// readTSF reads a .tsf file as a long table of identifier, time and value.
func readTSF(ctx context.Context, src source, o *Options) (*grid, error) {
	content, err := readAll(ctx, src, getMaxInMemorySize())
	if err != nil {
		return nil, err
	}
	series, frequency, err := parseTSF(content)
	if err != nil {
		return nil, err
	}
	rowCount := 0
	for _, s := range series {
		rowCount += 1 + bytes.Count(s.values, []byte(","))
	}
	g, err := newNamedGrid(rowCount, []string{"series_name", "time", "value"}, nil)
	if err != nil {
		return nil, err
	}
	g.dialect.mark, g.identifierColumns, g.indexColumns = '.', []int{0}, []int{1}
	step, isDated := tsfSteps[frequency]
	row, dateCells := 1, map[time.Time]float64{}
	for _, s := range series {
		name := g.newCell(strings.ToValidUTF8(s.name, "\ufffd"))
		for k, field := range bytes.Split(s.values, []byte(",")) {
			index := float64(k + 1)
			if isDated && !s.start.IsZero() {
				t := addMonths(s.start, k*step.months).Add(time.Duration(k) * step.duration)
				if _, ok := dateCells[t]; !ok {
					dateCells[t] = g.newCell(t.Format(time.DateTime))
				}
				index = dateCells[t]
			}
			value, length := scanNumber(field, '.')
			if length == 0 || length < len(field) {
				value = g.storeText(0, bytes.ToValidUTF8(bytes.TrimSpace(field), nil), o.NA)
			}
			copy(g.getRow(row), []float64{name, index, value})
			row++
		}
	}
	return g, ctx.Err()
}

// addMonths adds months to t, and keeps a day past the 28th within the resulting month.
func addMonths(t time.Time, months int) time.Time {
	result := t.AddDate(0, months, 0)
	if result.Day() != t.Day() {
		return result.AddDate(0, 0, -result.Day())
	}
	return result
}

func parseTSF(content []byte) (series []tsfSeries, frequency string, err error) {
	var attributes []string
	for number, line := range bytes.Split(content, []byte("\n")) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		if line[0] == '@' {
			switch words := strings.Fields(string(line)); {
			case len(words) > 1 && words[0] == "@attribute":
				attributes = append(attributes, words[1])
			case len(words) > 1 && words[0] == "@frequency":
				frequency = words[1]
			}
			continue
		}
		fields := bytes.Split(line, []byte(":"))
		if len(fields) != len(attributes)+1 || len(attributes) == 0 {
			return nil, "", fmt.Errorf("line %d has %s, where the .tsf header declares %d", number+1, formatCount(len(fields)-1, "attribute"), len(attributes))
		}
		s := tsfSeries{name: string(fields[max(0, slices.Index(attributes, "series_name"))]), values: fields[len(attributes)]}
		if k := slices.Index(attributes, "start_timestamp"); k >= 0 {
			if s.start, err = time.Parse("2006-01-02 15-04-05", string(fields[k])); err != nil {
				return nil, "", fmt.Errorf("line %d: %q is not a .tsf timestamp", number+1, shortenText(string(fields[k])))
			}
		}
		series = append(series, s)
	}
	return series, frequency, nil
}
