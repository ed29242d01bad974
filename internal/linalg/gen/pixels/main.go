// Command pixels writes the AVX2 kernels of linalg's pixels.go, whose portable twins state what they
// compute. Each takes a positive multiple of eight samples. Run it with go generate in linalg.
package main

import (
	"log"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const lanes = 8

func main() {
	shade()
	axpy32()
	axpyBytes()
	roundBytes()
	widenBytes()
	axpySamples()
	roundSamples()
	addSquaredResiduals()
	stretch()
	order()
	markResiduals()
	interpolateSamples()
	addAbsoluteResiduals()
	Generate()
}

func function(name, signature string) {
	TEXT(name+"AVX2", NOSPLIT, "func"+signature)
	Pragma("noescape")
}

func slice(name string) Mem { return Mem{Base: Load(Param(name).Base(), GP64())} }

func broadcast(from Op) reg.VecVirtual {
	v := YMM()
	VBROADCASTSS(from, v)
	return v
}

// scalar broadcasts a parameter from memory. A load into a register would be an SSE instruction,
// which stalls once a YMM register is in use.
func scalar(name string) reg.VecVirtual {
	parameter, err := Param(name).Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return broadcast(parameter.Addr)
}

func load(from Mem) reg.VecVirtual {
	v := YMM()
	VMOVUPS(from, v)
	return v
}

// widen loads eight bytes as float32 values.
func widen(from Mem) reg.VecVirtual {
	v := YMM()
	VPMOVZXBD(from, v)
	VCVTDQ2PS(v, v)
	return v
}

// loop ends a kernel with body, for every step entries of the slice dst.
func loop(step int, body func(i reg.Register)) { loopOver("dst", step, body) }

// loopOver ends a kernel with body, for every step entries of the named slice.
func loopOver(name string, step int, body func(i reg.Register)) {
	i, n := GP64(), Load(Param(name).Len(), GP64())
	XORQ(i, i)
	Label("loop")
	body(i)
	ADDQ(U8(step), i)
	CMPQ(i, n)
	JL(LabelRef("loop"))
	VZEROUPPER()
	RET()
}

func shade() {
	function("shade", "(dst, scene, position []float32, gain *[4]float32, offset float32)")
	dst, scene, position, offset := slice("dst"), slice("scene"), slice("position"), scalar("offset")
	var gain [4]reg.VecVirtual
	gains := Mem{Base: Load(Param("gain"), GP64())}
	for k := range gain {
		gain[k] = broadcast(gains.Offset(4 * k))
	}
	loop(lanes, func(i reg.Register) {
		s, sum := load(scene.Idx(i, 4)), load(position.Idx(i, 4))
		VFMADD213PS(gain[1], gain[2], sum)
		VFMADD132PS(position.Idx(i, 4), gain[0], sum)
		VFMADD231PS(gain[3], s, sum)
		VFMADD213PS(offset, s, sum)
		VMOVUPS(sum, dst.Idx(i, 4))
	})
}

func axpy32() {
	function("axpy32", "(dst []float32, alpha float32, x []float32)")
	dst, alpha, x := slice("dst"), scalar("alpha"), slice("x")
	loop(lanes, func(i reg.Register) { accumulate(dst.Idx(i, 4), alpha, load(x.Idx(i, 4))) })
}

func axpyBytes() {
	function("axpyBytes", "(dst []float32, alpha float32, x []uint8)")
	dst, alpha, x := slice("dst"), scalar("alpha"), slice("x")
	loop(lanes, func(i reg.Register) { accumulate(dst.Idx(i, 4), alpha, widen(x.Idx(i, 1))) })
}

// accumulate adds a·b to the vector at dst, and uses up b.
func accumulate(dst Mem, a, b Op) {
	VFMADD213PS(dst, a, b)
	VMOVUPS(b, dst)
}

func roundBytes() {
	function("roundBytes", "(dst []uint8, x []float32)")
	dst, x, half := slice("dst"), slice("x"), broadcast(ConstData("half", F32(0.5)))
	loop(lanes, func(i reg.Register) {
		v, high := YMM(), XMM()
		VADDPS(x.Idx(i, 4), half, v)
		VCVTTPS2DQ(v, v)
		VEXTRACTI128(U8(1), v, high)
		VPACKSSDW(high, v.AsX(), high)
		VPACKUSWB(high, high, high)
		VMOVQ(high, dst.Idx(i, 1))
	})
}

func widenBytes() {
	function("widenBytes", "(dst []uint16, x []uint8)")
	dst, x := slice("dst"), slice("x")
	loop(lanes, func(i reg.Register) {
		v := XMM()
		VPMOVZXBW(x.Idx(i, 1), v)
		VMOVDQU(v, dst.Idx(i, 2))
	})
}

// loadSamples loads eight uint16 values as int32 values.
func loadSamples(from Mem) reg.VecVirtual {
	v := YMM()
	VPMOVZXWD(from, v)
	return v
}

func axpySamples() {
	function("axpySamples", "(dst []float32, alpha float32, x []uint16)")
	dst, alpha, x := slice("dst"), scalar("alpha"), slice("x")
	loop(lanes, func(i reg.Register) {
		v := loadSamples(x.Idx(i, 2))
		VCVTDQ2PS(v, v)
		accumulate(dst.Idx(i, 4), alpha, v)
	})
}

func roundSamples() {
	function("roundSamples", "(dst []uint16, x []float32, maximum float32)")
	dst, x, maximum := slice("dst"), slice("x"), scalar("maximum")
	half := broadcast(ConstData("sampleHalf", F32(0.5)))
	loop(lanes, func(i reg.Register) {
		v := YMM()
		VMINPS(x.Idx(i, 4), maximum, v)
		storeSamples(dst.Idx(i, 2), v, half)
	})
}

// storeSamples rounds eight float32 values to uint16 values, and uses up v. Each lane of half is 0.5.
func storeSamples(dst Mem, v, half reg.VecVirtual) {
	high := XMM()
	VADDPS(half, v, v)
	VCVTTPS2DQ(v, v)
	VEXTRACTI128(U8(1), v, high)
	VPACKUSDW(high, v.AsX(), high)
	VMOVDQU(high, dst)
}

// loadResiduals loads the differences of eight pairs of uint16 values as int32 values.
func loadResiduals(actual, expected Mem) reg.VecVirtual {
	residuals := loadSamples(actual)
	VPSUBD(loadSamples(expected), residuals, residuals)
	return residuals
}

// loadSquaredResiduals loads the squares of those differences as float32 values.
func loadSquaredResiduals(actual, expected Mem) reg.VecVirtual {
	squares := loadResiduals(actual, expected)
	VCVTDQ2PS(squares, squares)
	VMULPS(squares, squares, squares)
	return squares
}

func addSquaredResiduals() {
	function("addSquaredResiduals", "(dst []float32, actual, expected []uint16, weight []float32)")
	dst, actual, expected, weight := slice("dst"), slice("actual"), slice("expected"), slice("weight")
	loop(lanes, func(i reg.Register) {
		accumulate(dst.Idx(i, 4), load(weight.Idx(i, 4)), loadSquaredResiduals(actual.Idx(i, 2), expected.Idx(i, 2)))
	})
}

func stretch() {
	function("stretch", "(dst, x []float32)")
	dst, x := slice("dst"), slice("x")
	loop(lanes, func(i reg.Register) {
		v := YMM()
		VPMOVZXDQ(x.Idx(i, 2), v)
		VMOVSLDUP(v, v)
		VMOVUPS(v, dst.Idx(i, 4))
	})
}

func order() {
	function("order", "(dst, x []float32)")
	dst, x := slice("dst"), slice("x")
	loop(lanes, func(i reg.Register) {
		a, b, least := load(dst.Idx(i, 4)), load(x.Idx(i, 4)), YMM()
		VMINPS(a, b, least)
		VMAXPS(a, b, b)
		VMOVUPS(least, dst.Idx(i, 4))
		VMOVUPS(b, x.Idx(i, 4))
	})
}

func markResiduals() {
	function("markResiduals", "(dst []uint64, actual, expected []uint16, weight, offset []float32, threshold float32)")
	dst, actual, expected, weight, offset := slice("dst"), slice("actual"), slice("expected"), slice("weight"), slice("offset")
	threshold := scalar("threshold")
	loopOver("actual", lanes, func(i reg.Register) {
		const less = U8(0x11) // false for a NaN
		sums, bits := loadSquaredResiduals(actual.Idx(i, 2), expected.Idx(i, 2)), GP32()
		VFMADD213PS(offset.Idx(i, 4), load(weight.Idx(i, 4)), sums)
		VCMPPS(less, sums, threshold, sums)
		VMOVMSKPS(sums, bits)
		MOVB(bits.As8(), dst)
		INCQ(dst.Base)
	})
}

func addAbsoluteResiduals() {
	function("addAbsoluteResiduals", "(dst, counts []float32, actual, expected []uint16)")
	dst, counts, actual, expected := slice("dst"), slice("counts"), slice("actual"), slice("expected")
	one := broadcast(ConstData("one", F32(1)))
	loop(lanes, func(i reg.Register) {
		magnitudes, incremented := loadResiduals(actual.Idx(i, 2), expected.Idx(i, 2)), YMM()
		VPABSD(magnitudes, magnitudes)
		VCVTDQ2PS(magnitudes, magnitudes)
		accumulate(dst.Idx(i, 4), one, magnitudes)
		VADDPS(counts.Idx(i, 4), one, incremented)
		VMOVUPS(incremented, counts.Idx(i, 4))
	})
}

// interpolateLinearly returns a + weight·(b − a), and uses up b.
func interpolateLinearly(a, b, weight reg.VecVirtual) reg.VecVirtual {
	VSUBPS(a, b, b)
	VFMADD213PS(a, weight, b)
	return b
}

func interpolateSamples() {
	function("interpolateSamples", "(dst, top, bottom []uint16, x, y, stepX, stepY float32)")
	dst, top, bottom := slice("dst"), slice("top"), slice("bottom")
	x, y, stepX, stepY := scalar("x"), scalar("y"), scalar("stepX"), scalar("stepY")
	laneIndexes := GLOBL("laneIndexes", RODATA|NOPTR)
	for lane := range lanes {
		DATA(4*lane, F32(lane))
	}
	indexes, increment := load(laneIndexes), broadcast(ConstData("laneCount", F32(lanes)))
	half := broadcast(ConstData("interpolationHalf", F32(0.5)))
	loop(lanes, func(i reg.Register) {
		computeWeights := func(start, step reg.VecVirtual) reg.VecVirtual {
			weights := YMM()
			VMOVAPS(start, weights)
			VFMADD231PS(indexes, step, weights)
			return weights
		}
		weightsX := computeWeights(x, stepX)
		interpolateRow := func(row Mem) reg.VecVirtual {
			left, right := loadSamples(row.Idx(i, 2)), loadSamples(row.Idx(i, 2).Offset(2))
			VCVTDQ2PS(left, left)
			VCVTDQ2PS(right, right)
			return interpolateLinearly(left, right, weightsX)
		}
		storeSamples(dst.Idx(i, 2), interpolateLinearly(interpolateRow(top), interpolateRow(bottom), computeWeights(y, stepY)), half)
		VADDPS(increment, indexes, indexes)
	})
}
