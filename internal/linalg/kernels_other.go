//go:build !amd64 && !arm64

package linalg

// supported returns the kernel sets that this processor runs, fastest first.
func supported() []*kernelSet { return []*kernelSet{&portable} }
