package linalg

//go:generate go run -C gen ./pixels -out ../pixels_amd64.s -stubs ../pixels_stubs_amd64.go -pkg linalg

// The kernels in this file work on rows of images. In each, the other slices are at least as long
// as dst. A vector kernel takes the first n samples, and the loop beside it takes the rest.

// vectorSamples returns how many of a row's samples the vector kernels take.
func vectorSamples(length int) int {
	if !hasPixelKernels() {
		return 0
	}
	return length &^ 7
}

// Shade sets dst[i] = offset + s·(gain[0] + gain[1]·u + gain[2]·u² + gain[3]·s), where s is
// scene[i] and u is position[i]: a row of a scene under a gain that varies smoothly along it.
func Shade(dst, scene, position []float32, gain *[4]float32, offset float32) {
	scene, position = scene[:len(dst)], position[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		shadeAVX2(dst[:n], scene, position, gain, offset)
	}
	for i := n; i < len(dst); i++ {
		s, u := scene[i], position[i]
		dst[i] = offset + s*(gain[0]+u*(gain[1]+u*gain[2])+s*gain[3])
	}
}

// AddScaled adds alpha·x to dst.
func AddScaled(dst []float32, alpha float32, x []float32) {
	x = x[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		axpy32AVX2(dst[:n], alpha, x)
	}
	for i := n; i < len(dst); i++ {
		dst[i] += alpha * x[i]
	}
}

// AddScaledBytes adds alpha·x to dst.
func AddScaledBytes(dst []float32, alpha float32, x []uint8) {
	x = x[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		axpyBytesAVX2(dst[:n], alpha, x)
	}
	for i := n; i < len(dst); i++ {
		dst[i] += alpha * float32(x[i])
	}
}

// RoundBytes sets dst[i] to the byte nearest x[i], which is within the range of an int32.
func RoundBytes(dst []uint8, x []float32) {
	x = x[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		roundBytesAVX2(dst[:n], x)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = uint8(min(max(int32(x[i]+0.5), 0), 255))
	}
}

// WidenBytes sets dst[i] = x[i].
func WidenBytes(dst []uint16, x []uint8) {
	x = x[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		widenBytesAVX2(dst[:n], x)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = uint16(x[i])
	}
}

// AddScaledSamples adds alpha·x to dst.
func AddScaledSamples(dst []float32, alpha float32, x []uint16) {
	x = x[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		axpySamplesAVX2(dst[:n], alpha, x)
	}
	for i := n; i < len(dst); i++ {
		dst[i] += alpha * float32(x[i])
	}
}

// RoundSamples sets dst[i] to the integer nearest x[i], clamped to [0, maximum]. maximum is at most 65535.
func RoundSamples(dst []uint16, x []float32, maximum float32) {
	x = x[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		roundSamplesAVX2(dst[:n], x, maximum)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = uint16(max(min(x[i], maximum), 0) + 0.5)
	}
}

// AddSquaredResiduals adds weight[i]·(actual[i] − expected[i])² to dst[i].
func AddSquaredResiduals(dst []float32, actual, expected []uint16, weight []float32) {
	actual, expected, weight = actual[:len(dst)], expected[:len(dst)], weight[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		addSquaredResidualsAVX2(dst[:n], actual, expected, weight)
	}
	for i := n; i < len(dst); i++ {
		residual := float32(actual[i]) - float32(expected[i])
		dst[i] += weight[i] * (residual * residual)
	}
}

// Stretch sets dst[i] = x[i/2], so x needs only half the length.
func Stretch(dst, x []float32) {
	x = x[:(len(dst)+1)/2]
	n := vectorSamples(len(dst))
	if n > 0 {
		stretchAVX2(dst[:n], x)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = x[i/2]
	}
}

// Order swaps dst[i] and x[i] wherever dst[i] is the greater. Neither holds a NaN.
func Order(dst, x []float32) {
	x = x[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		orderAVX2(dst[:n], x)
	}
	for i := n; i < len(dst); i++ {
		dst[i], x[i] = min(dst[i], x[i]), max(dst[i], x[i])
	}
}

// MarkResiduals sets bit i%64 of dst[i/64] where offset[i] + weight[i]·(actual[i] − expected[i])² exceeds
// threshold. The bits of dst, one for each entry of actual, are zero on entry.
func MarkResiduals(dst []uint64, actual, expected []uint16, weight, offset []float32, threshold float32) {
	dst, expected, weight, offset = dst[:(len(actual)+63)/64], expected[:len(actual)], weight[:len(actual)], offset[:len(actual)]
	n := vectorSamples(len(actual))
	if n > 0 {
		markResidualsAVX2(dst, actual[:n], expected, weight, offset, threshold)
	}
	for i := n; i < len(actual); i++ {
		residual := float32(actual[i]) - float32(expected[i])
		if offset[i]+weight[i]*(residual*residual) > threshold {
			dst[i/64] |= 1 << (i % 64)
		}
	}
}

// AddAbsoluteResiduals adds |actual[i] − expected[i]| to dst[i], and 1 to counts[i].
func AddAbsoluteResiduals(dst, counts []float32, actual, expected []uint16) {
	counts, actual, expected = counts[:len(dst)], actual[:len(dst)], expected[:len(dst)]
	n := vectorSamples(len(dst))
	if n > 0 {
		addAbsoluteResidualsAVX2(dst[:n], counts, actual, expected)
	}
	for i := n; i < len(dst); i++ {
		dst[i] += float32(max(actual[i], expected[i]) - min(actual[i], expected[i]))
		counts[i]++
	}
}

// InterpolateSamples sets dst[i] to the rounded bilinear interpolation of top[i], top[i+1], bottom[i] and
// bottom[i+1] at the fractional position (x + i·stepX, y + i·stepY), whose coordinates are between 0 and 1.
func InterpolateSamples(dst, top, bottom []uint16, x, y, stepX, stepY float32) {
	top, bottom = top[:len(dst)+1], bottom[:len(dst)+1]
	n := vectorSamples(len(dst))
	if n > 0 {
		interpolateSamplesAVX2(dst[:n], top, bottom, x, y, stepX, stepY)
	}
	for i := n; i < len(dst); i++ {
		weightX, weightY := x+float32(i)*stepX, y+float32(i)*stepY
		upper := float32(top[i]) + weightX*float32(int(top[i+1])-int(top[i]))
		lower := float32(bottom[i]) + weightX*float32(int(bottom[i+1])-int(bottom[i]))
		dst[i] = uint16(upper + weightY*(lower-upper) + 0.5)
	}
}
