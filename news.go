package varfit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// NewsOptions names the forecast whose revision [Model.ComputeNews] decomposes.
type NewsOptions struct {
	Series string
	Date   time.Time // of the forecast, in a dated model; for a lower-frequency series, any date in its period
	Number float64   // its index entry, in an undated model
	Units  Units
	Future *panel.Panel // as in ForecastOptions
}

// News decomposes the revision of one point forecast between two vintages of the data.
type News struct {
	Label             string  // of the forecast's row
	Previous, Current float64 // the forecast from each vintage
	Releases          []Release
	Notes             []string
}

// Release is one value that differs between two vintages.
type Release struct {
	Label, Series string
	Actual        float64 // NaN if the value was withdrawn
	Expected      float64 // its previous value or else its previous forecast; NaN if there was neither
	Impact        float64 // on the forecast
}

// release is a Release with its position in the current vintage.
type release struct {
	Release
	row, column int
	isRevision  bool
}

// ComputeNews attributes the revision of a forecast to each new or revised value, as in Bańbura and
// Modugno (2014): an impact is the value's weight in the current forecast times its surprise. The
// impacts sum to the revision; any remainder due to nonlinearity is divided in proportion to them.
// It fails as [Model.MovedTo] and [Model.Forecast] do, and if the forecast's row is not recent or future.
func (m *Model) ComputeNews(ctx context.Context, previous, current *panel.Panel, o NewsOptions) (*News, error) {
	f, err := m.Forecaster(1, ForecastOptions{Series: []string{o.Series}, Units: o.Units, Future: o.Future})
	if err != nil {
		return nil, err
	}
	if o.Date.IsZero() != (m.Origin.Clock.Time == "") {
		return nil, &OptionError{Field: "Date", Constraint: "must be a date if the model is dated, and otherwise an entry of its index"}
	}
	n := &newsJob{Forecaster: f, options: o}
	result := &News{}
	if result.Previous, _, err = n.forecastTarget(ctx, previous); err != nil {
		return nil, fmt.Errorf("the previous data: %w", err)
	}
	if result.Current, result.Label, err = n.forecastTarget(ctx, current); err != nil {
		return nil, err
	}
	if err := n.listReleases(ctx, previous, current); err != nil {
		return nil, err
	}
	result.Notes = n.groupOldRevisions()
	if err := n.computeImpacts(ctx, result.Current); err != nil {
		return nil, err
	}
	result.Releases = list.Map(n.groups, func(group []release) Release { return group[len(group)-1].Release })
	distributeRemainder(result.Releases, result.Current-result.Previous)
	return result, nil
}

// newsJob is a news decomposition in progress.
type newsJob struct {
	*Forecaster
	options NewsOptions
	data    *panel.Panel // a copy of the current vintage, one row a period
	groups  [][]release  // each is reported as its last release
}

// forecastTarget returns the point forecast that the options name, given data, and the label of its row.
func (n *newsJob) forecastTarget(ctx context.Context, data *panel.Panel) (float64, string, error) {
	origin, err := n.model.moveOrigin(n.filter, data)
	if err != nil {
		return 0, "", err
	}
	key := rowKey{time: n.options.Date}
	if key.time.IsZero() {
		key = origin.newNumberKey(n.options.Number)
	}
	stepCount, err := origin.countStepsTo(key)
	if err != nil {
		return 0, "", err
	}
	j, err := n.computeJoint(ctx, &origin, stepCount, true)
	if err != nil {
		return 0, "", err
	}
	cell, ok := j.findCell(n.columns[0], key, j.findRow(key))
	if !ok || !j.isActive(cell.column) {
		return 0, "", fmt.Errorf("there is no forecast of %s at %s; the data is %s and ends at %s", n.options.Series, origin.formatKey(key), origin.Clock.Frequency(), origin.Clock.Label(0))
	}
	q, err := j.newQuantity(cell, n.options.Units)
	if err != nil {
		return 0, "", err
	}
	return q.evaluate(j.computePointPath()), j.rows[cell.row].Label, nil
}

// listReleases sets data, and a group for each value of current that is not the same in previous.
func (n *newsJob) listReleases(ctx context.Context, previous, current *panel.Panel) error {
	m := n.model
	origin, err := m.moveOrigin(n.filter, previous)
	if err != nil {
		return err
	}
	if current, err = m.matchCalendar(current); err != nil {
		return err
	}
	current, _ = current.Regular()
	n.data = new(*current)
	n.data.Values = mat.DenseCopyOf(current.Values)
	labels, previousRows := current.Labels(), indexNames(previous.Labels())
	getKey := func(row int) rowKey {
		if current.Index.Times != nil {
			return rowKey{time: current.Index.Times[row]}
		}
		return origin.newNumberKey(current.Slice(0, row+1).Clock().Number)
	}
	stepCount, err := origin.countStepsTo(getKey(len(labels) - 1))
	if err != nil {
		return err
	}
	j, err := n.computeJoint(ctx, &origin, stepCount, true)
	if err != nil {
		return fmt.Errorf("the previous data: %w", err)
	}
	point, names := j.computePointPath(), slices.Concat(m.listForecastNames(), m.Exogenous)
	columns, previousColumns := findOptionalColumns(current, names), findOptionalColumns(previous, names)
	for row, label := range labels {
		previousRow, isShared := previousRows[label]
		for k, name := range names {
			if columns[k] < 0 {
				continue
			}
			r := release{Release{label, name, current.Values.At(row, columns[k]), math.NaN(), 0}, row, columns[k], false}
			if isShared && previousColumns[k] >= 0 {
				r.Expected = previous.Values.At(previousRow, previousColumns[k])
			}
			if r.Actual == r.Expected || math.IsNaN(r.Actual) && math.IsNaN(r.Expected) {
				continue
			}
			r.isRevision = !math.IsNaN(r.Expected)
			if !r.isRevision && k < len(names)-len(m.Exogenous) {
				if cell, ok := j.findCell(k, getKey(row), j.findRow(getKey(row))); ok {
					r.Expected = point[cell.index]
				}
			}
			n.groups = append(n.groups, []release{r})
		}
	}
	return nil
}

