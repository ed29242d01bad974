package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo reads as assembly only without a prefix
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // avo reads as assembly only without a prefix
	"github.com/mmcloughlin/avo/reg"
)

// What each kernel computes is stated by its portable twin in linalg's kernels.go.

func (x isa) dot() {
	x.function("dot", "(x, y []float64) float64")
	a, b := slice("x"), slice("y")
	x.zero(0, 4)
	x.loop(length("x"), 4, func(p vectorSlot) { VFMADD231PD(p.operand(b, 5), p.read(a, 4), x.v(p.slot)) })
	x.reduce(4, VADDPD)
}

func (x isa) axpy() {
	x.function("axpy", "(alpha float64, x, y []float64)")
	alpha, from, to := x.broadcast("alpha", 0), slice("x"), slice("y")
	x.loop(length("x"), 4, func(p vectorSlot) {
		VFMADD231PD(p.operand(from, 2), alpha, p.read(to, 1))
		p.write(x.v(1), to)
	})
	leave()
}

func (x isa) scale() {
	x.function("scale", "(alpha float64, x []float64)")
	alpha, values := x.broadcast("alpha", 0), slice("x")
	x.loop(length("x"), 4, func(p vectorSlot) {
		VMULPD(p.operand(values, 1), alpha, x.v(1))
		p.write(x.v(1), values)
	})
	leave()
}

// addRows streams through count rows together, which suits the processor's prefetcher.
func (x isa) addRows(count int) {
	x.function(fmt.Sprintf("add%dRows", count), "(dst, data []float64, stride int, rows []int32, coef []float64)")
	data, stride, numbers, coef := slice("data"), byteStride("stride", 8), slice("rows"), slice("coef")
	rows := make([]Mem, count)
	for k := range rows {
		rows[k].Base = GP64()
		MOVLQSX(numbers.Offset(4*k), rows[k].Base)
		IMULQ(stride, rows[k].Base)
		ADDQ(data.Base, rows[k].Base)
		VBROADCASTSD(coef.Offset(8*k), x.v(k))
	}
	dst := slice("dst")
	x.loop(length("dst"), 2, func(p vectorSlot) {
		sum := p.read(dst, 8)
		for k, row := range rows {
			VFMADD231PD(p.operand(row, 9), x.v(k), sum)
		}
		p.write(sum, dst)
	})
	leave()
}

// addSingleRows is addRows on float32 rows, for AVX2 only. It takes a cache line of each row at a time.
func (x isa) addSingleRows() {
	const rowCount, lanes, vectorsPerLine = 8, 8, 2
	x.function("addSingleRows", "(dst []float64, data []float32, stride int, rows [8]int32, coefficients [8]float32, scale float64)")
	data, stride := slice("data"), byteStride("stride", 4)
	rows := make([]Mem, rowCount)
	for k := range rows {
		rows[k].Base = GP64()
		MOVLQSX(address(Param("rows").Index(k)), rows[k].Base)
		IMULQ(stride, rows[k].Base)
		ADDQ(data.Base, rows[k].Base)
		VBROADCASTSS(address(Param("coefficients").Index(k)), x.v(k))
	}
	const sum, upperHalf, widened = 9, 10, 11
	scale, dst, n, j := x.broadcast("scale", rowCount), slice("dst"), length("dst"), GP64()
	XORQ(j, j)
	Label("line")
	for vector := range vectorsPerLine {
		entries := func(k int) Mem { return rows[k].Idx(j, 4).Offset(vector * lanes * 4) }
		VMULPS(entries(0), x.v(0), x.v(sum))
		for k := 1; k < rowCount; k++ {
			VFMADD231PS(entries(k), x.v(k), x.v(sum))
		}
		VEXTRACTF128(U8(1), ymm(sum), xmm(upperHalf))
		for half, source := range []int{sum, upperHalf} {
			target := dst.Idx(j, 8).Offset(vector*lanes*8 + half*x.bytes)
			VCVTPS2PD(xmm(source), x.v(widened))
			VFMADD213PD(target, scale, x.v(widened))
			VMOVUPD(x.v(widened), target)
		}
	}
	ADDQ(U8(vectorsPerLine*lanes), j)
	CMPQ(j, n)
	JL(LabelRef("line"))
	leave()
}

