//go:build !amd64

package linalg

// hasPixelKernels is false here, so the kernels below are never called.
func hasPixelKernels() bool { return false }

func shadeAVX2(_, _, _ []float32, _ *[4]float32, _ float32)                  {}
func axpy32AVX2(_ []float32, _ float32, _ []float32)                         {}
func axpyBytesAVX2(_ []float32, _ float32, _ []uint8)                        {}
func roundBytesAVX2(_ []uint8, _ []float32)                                  {}
func widenBytesAVX2(_ []uint16, _ []uint8)                                   {}
func axpySamplesAVX2(_ []float32, _ float32, _ []uint16)                     {}
func roundSamplesAVX2(_ []uint16, _ []float32, _ float32)                    {}
func addSquaredResidualsAVX2(_ []float32, _, _ []uint16, _ []float32)        {}
func stretchAVX2(_, _ []float32)                                             {}
func orderAVX2(_, _ []float32)                                               {}
func addAbsoluteResidualsAVX2(_, _ []float32, _, _ []uint16)                 {}
func markResidualsAVX2(_ []uint64, _, _ []uint16, _, _ []float32, _ float32) {}
func interpolateSamplesAVX2(_, _, _ []uint16, _, _, _, _ float32)            {}
