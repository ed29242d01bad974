package linalg

import "golang.org/x/sys/cpu"

var avx512 = kernelSet{
	name: "AVX-512", tileCols: 32, blockCols: 256,
	multiply: multiplyAVX512, dot: dotAVX512, axpy: axpyAVX512, scale: scaleAVX512, add4Rows: add4RowsAVX512, add8Rows: add8RowsAVX512,
	maxAbsProduct: maxAbsProductAVX512, firstAbove: firstAboveAVX512, rotate: rotateAVX512,
	rotateChain: rotateChainAVX512, reflectRow: reflectRowAVX512, sweep: sweepAVX512, extrapolate: extrapolateAVX512,
	downweight: downweightAVX512, mulEach: mulEachAVX512, sumRows: sumRowsAVX512, softThreshold: softThresholdAVX512,
	addSingleRows: addSingleRowsAVX2, hasFastSingle: true, // limited by memory bandwidth
}

var avx2 = kernelSet{
	name: "AVX2", tileCols: 8, blockCols: 96,
	multiply: multiplyAVX2, dot: dotAVX2, axpy: axpyAVX2, scale: scaleAVX2, add4Rows: add4RowsAVX2, add8Rows: add8RowsAVX2,
	maxAbsProduct: maxAbsProductAVX2, firstAbove: firstAboveAVX2, rotate: rotateAVX2,
	rotateChain: rotateChainAVX2, reflectRow: reflectRowAVX2, sweep: sweepAVX2, extrapolate: extrapolateAVX2,
	downweight: downweightAVX2, mulEach: mulEachAVX2, sumRows: sumRowsAVX2, softThreshold: softThresholdAVX2,
	addSingleRows: addSingleRowsAVX2, hasFastSingle: true,
}

// supported returns the kernel sets that this processor runs, fastest first.
func supported() []*kernelSet {
	sets := []*kernelSet{&avx512, &avx2, &portable}
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2:
		return sets[2:]
	case !x.HasAVX512F || !x.HasAVX512DQ:
		return sets[1:]
	}
	return sets
}