// sumRows keeps the whole sum in registers.
func (x isa) sumRows() {
	const rowBytes = 32 * 8
	x.function("sumRows", "(dst, panel []float64, rows []int32, coef []float64)")
	vectors := rowBytes / x.bytes
	panel, numbers, coef, count := slice("panel"), slice("rows"), slice("coef"), length("rows")
	k, row := GP64(), Mem{Base: GP64()}
	XORQ(k, k)
	x.zero(0, vectors)
	Label("row")
	MOVLQSX(numbers.Idx(k, 4), row.Base)
	IMUL3Q(U32(rowBytes), row.Base, row.Base)
	ADDQ(panel.Base, row.Base)
	VBROADCASTSD(coef.Idx(k, 8), x.v(vectors))
	for i := range vectors {
		VFMADD231PD(row.Offset(i*x.bytes), x.v(vectors), x.v(i))
	}
	INCQ(k)
	CMPQ(k, count)
	JL(LabelRef("row"))
	dst := slice("dst")
	for i := range vectors {
		VMOVUPD(x.v(i), dst.Offset(i*x.bytes))
	}
	leave()
}

const allButSign = 1<<63 - 1

// absProduct puts |a·b| in register 4.
func (p vectorSlot) absProduct(a, b Mem, absMask Op) Op {
	VMULPD(p.operand(b, 5), p.read(a, 4), p.v(4))
	VANDPD(absMask, p.v(4), p.v(4))
	return p.v(4)
}

func (x isa) maxAbsProduct() {
	x.function("maxAbsProduct", "(x, w []float64) float64")
	a, b, absMask := slice("x"), slice("w"), x.constant(allButSign, 6)
	x.zero(0, 4)
	// The order of VMAXPD's operands makes it pass over a NaN.
	x.loop(length("x"), 4, func(p vectorSlot) { VMAXPD(x.v(p.slot), p.absProduct(a, b, absMask), x.v(p.slot)) })
	x.reduce(4, VMAXPD)
}

// The predicates of VCMPPD that are false for a NaN.
const (
	greater = U8(0x1e)
	ordered = U8(0x07)
)

func (x isa) firstAbove() {
	x.function("firstAbove", "(x, w []float64, t float64) int")
	a, b, absMask, t := slice("x"), slice("w"), x.constant(allButSign, 6), x.broadcast("t", 7)
	hits, start := GP64(), GP64()
	x.loop(length("x"), 4, func(p vectorSlot) {
		if x.wide() {
			VCMPPD(greater, t, p.absProduct(a, b, absMask), reg.K2)
			KMOVW(reg.K2, hits.As32())
		} else {
			VCMPPD(greater, t, p.absProduct(a, b, absMask), x.v(0))
			VMOVMSKPD(x.v(0), hits.As32())
		}
		LEAQ(Mem{Base: p.index, Disp: p.slot * x.lanes()}, start)
		TESTQ(hits, hits)
		JNE(LabelRef("found"))
	})
	Store(length("x"), ReturnIndex(0))
	leave()
	Label("found")
	TZCNTQ(hits, hits)
	ADDQ(hits, start)
	Store(start, ReturnIndex(0))
	leave()
}

// turn sets (out, b) = (c·a + s·b, c·b − s·a).
func turn(out, a, b, c, s Op) {
	VMULPD(b, s, out)
	VMULPD(b, c, b)
	VFMADD231PD(a, c, out)
	VFNMADD231PD(a, s, b)
}

func (x isa) rotate() {
	x.function("rotate", "(x, y []float64, c, s float64)")
	a, b, c, s := slice("x"), slice("y"), x.broadcast("c", 0), x.broadcast("s", 1)
	x.loop(length("x"), 2, func(p vectorSlot) {
		turn(x.v(4), p.read(a, 2), p.read(b, 3), c, s)
		p.write(x.v(4), a)
		p.write(x.v(3), b)
	})
	leave()
}

