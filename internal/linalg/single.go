package linalg

// SingleMatrix is a matrix rounded to float32, for passes that are limited by memory bandwidth.
type SingleMatrix struct {
	cols, stride int
	data         []float32
}

const (
	singleRowsPerPass = 8
	singleAlignment   = 16 // entries in a cache line
)

// HasFastSingle reports whether [SingleMatrix.AddRows] is faster than [AddRows] on this processor.
func HasFastSingle() bool { return kernels.hasFastSingle }

// NewSingle returns a rows × cols matrix of zeros.
func NewSingle(rows, cols int) SingleMatrix {
	stride := roundUp(cols, singleAlignment)
	return SingleMatrix{cols, stride, make([]float32, rows*stride)}
}

// Row returns a view of row i.
func (a SingleMatrix) Row(i int) []float32 { return a.data[i*a.stride:][:a.cols] }

// GetPaddedLength returns the length of the dst that AddRows takes.
func (a SingleMatrix) GetPaddedLength() int { return a.stride }

// AddRows adds Σ coefficients[k]·a.Row(rows[k]) times scale to dst, which has the padded length.
// It sums eight rows at a time in float32, and those sums in float64.
func (a SingleMatrix) AddRows(dst []float64, scale float64, rows []int32, coefficients []float32) {
	dst = dst[:a.stride]
	for _, i := range rows {
		mustMatch(i >= 0 && (int(i)+1)*a.stride <= len(a.data))
	}
	for ; len(rows) >= singleRowsPerPass; rows, coefficients = rows[singleRowsPerPass:], coefficients[singleRowsPerPass:] {
		kernels.addSingleRows(dst, a.data, a.stride, [singleRowsPerPass]int32(rows), [singleRowsPerPass]float32(coefficients), scale)
	}
	if len(rows) == 0 {
		return
	}
	var lastRows [singleRowsPerPass]int32
	var lastCoefficients [singleRowsPerPass]float32
	for k := range lastRows {
		lastRows[k] = rows[min(k, len(rows)-1)]
	}
	copy(lastCoefficients[:], coefficients[:len(rows)])
	kernels.addSingleRows(dst, a.data, a.stride, lastRows, lastCoefficients, scale)
}

func addSingleRowsGo(dst []float64, data []float32, stride int, rows [8]int32, coefficients [8]float32, scale float64) {
	for j := range dst {
		var sum float32
		for k, i := range rows {
			sum += coefficients[k] * data[int(i)*stride+j]
		}
		dst[j] += scale * float64(sum)
	}
}
