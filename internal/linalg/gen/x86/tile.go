package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build" //nolint:revive // avo reads as assembly only without a prefix
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // avo reads as assembly only without a prefix
	"github.com/mmcloughlin/avo/reg"
)

// tileRows is the height of a whole tile on every processor.
const tileRows = 6

// tileType spells out linalg's tile; the package compiles only while the two agree.
const tileType = "struct{a, b, c *float64; aRow, aStep, bStep, cRow, height, width, depth int; alpha, beta float64}"

// tile emits the part of the product kernel for tiles of one height and number of vectors.
// The last vector of each row is masked.
func (x isa) tile(t gotypes.Component, rows, vectors int) {
	field := func(name string) reg.Register { return Load(t.Field(name), GP64()) }
	sum := func(i, j int) Op { return x.v(i*vectors + j) }
	spare := tileRows * x.tileVectors // the first register after the sums
	scalar := x.v(spare + x.tileVectors)
	label := func(name string) string { return fmt.Sprintf("%s%dx%d", name, rows, vectors) }

	Label(label("tile"))
	c := newRowSet(field("c"), field("cRow"), rows)
	for i := range rows {
		for offset := 0; offset < vectors*x.bytes; offset += 64 {
			PREFETCHT0(c.row(i).Offset(offset))
		}
	}
	x.zero(0, rows*vectors)
	a, aStep := newRowSet(field("a"), field("aRow"), rows), field("aStep")
	b, bStep, depth := Mem{Base: field("b")}, field("bStep"), field("depth")
	Label(label("step"))
	for j := range vectors {
		x.load(b.Offset(j*x.bytes), spare+j, j == vectors-1)
	}
	for i := range rows {
		VBROADCASTSD(a.row(i), scalar)
		for j := range vectors {
			VFMADD231PD(x.v(spare+j), scalar, sum(i, j))
		}
	}
	a.advance(aStep)
	ADDQ(bStep, b.Base)
	DECQ(depth)
	JNE(LabelRef(label("step")))

	each := func(do func(sum Op, entry Mem, last bool)) {
		for i := range rows {
			for j := range vectors {
				do(sum(i, j), c.row(i).Offset(j*x.bytes), j == vectors-1)
			}
		}
	}
	VBROADCASTSD(address(t.Field("alpha")), scalar)
	each(func(sum Op, _ Mem, _ bool) { VMULPD(scalar, sum, sum) })
	CMPQ(address(t.Field("beta")), U8(0))
	JE(LabelRef(label("store")))
	VBROADCASTSD(address(t.Field("beta")), scalar)
	each(func(sum Op, entry Mem, last bool) { VFMADD231PD(x.load(entry, spare, last), scalar, sum) })
	Label(label("store"))
	if !x.wide() { // AVX2's masked stores are slow on some processors
		TESTQ(U32(x.lanes()-1), address(t.Field("width")))
		JNE(LabelRef(label("ragged")))
		each(func(sum Op, entry Mem, _ bool) { x.store(sum, entry, false) })
		leave()
		Label(label("ragged"))
	}
	each(x.store)
	leave()
}

// multiply emits the product kernel: a switch on the tile's shape, and the code for each shape.
func (x isa) multiply() {
	x.function("multiply", "(t *"+tileType+")")
	t := Dereference(Param("t"))
	last := GP64()
	MOVQ(address(t.Field("width")), last)
	DECQ(last)
	ANDQ(U8(x.lanes()-1), last)
	INCQ(last)
	x.setMask(last)
	for rows := tileRows; rows > 0; rows-- {
		Label(fmt.Sprint("height", rows))
		if rows > 1 {
			CMPQ(address(t.Field("height")), U8(rows))
			JL(LabelRef(fmt.Sprint("height", rows-1)))
		}
		for vectors := x.tileVectors; vectors > 1; vectors-- {
			CMPQ(address(t.Field("width")), U8((vectors-1)*x.lanes()))
			JG(LabelRef(fmt.Sprintf("tile%dx%d", rows, vectors)))
		}
		for vectors := 1; vectors <= x.tileVectors; vectors++ {
			x.tile(t, rows, vectors)
		}
	}
}
