package preprocess

import (
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/parallel"
)

// stripWidth is the number of columns that share a cache line.
const stripWidth = 8

// ForEachColumn calls visit, in parallel, with a copy of each column of values. The copy is visit's
// to change, and is valid during the call. worker is less than parallel.Workers(values.Cols).
func ForEachColumn(values linalg.Matrix, visit func(worker, j int, column []float64)) {
	width := min(stripWidth, max(1, values.Cols/stripWidth)) // few columns still spread over the cores
	stripCount := (values.Cols + width - 1) / width
	buffers := make([]linalg.Matrix, parallel.Workers(stripCount))
	parallel.Do(stripCount, func(worker, strip int) {
		if buffers[worker].Rows == 0 {
			buffers[worker] = linalg.New(width, values.Rows)
		}
		first, end, columns := strip*width, min((strip+1)*width, values.Cols), buffers[worker]
		for t := range values.Rows {
			for k, v := range values.Row(t)[first:end] {
				columns.Set(k, t, v)
			}
		}
		for j := first; j < end; j++ {
			visit(worker, j, columns.Row(j-first))
		}
	})
}