// findOptionalColumns returns the column of p for each name, or -1.
func findOptionalColumns(p *panel.Panel, names []string) []int {
	return list.Map(names, func(name string) int {
		if found, err := panel.Find(p.Names, []string{name}); err == nil {
			return found[0]
		}
		return -1
	})
}

// maxSeparateRevisions is the number of latest revisions that get their own impact, each of which costs a forecast.
const maxSeparateRevisions = 2000

// groupOldRevisions merges each series' revisions before the latest maxSeparateRevisions, and returns a note if there are any.
func (n *newsJob) groupOldRevisions() (notes []string) {
	isRevision := func(group []release) bool { return group[0].isRevision && !math.IsNaN(group[0].Actual) }
	excess := -maxSeparateRevisions
	for _, group := range n.groups {
		if isRevision(group) {
			excess++
		}
	}
	if excess <= 0 {
		return nil
	}
	notes = []string{fmt.Sprintf("the %d oldest revisions are summed for each series, in the row of its last one", excess)}
	var groups [][]release
	indexes := map[int]int{}
	for _, group := range n.groups {
		if excess == 0 || !isRevision(group) {
			groups = append(groups, group)
			continue
		}
		excess--
		if index, exists := indexes[group[0].column]; exists {
			groups[index] = append(groups[index], group[0])
		} else {
			indexes[group[0].column] = len(groups)
			groups = append(groups, group)
		}
	}
	n.groups = groups
	return notes
}

// computeImpacts forecasts again with each group moved toward its expected values. A new value moves
// all the way, so that an outlier gets the impact that it had. A revision moves by a small fraction,
// since one unrevised value in a rebased series would itself be an outlier.
func (n *newsJob) computeImpacts(ctx context.Context, current float64) error {
	const revisionFraction = 1e-3
	recent, firstRecentRow := n.restrictToTail(ctx, current)
	for _, group := range n.groups {
		last, fraction := &group[len(group)-1], 1.0
		if math.IsNaN(last.Actual + last.Expected) {
			continue
		}
		if last.isRevision {
			fraction = revisionFraction
		}
		for _, r := range group {
			n.data.Values.Set(r.row, r.column, r.Actual+fraction*(r.Expected-r.Actual))
		}
		job := n
		if group[0].row >= firstRecentRow {
			job = recent
		}
		forecast, _, err := job.forecastTarget(ctx, job.data)
		if err != nil {
			return err
		}
		last.Impact = (current - forecast) / fraction
		for _, r := range group {
			n.data.Values.Set(r.row, r.column, r.Actual)
		}
	}
	return ctx.Err()
}

// restrictToTail returns a job that continues the current vintage's own origin with a view of its last rows, so that
// a forecast does not filter the whole history again, and the first row whose changes that job reflects. That is
// past the last row if the job does not reproduce the current forecast, as for undated rows.
func (n *newsJob) restrictToTail(ctx context.Context, current float64) (recent *newsJob, firstRow int) {
	const tolerance = 1e-12 // relative; computeImpacts multiplies any difference by 1000
	rowCount, _ := n.data.Dims()
	moved, err := n.model.MovedTo(n.data)
	if err != nil || len(moved.Origin.tail.Times) >= rowCount {
		return nil, rowCount
	}
	forecaster, tailStart := *n.Forecaster, rowCount-len(moved.Origin.tail.Times)
	forecaster.model = moved
	recent = &newsJob{Forecaster: &forecaster, options: n.options, data: n.data.Slice(tailStart, rowCount)}
	if forecast, _, err := recent.forecastTarget(ctx, recent.data); err != nil || !(math.Abs(forecast-current) <= tolerance*math.Abs(current)) {
		return nil, rowCount
	}
	return recent, tailStart + 1
}

// distributeRemainder makes the impacts sum to total. The remainder goes in proportion to their
// magnitudes, or equally to any releases that have no surprise because a value was withdrawn or not expected.
func distributeRemainder(releases []Release, total float64) {
	hasNoSurprise := func(r Release) bool { return math.IsNaN(r.Actual + r.Expected) }
	isEqual := slices.ContainsFunc(releases, hasNoSurprise)
	weights, weightSum := make([]float64, len(releases)), 0.0
	for k, r := range releases {
		if !isEqual {
			weights[k] = math.Abs(r.Impact) + math.SmallestNonzeroFloat64
		} else if hasNoSurprise(r) {
			weights[k] = 1
		}
		weightSum += weights[k]
		total -= r.Impact
	}
	for k, weight := range weights {
		releases[k].Impact += total * (weight / weightSum)
	}
}
