package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build" //nolint:revive // avo reads as assembly only without a prefix
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // avo reads as assembly only without a prefix
	"github.com/mmcloughlin/avo/reg"
)

// isa is what differs between AVX-512 and AVX2. Vector registers are numbered by hand, because
// avo's allocator would give AVX2 code the registers that only AVX-512 has.
type isa struct {
	name        string
	bytes       int // in a vector
	tileVectors int // across a tile of a product
	maskTable   Mem // AVX2 only
}

func avx512() isa { return isa{name: "AVX512", bytes: 64, tileVectors: 4} }
func avx2(maskTable Mem) isa {
	return isa{name: "AVX2", bytes: 32, tileVectors: 2, maskTable: maskTable}
}

// maskRegister is the vector register that AVX2 reserves for its mask. AVX-512 uses K1.
const maskRegister = 15

func (x isa) wide() bool { return x.bytes == 64 }

// lanes returns the number of float64 values in a vector.
func (x isa) lanes() int { return x.bytes / 8 }

// v returns vector register i.
func (x isa) v(i int) reg.Physical {
	if x.wide() {
		return reg.Vector.Lookup(reg.Index(i), reg.S512)
	}
	return ymm(i)
}

func ymm(i int) reg.Physical { return reg.Vector.Lookup(reg.Index(i), reg.S256) }
func xmm(i int) reg.Physical { return reg.Vector.Lookup(reg.Index(i), reg.S128) }

// function opens a kernel.
func (x isa) function(name, signature string) {
	TEXT(name+x.name, NOSPLIT, "func"+signature)
	Pragma("noescape")
}

func leave() {
	VZEROUPPER()
	RET()
}

func integer(name string) reg.Register { return Load(Param(name), GP64()) }
func length(name string) reg.Register  { return Load(Param(name).Len(), GP64()) }
func slice(name string) Mem            { return Mem{Base: Load(Param(name).Base(), GP64())} }

// byteStride loads a stride that counts elements of the given size, and converts it to bytes.
func byteStride(name string, size int) reg.Register {
	stride := integer(name)
	IMUL3Q(U32(size), stride, stride)
	return stride
}

func copyOf(r reg.Register) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// broadcast fills vector register i with a float64 parameter.
func (x isa) broadcast(name string, i int) Op {
	VBROADCASTSD(address(Param(name)), x.v(i))
	return x.v(i)
}

