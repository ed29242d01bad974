package rpca

import (
	"cmp"
	"math"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/stats"
)

const (
	// interdecileRange is the distance between the 10% and 90% quantiles of a standard normal distribution.
	interdecileRange = 2.5631
	// maxStandardized bounds a standardized entry, so that a gross outlier causes no cancellation error.
	maxStandardized = 1e8
)

// standardization holds each column's robust location and scale.
type standardization struct{ offsets, scales []float64 }

// standardizeColumns returns y with each column's median subtracted and its scale divided out.
// Every column of y must have an observed entry.
func standardizeColumns(y linalg.Matrix) (linalg.Matrix, standardization) {
	s := standardization{offsets: make([]float64, y.Cols), scales: make([]float64, y.Cols)}
	columns := y.Transposed()
	bands.Each(columns.Rows, columns.Cols, func(j int) {
		column := columns.Row(j)
		observed := stats.DropMissing(column)
		s.offsets[j] = stats.Median(observed)
		s.scales[j] = estimateScale(observed, s.offsets[j])
		for i, value := range column {
			column[i] = clamp((value-s.offsets[j])/s.scales[j], -maxStandardized, maxStandardized)
		}
	})
	return columns.Transposed(), s
}

// standardizeMatrix returns y over unit, on the standardized scale.
func (s standardization) standardizeMatrix(y linalg.Matrix, unit float64) linalg.Matrix {
	standardized := y.Clone()
	for i := range y.Rows {
		row := standardized.Row(i)
		for j, value := range row {
			row[j] = (value/unit - s.offsets[j]) / s.scales[j]
		}
	}
	return standardized
}

// estimateScale returns a positive scale of values: from the interdecile range, or, if that is zero,
// the mean absolute deviation from median. It reorders values.
func estimateScale(values []float64, median float64) float64 {
	if width := stats.Quantile(values, 0.9) - stats.Quantile(values, 0.1); width > 0 {
		return width / interdecileRange
	}
	sum := 0.0
	for _, value := range values {
		sum += math.Abs(value - median)
	}
	return cmp.Or(sum/float64(len(values)), math.Abs(median), 1)
}

// restoreUnits converts a factorization of the standardized matrix to one of the original matrix.
// The offsets add one component.
func (s standardization) restoreUnits(rowFactor, columnFactor linalg.Matrix) (rows, columns linalg.Matrix) {
	return stackRows(rowFactor, newOnes(rowFactor.Cols)),
		stackRows(scaleColumns(columnFactor.Clone(), s.scales), asRow(s.offsets))
}

// orientation presents a standardized matrix to the factor model, which needs about as many
// observations as variables. A wide matrix is transposed and standardized again.
type orientation struct {
	y            linalg.Matrix
	columns      standardization
	isTransposed bool
	rows         standardization // if isTransposed
}

func orientMatrix(standardized linalg.Matrix, columns standardization) orientation {
	const maxAspectRatio = 2
	if standardized.Cols <= maxAspectRatio*standardized.Rows {
		return orientation{y: standardized, columns: columns}
	}
	y, rows := standardizeColumns(standardized.Transposed())
	return orientation{y: y, columns: columns, isTransposed: true, rows: rows}
}

// orientIndexes converts row-major indexes of the original matrix to those of o.y.
func (o orientation) orientIndexes(indexes []int) []int {
	if !o.isTransposed {
		return indexes
	}
	oriented := make([]int, len(indexes))
	for k, index := range indexes {
		oriented[k] = index%o.y.Rows*o.y.Cols + index/o.y.Rows
	}
	return oriented
}

// getScale returns the scale that was divided out of the original matrix's entry (i, j).
func (o orientation) getScale(i, j int) float64 {
	if o.isTransposed {
		return o.rows.scales[i] * o.columns.scales[j]
	}
	return o.columns.scales[j]
}
