package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo reads as assembly only without a prefix
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // avo reads as assembly only without a prefix
	"github.com/mmcloughlin/avo/reg"
)

// declareCounting lays out the 32-bit integers 0 to 15, which select lanes.
func declareCounting() Mem {
	table := GLOBL("counting", RODATA|NOPTR)
	for i := range 16 {
		DATA(4*i, U32(i))
	}
	return table
}

// A block's tiles have this many rows, each of this many bytes.
const sweepRows, tileRowBytes = 16, 64

// tileRow addresses the i-th row after the one at a cursor.
func tileRow(cursor reg.Register, i int) Mem { return Mem{Base: cursor, Disp: i * tileRowBytes} }

// sweep emits a pass of coordinate descent, one vector of coordinates at a time. It works with
// decrement = −δ = min(limit − gradient, max(beta, −limit − gradient)), and register i holds coordinate i's
// decrement in every lane.
//
// A group reads only its rows' entries up to the diagonal, twice: to catch up with the earlier
// groups' decrements, and then, from the nearest cache, to pass its own back to them.
func (x isa) sweep(counting Mem) {
	x.function("sweep", "(block []float32, stride int, gradient, beta, step, limit, decrements []float32)")
	lanes := x.bytes / 4
	first := GP64() // the group's first coordinate
	XORQ(first, first)
	here := func(name string) Mem { return slice(name).Idx(first, 4) }
	stride, gradient, decrements := byteStride("stride", 4), slice("gradient"), slice("decrements")

	Label("group")
	rows := slice("block").Base
	ADDQ(x.offset(first, stride, tileRowBytes), rows)
	tileBytes := GP64()
	MOVQ(U32(tileRowBytes), tileBytes)
	at := func(column reg.Register) reg.Register {
		cursor := x.offset(column, tileBytes, 4)
		ADDQ(rows, cursor)
		return cursor
	}
	eachEarlier := func(name string, body func(column, cursor reg.Register)) {
		column, cursor, step := GP64(), copyOf(rows), GP64()
		XORQ(column, column)
		const tileSize = sweepRows * tileRowBytes
		firstStep := tileSize
		if !x.wide() { // a tile row holds two vectors, so the steps alternate
			firstStep = x.bytes
		}
		MOVQ(U32(firstStep), step)
		Label(name)
		body(column, cursor)
		ADDQ(step, cursor)
		if !x.wide() {
			XORQ(U32(firstStep^(tileSize-firstStep)), step)
		}
		ADDQ(U8(lanes), column)
		CMPQ(column, first)
		JL(LabelRef(name))
	}

	own, upper, lower := x.v(lanes+5), x.v(lanes), x.v(lanes+1)
	VMOVUPS(gradient.Idx(first, 4), own)
	TESTQ(first, first)
	JE(LabelRef("descend"))
	x.zero(0, lanes)
	eachEarlier("gather", func(column, cursor reg.Register) {
		VMOVUPS(decrements.Idx(column, 4), upper)
		for i := range lanes {
			VFMADD231PS(tileRow(cursor, i), upper, x.v(i))
		}
	})
	x.sumEach()
	VADDPS(x.v(0), own, own)
	VMOVUPS(own, gradient.Idx(first, 4))

	Label("descend")
	VMOVUPS(here("limit"), upper)
	x.zero(lanes+1, lanes+2)
	VSUBPS(upper, lower, lower)
	VSUBPS(own, upper, upper)
	VSUBPS(own, lower, lower)
	diagonal := at(first)
	x.descend(diagonal, here("beta"), decrements.Idx(first, 4), counting)
	x.applyDecrements(diagonal, gradient.Idx(first, 4))
	TESTQ(first, first)
	JE(LabelRef("next"))
	// This pass reads the first-level cache, so it also prefetches the next group's rows from the second.
	following := copyOf(first)
	ADDQ(U8(lanes), following)
	toNext := x.offset(following, stride, tileRowBytes)
	ADDQ(slice("block").Base, toNext)
	SUBQ(rows, toNext)
	eachEarlier("scatter", func(column, cursor reg.Register) {
		if !x.wide() {
			// Two steps share eight cache lines: the first takes the even ones, and the second the odd ones.
			line := copyOf(column)
			ANDQ(U8(lanes), line)
			LEAQ(Mem{Base: cursor, Index: line, Scale: 4}, line)
			for i := 0; i < lanes; i += 2 {
				PREFETCHT0(tileRow(line, i).Idx(toNext, 1))
			}
		}
		x.applyDecrements(cursor, gradient.Idx(column, 4))
	})

	Label("next")
	for _, name := range []string{"beta", "step"} {
		entries := here(name)
		VMOVUPS(entries, upper)
		VSUBPS(decrements.Idx(first, 4), upper, upper)
		VMOVUPS(upper, entries)
	}
	ADDQ(U8(lanes), first)
	CMPQ(first, length("gradient"))
	JL(LabelRef("group"))
	leave()
}