func address(c gotypes.Component) Mem {
	resolved, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

func (x isa) zero(from, to int) {
	for i := from; i < to; i++ {
		VXORPD(x.v(i), x.v(i), x.v(i))
	}
}

// constant fills vector register i with a pattern of 64 bits.
func (x isa) constant(pattern uint64, i int) Op {
	bits := GP64()
	MOVQ(U64(pattern), bits)
	VMOVQ(bits, xmm(i))
	VBROADCASTSD(xmm(i), x.v(i))
	return x.v(i)
}

// declareMaskTable lays out four set lanes and then four clear ones; a window on them is a mask.
func declareMaskTable() Mem {
	table := GLOBL("masks", RODATA|NOPTR)
	for i := range 4 {
		DATA(8*i, I64(-1))
	}
	DATA(56, I64(0))
	return table
}

// setMask makes masked loads and stores touch only the first count lanes.
func (x isa) setMask(count reg.Register) {
	scratch := GP64()
	if x.wide() {
		MOVQ(I32(-1), scratch)
		BZHIQ(count, scratch, scratch)
		KMOVW(scratch.As32(), reg.K1)
		return
	}
	back := copyOf(count)
	NEGQ(back)
	LEAQ(x.maskTable.Offset(32), scratch)
	VMOVUPD(Mem{Base: scratch, Index: back, Scale: 8}, ymm(maskRegister))
}

// load reads a vector into register i. Lanes outside the mask become zero.
func (x isa) load(from Mem, i int, masked bool) Op {
	switch {
	case !masked:
		VMOVUPD(from, x.v(i))
	case x.wide():
		VMOVUPD_Z(from, reg.K1, x.v(i))
	default:
		VMASKMOVPD(from, ymm(maskRegister), x.v(i))
	}
	return x.v(i)
}

func (x isa) store(from Op, to Mem, masked bool) {
	switch {
	case !masked:
		VMOVUPD(from, to)
	case x.wide():
		VMOVUPD(from, reg.K1, to)
	default:
		VMASKMOVPD(from, ymm(maskRegister), to)
	}
}

// A vectorSlot is one vector's position in a loop over equally long slices.
type vectorSlot struct {
	isa
	index  reg.Register // of the iteration's first element
	slot   int          // the vector's number within an unrolled iteration
	masked bool
}

func (p vectorSlot) in(s Mem) Mem          { return s.Idx(p.index, 8).Offset(p.slot * p.bytes) }
func (p vectorSlot) read(s Mem, i int) Op  { return p.load(p.in(s), i, p.masked) }
func (p vectorSlot) write(from Op, to Mem) { p.store(from, p.in(to), p.masked) }

// operand is read for a vector that is used once: it needs register i only under a mask.
func (p vectorSlot) operand(s Mem, i int) Op {
	if p.masked {
		return p.read(s, i)
	}
	return p.in(s)
}

// loop emits body for every vector of n elements: unroll at a time, then singly, then masked.
func (x isa) loop(n reg.Register, unroll int, body func(vectorSlot)) {
	x.loopGroups(n, unroll, func(group []vectorSlot) {
		for _, p := range group {
			body(p)
		}
	})
}

// loopGroups is loop for a body that takes all of an iteration's vectors at once. It uses up n.
func (x isa) loopGroups(n reg.Register, unroll int, body func([]vectorSlot)) {
	index := GP64()
	XORQ(index, index)
	for _, vectors := range slices.Compact([]int{unroll, 1}) {
		step := U32(vectors * x.lanes())
		top, end := fmt.Sprint("by", vectors), fmt.Sprint("after", vectors)
		var group []vectorSlot
		for slot := range vectors {
			group = append(group, vectorSlot{isa: x, index: index, slot: slot})
		}
		SUBQ(step, n)
		JL(LabelRef(end))
		Label(top)
		body(group)
		ADDQ(step, index)
		SUBQ(step, n)
		JGE(LabelRef(top))
		Label(end)
		ADDQ(step, n)
	}
	JE(LabelRef("done"))
	x.setMask(n)
	body([]vectorSlot{{isa: x, index: index, masked: true}})
	Label("done")
}

// reduce combines every lane of the first count vector registers, and returns the result.
func (x isa) reduce(count int, combine func(...Op)) {
	for ; count > 1; count /= 2 {
		for i := range count / 2 {
			combine(x.v(i+count/2), x.v(i), x.v(i))
		}
	}
	if x.wide() {
		VEXTRACTF64X4(U8(1), x.v(0), ymm(1))
		combine(ymm(1), ymm(0), ymm(0))
	}
	VEXTRACTF128(U8(1), ymm(0), xmm(1))
	combine(xmm(1), xmm(0), xmm(0))
	VPERMILPD(U8(1), xmm(0), xmm(1))
	combine(xmm(1), xmm(0), xmm(0))
	VZEROUPPER()
	Store(xmm(0), ReturnIndex(0))
	RET()
}

// rowSet addresses equally spaced rows through one pointer for every three.
type rowSet struct {
	pointers []reg.Register
	stride   reg.Register
}

func newRowSet(first, stride reg.Register, rows int) rowSet {
	set := rowSet{[]reg.Register{first}, stride}
	for i := 3; i < rows; i += 3 {
		next := GP64()
		LEAQ(set.row(i-1), next)
		ADDQ(stride, next)
		set.pointers = append(set.pointers, next)
	}
	return set
}

func (s rowSet) row(i int) Mem {
	start := Mem{Base: s.pointers[i/3]}
	if i%3 == 0 {
		return start
	}
	return start.Idx(s.stride, uint8(i%3))
}

func (s rowSet) advance(bytes Op) {
	for _, pointer := range s.pointers {
		ADDQ(bytes, pointer)
	}
}
