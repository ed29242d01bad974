package linalg

import "gonum.org/v1/gonum/floats"

var neon = kernelSet{
	name: "NEON", tileCols: 8, blockCols: 192,
	multiply: multiplyNEON, dot: dotNEON, axpy: axpyNEON, scale: floats.Scale, add4Rows: add4RowsNEON, add8Rows: add8RowsNEON,
	maxAbsProduct: maxAbsProductNEON, firstAbove: firstAboveNEON, rotate: rotateNEON,
	rotateChain: rotateChainNEON, reflectRow: reflectRowNEON, sweep: sweepNEON, extrapolate: extrapolateNEON,
	downweight: downweightNEON, mulEach: mulEachNEON, sumRows: sumRowsNEON, softThreshold: softThresholdNEON,
	addSingleRows: addSingleRowsGo,
}

// supported returns the kernel sets that this processor runs, fastest first. Every arm64 one has NEON.
func supported() []*kernelSet { return []*kernelSet{&neon, &portable} }

// tileLayout gives the assembly the offsets of a tile's fields, which go_asm.h omits for an alias.
type tileLayout tile //nolint:unused // only the assembly uses it

func rotateChainNEON(data []float64, stride, cols int, rotations []float64) {
	applyRotations(rotateNEON, data, stride, cols, rotations)
}

//go:noescape
func multiplyNEON(t *tile)

//go:noescape
func dotNEON(x, y []float64) float64

//go:noescape
func axpyNEON(alpha float64, x, y []float64)

//go:noescape
func add4RowsNEON(dst, data []float64, stride int, rows []int32, coef []float64)

//go:noescape
func add8RowsNEON(dst, data []float64, stride int, rows []int32, coef []float64)

//go:noescape
func maxAbsProductNEON(x, w []float64) float64

//go:noescape
func firstAboveNEON(x, w []float64, t float64) int

//go:noescape
func rotateNEON(x, y []float64, c, s float64)

//go:noescape
func reflectRowNEON(row, v, w, u, image []float64, vi, wi, ui float64) float64

//go:noescape
func downweightNEON(weights, x, limits []float64, t float64)

//go:noescape
func mulEachNEON(x, w []float64)

//go:noescape
func sweepNEON(block []float32, stride int, gradient, beta, step, limit, decrements []float32)

//go:noescape
func extrapolateNEON(x, last []float32, momentum float32) float32

//go:noescape
func sumRowsNEON(dst, panel []float64, rows []int32, coef []float64)

//go:noescape
func softThresholdNEON(x, w []float64, t float64) float64
