package lagvar

import (
	"math"
	"slices"
	"sync"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// frame is a source as the regression sees it: transformed, with outliers and short gaps imputed.
type frame struct {
	source       *preprocess.Source
	preprocessor preprocess.Preprocessor
	data         statespace.Data // the linked levels
	isPlain      bool

	values      linalg.Matrix // rows × series, transformed; NaN before a series starts and in long gaps
	imputedRows [][]int       // by series, ascending
	outlierRows [][]int       // by series, ascending
	errorScales []float64     // by series, the standard deviation of the pilot's errors; nil in a plain fit
	pilots      []pilot
	lostRows    int // at the start of each run, to differencing
}

// newFrame transforms a source. Unless isPlain, it fits each series' range and outlier rule, and imputes from the pilot.
func newFrame(source *preprocess.Source, preprocessor preprocess.Preprocessor, isPlain bool) *frame {
	d := len(preprocessor.Series)
	preprocessor.Series = slices.Clone(preprocessor.Series)
	f := &frame{source: source, preprocessor: preprocessor, data: preprocessor.Apply(source.GetData()), isPlain: isPlain,
		imputedRows: make([][]int, d), outlierRows: make([][]int, d)}
	f.values = f.data.Levels
	for _, series := range preprocessor.Series {
		f.lostRows = max(f.lostRows, series.Transform.Order())
	}
	if isPlain && f.lostRows == 0 {
		return f
	}
	if !isPlain {
		f.errorScales, f.pilots = make([]float64, d), make([]pilot, d)
		preprocess.ForEachColumn(linalg.From(source.Panel.Values), func(_, j int, column []float64) { preprocessor.Series[j].SetRange(column) })
	}
	getOwnValues := sync.OnceValue(func() linalg.Matrix { // the levels' memory is shared until a series changes
		f.values = f.data.Levels.Clone()
		return f.values
	})
	windows := make([]linalg.Matrix, parallel.Workers(d))
	preprocess.ForEachColumn(f.data.Levels, func(worker, j int, column []float64) {
		difference := preprocessor.Series[j].Transform.RemoveLog()
		for from, to := range source.Panel.Spans() {
			_ = difference.Apply(column[from:to], column[from:to]) // the link has removed every cause of failure
		}
		if !isPlain {
			if windows[worker].Rows == 0 {
				windows[worker] = linalg.New(pilotLags+1, len(column))
			}
			f.imputeFromPilot(j, column, windows[worker])
		}
		if difference != panel.None || f.imputedRows[j] != nil || f.outlierRows[j] != nil {
			values := getOwnValues()
			for t, v := range column {
				values.Set(t, j, v)
			}
		}
	})
	return f
}

// imputeFromPilot removes series j's outliers from its column, and imputes those and the short gaps.
func (f *frame) imputeFromPilot(j int, column []float64, windows linalg.Matrix) {
	series := &f.preprocessor.Series[j]
	series.Outliers = preprocess.FitOutlierRule(column, preprocess.DefaultTailMultiple)
	f.outlierRows[j] = preprocess.RemoveOutliers(column, series.Outliers)
	f.imputedRows[j] = f.findShortGaps(j, column)
	p := fitPilot(column, f.data.Times, windows)
	for _, t := range f.imputedRows[j] {
		column[t] = p.predict(column, t, 1, f.data.Times[t].Position)
	}
	f.errorScales[j], f.pilots[j] = p.errorScale, p
}

// findShortGaps returns the rows of series j's gaps that follow a value in the same run and are short enough to impute.
func (f *frame) findShortGaps(j int, column []float64) (rows []int) {
	if !preprocess.HasMissing(column) {
		return nil
	}
	maxGap := preprocess.ComputeMaxGap(len(column))
	for start, end := range f.source.Panel.Spans() {
		for t := start + 1; t < end; t++ {
			if !math.IsNaN(column[t]) || math.IsNaN(column[t-1]) {
				continue
			}
			from, missingLevels := t, 0
			for ; t < end && math.IsNaN(column[t]); t++ {
				if math.IsNaN(f.data.Levels.At(t, j)) {
					missingLevels++
				}
			}
			for row := from; row < t && missingLevels <= maxGap; row++ {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// imputeFromModel replaces each imputed value with the filter's.
func (f *frame) imputeFromModel(filter *statespace.Filter) {
	seriesByRow := map[int][]int{}
	for j, rows := range f.imputedRows {
		for _, t := range rows {
			seriesByRow[t] = append(seriesByRow[t], j)
		}
	}
	filter.Run(filter.NewFilterState(), f.data, 0, f.values.Rows, func(row statespace.FilteredRow) {
		for _, j := range seriesByRow[row.Index] {
			f.values.Set(row.Index, j, row.Values[j])
		}
	})
}

func (f *frame) countImputed() (count int) {
	for _, rows := range f.imputedRows {
		count += len(rows)
	}
	return count
}

// describeImputation returns notes on the missing values and the outliers that were imputed.
func (f *frame) describeImputation() []string {
	log := preprocess.NewImputationLog(f.source)
	for j, rows := range f.imputedRows {
		for _, t := range rows {
			if math.IsNaN(f.data.Levels.At(t, j)) {
				log.AddMissing(j)
			}
		}
		for _, t := range f.outlierRows[j] {
			log.AddOutlier(t, j)
		}
	}
	return log.FormatNotes()
}
