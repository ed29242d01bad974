package cli

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/file"
)

// readExternalForecasts reads the file of --benchmark, and labels its dates as data does.
func (a *app) readExternalForecasts(ctx context.Context, f *backtestFlags, data *panel.Panel) ([]backtest.ExternalForecast, error) {
	records, err := a.readRecords(ctx, f.benchmark)
	if err != nil {
		return nil, err
	}
	options, err := f.fit.input.readOptions()
	if err != nil {
		return nil, err
	}
	forecasts, err := parseExternalForecasts(ctx, records, data, options.Dates)
	return forecasts, about([]string{f.benchmark}, err)
}

func parseExternalForecasts(ctx context.Context, records [][]string, data *panel.Panel, order file.DateOrder) ([]backtest.ExternalForecast, error) {
	header, records := records[0], records[1:]
	var columns [4][]string
	for k, name := range []string{"date", "series", "step", "forecast"} {
		index := slices.IndexFunc(header, func(title string) bool { return strings.EqualFold(title, name) })
		if index < 0 {
			return nil, fmt.Errorf("there is no column %q; --benchmark needs date, series, step and forecast", name)
		}
		columns[k] = list.Map(records, func(record []string) string { return record[index] })
	}
	if len(records) == 0 {
		return nil, errors.New("there is a header and no forecast")
	}
	labels, err := convertToLabels(ctx, columns[0], data, order)
	if err != nil {
		return nil, fmt.Errorf("column date: %w", err)
	}
	values, err := parseCells(ctx, columns[3], file.Options{Index: "position", Columns: []string{"cell"}})
	if err != nil {
		return nil, fmt.Errorf("column forecast: %w", err)
	}
	forecasts := make([]backtest.ExternalForecast, len(records))
	for row := range forecasts {
		step, err := strconv.ParseFloat(columns[2][row], 64)
		if err != nil || step != math.Trunc(step) || math.Abs(step) > math.MaxInt32 {
			return nil, fmt.Errorf("the step in row %d is %q; it must be an integer", row+1, columns[2][row])
		}
		forecasts[row] = backtest.ExternalForecast{Date: labels[row], Series: columns[1][row], Step: int(step), Value: math.NaN()}
	}
	for row, position := range values.Labels() {
		index, _ := strconv.Atoi(position) // parseCells wrote it
		forecasts[index].Value = values.Values.At(row, 0)
	}
	return forecasts, nil
}

// convertToLabels returns dates in any format that the reader knows, in the format of data's labels.
func convertToLabels(ctx context.Context, dates []string, data *panel.Panel, order file.DateOrder) ([]string, error) {
	if data.Index.Times == nil {
		return dates, nil
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(dates)))
	parsed, err := parseCells(ctx, distinct, file.Options{Index: "cell", Dates: order})
	if err != nil {
		return nil, err
	}
	if parsed.Index.Times == nil {
		return nil, fmt.Errorf("%q is not a date", distinct[0])
	}
	labels := map[string]string{}
	for row, timestamp := range parsed.Index.Times {
		if position := parsed.Values.At(row, 0); !math.IsNaN(position) {
			labels[distinct[int(position)]] = data.Index.Calendar.DateFormat.Format(timestamp.In(data.Index.Times[0].Location()))
		}
	}
	return list.Map(dates, func(date string) string { return labels[date] }), nil
}

// parseCells reads text cells with the data reader, and so in any of its number and date formats, as
// a table whose columns are "cell" and "position", the cell's index.
func parseCells(ctx context.Context, cells []string, o file.Options) (*panel.Panel, error) {
	records := [][]string{{"cell", "position"}}
	for position, cell := range cells {
		records = append(records, []string{cell, strconv.Itoa(position)})
	}
	var text bytes.Buffer
	writer := csv.NewWriter(&text)
	writer.Comma = '\t'
	if err := writer.WriteAll(records); err != nil {
		return nil, err
	}
	o.Stdin, o.Header = &text, file.HasHeader
	p, _, err := file.Read(ctx, []string{"-"}, o)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), file.Name("-")+": "))
	}
	return p, nil
}