// offset returns the bytes to a row or column of a block: perWhole for each one in the tiles
// before its own, and perRest for each one before it in that tile.
func (x isa) offset(index, perWhole reg.Register, perRest int) reg.Register {
	whole := copyOf(index)
	if x.wide() { // a vector spans a tile
		IMULQ(perWhole, whole)
		return whole
	}
	rest := copyOf(index)
	ANDQ(U8(sweepRows-1), rest)
	SUBQ(rest, whole)
	IMULQ(perWhole, whole)
	IMUL3Q(U32(perRest), rest, rest)
	ADDQ(rest, whole)
	return whole
}

// sumEach sets lane i of register 0 to the sum of register i's lanes. Each round adds
// neighbours and so halves the registers: single lanes twice, and then fours of them.
func (x isa) sumEach() {
	const evens, odds, lows, highs = 0x88, 0xdd, 0x20, 0x31
	lanes := x.bytes / 4
	scratch := x.v(lanes)
	for count := lanes; count > 1; count /= 2 {
		for i := range count / 2 {
			a, b := x.v(2*i), x.v(2*i+1)
			switch {
			case count > lanes/4:
				VSHUFPS(U8(evens), b, a, scratch)
				VSHUFPS(U8(odds), b, a, a)
			case x.wide():
				VSHUFF32X4(U8(evens), b, a, scratch)
				VSHUFF32X4(U8(odds), b, a, a)
			default:
				VPERM2F128(U8(lows), b, a, scratch)
				VPERM2F128(U8(highs), b, a, a)
			}
			VADDPS(scratch, a, x.v(i))
		}
	}
}

// descend finds a group's decrements in turn, given the two bounds in the registers after the decrements'.
// A coordinate's bounds are broadcast one step early and then corrected for the latest decrement, so
// that each decrement follows from the last by only a multiply-add, a maximum and a minimum.
func (x isa) descend(diagonal reg.Register, beta, decrements, counting Mem) {
	lanes := x.bytes / 4
	upper, lower, myUpper, myLower, scratch := x.v(lanes), x.v(lanes+1), x.v(lanes+2), x.v(lanes+3), x.v(lanes+4)
	for i := range lanes {
		decrement := x.v(i)
		VBROADCASTSS(counting.Offset(4*i), scratch)
		VPERMPS(lower, scratch, myLower)
		VPERMPS(upper, scratch, myUpper)
		if i > 0 {
			VBROADCASTSS(tileRow(diagonal, i-1).Offset(4*i), scratch)
			VFNMADD231PS(scratch, x.v(i-1), myLower)
			VFNMADD231PS(scratch, x.v(i-1), myUpper)
			VMOVUPS(tileRow(diagonal, i-1), scratch)
			VFNMADD231PS(scratch, x.v(i-1), lower)
			VFNMADD231PS(scratch, x.v(i-1), upper)
		}
		VBROADCASTSS(beta.Offset(4*i), decrement)
		VMAXPS(myLower, decrement, decrement)
		VMINPS(myUpper, decrement, decrement)
		VMOVSS(xmm(i), decrements.Offset(4*i))
	}
}

// applyDecrements adds each row's vector, times its decrement, to a vector of gradient.
func (x isa) applyDecrements(cursor reg.Register, gradient Mem) {
	const chains = 4
	lanes := x.bytes / 4
	sum := func(i int) reg.Physical { return x.v(lanes + i%chains) }
	VMOVUPS(gradient, sum(0))
	for i := range lanes {
		if 0 < i && i < chains {
			VMULPS(tileRow(cursor, i), x.v(i), sum(i))
		} else {
			VFMADD231PS(tileRow(cursor, i), x.v(i), sum(i))
		}
	}
	VADDPS(sum(1), sum(0), sum(0))
	VADDPS(sum(3), sum(2), sum(2))
	VADDPS(sum(2), sum(0), sum(0))
	VMOVUPS(sum(0), gradient)
}

// extrapolate emits the step of momentum between two sweeps.
func (x isa) extrapolate() {
	x.function("extrapolate", "(x, last []float32, momentum float32) float32")
	squares, momentum, entries, move := x.v(0), x.v(1), x.v(2), x.v(3)
	VBROADCASTSS(address(Param("momentum")), momentum)
	x.zero(0, 1)
	i := GP64()
	XORQ(i, i)
	now, last, n := slice("x").Idx(i, 4), slice("last").Idx(i, 4), length("x")
	Label("vector")
	VMOVUPS(now, entries)
	VSUBPS(last, entries, move)
	VMOVUPS(entries, last)
	VFMADD231PS(move, momentum, entries)
	VMOVUPS(entries, now)
	VFMADD231PS(move, move, squares)
	ADDQ(U8(x.bytes/4), i)
	CMPQ(i, n)
	JL(LabelRef("vector"))

	if x.wide() {
		VEXTRACTF64X4(U8(1), squares, ymm(1))
		VADDPS(ymm(1), ymm(0), ymm(0))
	}
	VEXTRACTF128(U8(1), ymm(0), xmm(1))
	VADDPS(xmm(1), xmm(0), xmm(0))
	VHADDPS(xmm(0), xmm(0), xmm(0))
	VHADDPS(xmm(0), xmm(0), xmm(0))
	Store(xmm(0), ReturnIndex(0))
	leave()
}