// rotateChain keeps the row that two successive rotations share in registers.
func (x isa) rotateChain() {
	x.function("rotateChain", "(data []float64, stride, cols int, rotations []float64)")
	data, stride := slice("data"), byteStride("stride", 8)
	c, s, next, out := x.v(8), x.v(9), 10, x.v(11)
	labels := 0
	x.loopGroups(integer("cols"), 8, func(group []vectorSlot) {
		labels++
		top := fmt.Sprint("turn", labels)
		row, below := Mem{Base: copyOf(data.Base)}, Mem{Base: GP64()}
		rotations, left := slice("rotations"), length("rotations")
		for _, p := range group {
			p.read(row, p.slot)
		}
		Label(top)
		LEAQ(row.Idx(stride, 1), below.Base)
		VBROADCASTSD(rotations, c)
		VBROADCASTSD(rotations.Offset(8), s)
		for _, p := range group {
			turn(out, x.v(p.slot), p.read(below, next), c, s)
			p.write(out, row)
			VMOVAPD(x.v(next), x.v(p.slot))
		}
		MOVQ(below.Base, row.Base)
		ADDQ(U8(16), rotations.Base)
		SUBQ(U8(2), left)
		JG(LabelRef(top))
		for _, p := range group {
			p.write(x.v(p.slot), row)
		}
	})
	leave()
}

func (x isa) reflectRow() {
	x.function("reflectRow", "(row, v, w, u, image []float64, vi, wi, ui float64) float64")
	row, v, w, u, image := slice("row"), slice("v"), slice("w"), slice("u"), slice("image")
	vi, wi, ui := x.broadcast("vi", 2), x.broadcast("wi", 3), x.broadcast("ui", 4)
	x.zero(0, 2)
	x.loop(length("row"), 2, func(p vectorSlot) {
		entry := p.read(row, 5)
		VFNMADD231PD(p.operand(w, 6), vi, entry)
		VFNMADD231PD(p.operand(v, 6), wi, entry)
		VFMADD231PD(p.operand(u, 6), entry, x.v(p.slot))
		VFMADD231PD(entry, ui, p.read(image, 6))
		p.write(entry, row)
		p.write(x.v(6), image)
	})
	x.reduce(2, VADDPD)
}

func (x isa) downweight() {
	x.function("downweight", "(weights, x, limits []float64, t float64)")
	weights, values, limits := slice("weights"), slice("x"), slice("limits")
	t, one := x.broadcast("t", 0), x.constant(math.Float64bits(1), 1)
	x.loop(length("x"), 2, func(p vectorSlot) {
		value, weight := p.read(values, 2), x.v(3)
		VMULPD(p.operand(limits, 3), t, weight)
		VDIVPD(value, weight, weight)
		VMULPD(weight, weight, weight)
		VMINPD(one, weight, weight)
		if x.wide() {
			VCMPPD(ordered, value, value, reg.K2)
			VMOVAPD_Z(weight, reg.K2, weight)
			VMULPD_Z(weight, value, reg.K2, value)
		} else {
			VCMPPD(ordered, value, value, x.v(4))
			VANDPD(x.v(4), weight, weight)
			VANDPD(x.v(4), value, value)
			VMULPD(weight, value, value)
		}
		p.write(weight, weights)
		p.write(value, values)
	})
	leave()
}

func (x isa) mulEach() {
	x.function("mulEach", "(x, w []float64)")
	a, b := slice("x"), slice("w")
	x.loop(length("x"), 4, func(p vectorSlot) {
		VMULPD(p.operand(b, 1), p.read(a, 0), x.v(0))
		p.write(x.v(0), a)
	})
	leave()
}

func (x isa) softThreshold() {
	x.function("softThreshold", "(x, w []float64, t float64) float64")
	values, weights, t, absMask := slice("x"), slice("w"), x.broadcast("t", 2), x.constant(allButSign, 3)
	x.zero(0, 2)
	x.loop(length("x"), 2, func(p vectorSlot) {
		value, weight, cut, size := p.read(values, 4), p.read(weights, 5), x.v(6), x.v(7)
		VMULPD(weight, t, cut)
		VANDPD(absMask, value, size)
		VMINPD(size, cut, cut)
		VSUBPD(cut, size, size)
		VFMADD231PD(size, weight, x.v(p.slot))
		VANDNPD(value, absMask, size)
		VORPD(size, cut, cut)
		VSUBPD(cut, value, value)
		p.write(value, values)
	})
	x.reduce(2, VADDPD)
}
