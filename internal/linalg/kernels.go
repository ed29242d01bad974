package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

//go:generate go run -C gen ./x86 -out ../kernels_amd64.s -stubs ../stubs_amd64.go -pkg linalg
//go:generate go run -C gen ./neon ../kernels_arm64.s

// kernelSet holds the few loops that are written for one kind of processor. The portable set
// below defines what each computes. Kernels trust their callers to have checked every length.
type kernelSet struct {
	name          string
	tileCols      int  // the width of a whole tile
	blockCols     int  // the width of a packed block, which should stay in the second-level cache
	hasFastSingle bool // addSingleRows is assembly

	multiply      func(t *tile)
	dot           func(x, y []float64) float64
	axpy          func(alpha float64, x, y []float64)
	scale         func(alpha float64, x []float64)
	add4Rows      func(dst, data []float64, stride int, rows []int32, coef []float64)
	add8Rows      func(dst, data []float64, stride int, rows []int32, coef []float64)
	addSingleRows func(dst []float64, data []float32, stride int, rows [8]int32, coefficients [8]float32, scale float64)
	sumRows       func(dst, panel []float64, rows []int32, coef []float64)
	maxAbsProduct func(x, w []float64) float64
	firstAbove    func(x, w []float64, t float64) int
	rotate        func(x, y []float64, c, s float64)
	rotateChain   func(data []float64, stride, cols int, rotations []float64)
	reflectRow    func(row, v, w, u, image []float64, vi, wi, ui float64) float64
	sweep         func(block []float32, stride int, gradient, beta, step, limit, decrements []float32)
	extrapolate   func(x, last []float32, momentum float32) float32
	downweight    func(weights, x, limits []float64, t float64)
	softThreshold func(x, w []float64, t float64) float64
	mulEach       func(x, w []float64)
}

// kernels is the fastest set that this processor runs.
var kernels = supported()[0]

var portable = kernelSet{
	name: "portable", tileCols: 8, blockCols: 96,
	multiply: multiplyGo, dot: dotGo, axpy: axpyGo, scale: floats.Scale, add4Rows: addRowsGo, add8Rows: addRowsGo,
	maxAbsProduct: maxAbsProductGo, firstAbove: firstAboveGo, rotate: rotateGo,
	rotateChain: rotateChainGo, reflectRow: reflectRowGo, sweep: sweepGo, extrapolate: extrapolateGo,
	downweight: downweightGo, mulEach: floats.Mul, sumRows: sumRowsGo, softThreshold: softThresholdGo,
	addSingleRows: addSingleRowsGo,
}

func dotGo(x, y []float64) float64 {
	sum := 0.0
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

func axpyGo(alpha float64, x, y []float64) {
	for i, v := range x {
		y[i] += alpha * v
	}
}

// addRowsGo adds a multiple of four rows to dst.
func addRowsGo(dst, data []float64, stride int, rows []int32, coef []float64) {
	row := func(k int) []float64 { return data[int(rows[k])*stride:][:len(dst)] }
	for k := 0; k < len(rows); k += 4 {
		r0, r1, r2, r3, c := row(k), row(k+1), row(k+2), row(k+3), [4]float64(coef[k:])
		for j := range dst {
			dst[j] += c[0]*r0[j] + c[1]*r1[j] + c[2]*r2[j] + c[3]*r3[j]
		}
	}
}

func maxAbsProductGo(x, w []float64) float64 {
	largest := 0.0
	for i, v := range x {
		if p := math.Abs(v * w[i]); p > largest {
			largest = p
		}
	}
	return largest
}

// firstAboveGo returns the first i with |x[i]·w[i]| > t, or len(x) or more if there is none.
func firstAboveGo(x, w []float64, t float64) int {
	for i, v := range x {
		if math.Abs(v*w[i]) > t {
			return i
		}
	}
	return len(x)
}

func rotateGo(x, y []float64, c, s float64) {
	for i, v := range x {
		x[i], y[i] = c*v+s*y[i], c*y[i]-s*v
	}
}

// rotateChainGo rotates rows 0 and 1, then 1 and 2, and so on, by one or more pairs (c, s).
func rotateChainGo(data []float64, stride, cols int, rotations []float64) {
	applyRotations(rotateGo, data, stride, cols, rotations)
}

func applyRotations(rotate func(x, y []float64, c, s float64), data []float64, stride, cols int, rotations []float64) {
	for i := range len(rotations) / 2 {
		rotate(data[i*stride:][:cols], data[(i+1)*stride:], rotations[2*i], rotations[2*i+1])
	}
}

// reflectRowGo subtracts vi·w + wi·v from row, adds ui·row to image, and returns row·u.
func reflectRowGo(row, v, w, u, image []float64, vi, wi, ui float64) float64 {
	sum := 0.0
	for j := range row {
		row[j] -= vi*w[j] + wi*v[j]
		image[j] += ui * row[j]
		sum += row[j] * u[j]
	}
	return sum
}

func downweightGo(weights, x, limits []float64, t float64) {
	for i, v := range x {
		switch limit := t * limits[i]; {
		case math.Abs(v) <= limit:
			weights[i] = 1
		case math.IsNaN(v):
			weights[i], x[i] = 0, 0
		default:
			weights[i] = (limit / v) * (limit / v)
			x[i] *= weights[i]
		}
	}
}

func softThresholdGo(x, w []float64, t float64) (size float64) {
	for i, v := range x {
		cut := math.Abs(v)
		if limit := t * w[i]; limit < cut {
			cut = limit
		}
		x[i] = v - math.Copysign(cut, v)
		size += w[i] * math.Abs(x[i])
	}
	return size
}
