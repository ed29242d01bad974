package linalg

// hasPixelKernels reports whether the processor runs the AVX2 kernels of pixels.go.
func hasPixelKernels() bool { return kernels != &portable }
