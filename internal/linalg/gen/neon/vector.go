package main

import "fmt"

const (
	unroll = 4  // vectors in an iteration
	left   = 16 // the register that counts the elements still to do
)

// slices loads the pointers of a kernel's leading slices into R0, R1 and so on, and the first
// one's length into left. They start at an offset among the arguments.
func slices(offset int, names ...string) {
	emit("MOVD "+names[0]+"_len+%d(FP), R%d", offset+8, left)
	for i, name := range names {
		emit("MOVD "+name+"_base+%d(FP), R%d", offset+24*i, i)
	}
}

// loop emits body for whole iterations, and then for each remaining element, advancing the pointers.
func loop(pointers int, body func(vectorSlot)) {
	stage := func(name, next string, elements int, places ...vectorSlot) {
		label(name)
		emit("CMP $%d, R%d", elements, left)
		emit("BLT " + next)
		for _, p := range places {
			body(p)
		}
		for r := range pointers {
			emit("ADD $%d, R%d", 8*elements, r)
		}
		emit("SUB $%d, R%d", elements, left)
		emit("B " + name)
	}
	stage("whole", "single", 2*unroll, vectorSlot{slot: 0}, vectorSlot{slot: 1}, vectorSlot{slot: 2}, vectorSlot{slot: 3})
	stage("single", "done", 1, vectorSlot{half: true})
	label("done")
}

// reduce combines the lanes of the first four vectors, and returns the result.
func reduce(pairs opcode, offset int) {
	pairs.double(0, 0, 1)
	pairs.double(2, 2, 3)
	pairs.double(0, 0, 2)
	pairs.double(0, 0, 0)
	emit("FMOVD F0, ret+%d(FP)", offset)
	emit("RET")
}

func dot() {
	function("dot", 56)
	slices(0, "x", "y")
	zero(0, unroll)
	loop(2, func(p vectorSlot) { mulAdd.double(p.slot, p.read(0, 4), p.read(1, 5)) })
	reduce(addPairs, 48)
}

func axpy() {
	function("axpy", 56)
	broadcast("alpha+0(FP)", 0)
	slices(8, "x", "y")
	loop(2, func(p vectorSlot) {
		mulAdd.double(p.read(1, 1), p.read(0, 2), 0)
		p.write(1, 1)
	})
	emit("RET")
}

func addRows(count int) {
	function(fmt.Sprintf("add%dRows", count), 104)
	slices(0, "dst")
	emit("MOVD data_base+24(FP), R10")
	emit("MOVD stride+48(FP), R11")
	emit("MOVD rows_base+56(FP), R12")
	emit("MOVD coef_base+80(FP), R13")
	for k := 1; k <= count; k++ {
		emit("MOVW %d(R12), R%d", 4*(k-1), k)
		emit("MUL R11, R%d", k)
		emit("ADD R%d<<3, R10, R%d", k, k)
		emit("FMOVD %d(R13), F%d", 8*(k-1), k)
	}
	loop(1+count, func(p vectorSlot) {
		p.read(0, 0)
		for k := 1; k <= count; k++ {
			mulAddScalar(0, p.read(k, 9), k)
		}
		p.write(0, 0)
	})
	emit("RET")
}

// sumRows keeps the whole sum in registers.
func sumRows() {
	const vectors, coef, entries = 16, 16, 17
	function("sumRows", 96)
	slices(48, "rows", "coef")
	emit("MOVD dst_base+0(FP), R2")
	emit("MOVD panel_base+24(FP), R3")
	zero(0, vectors)
	label("row")
	emit("MOVW.P 4(R0), R4")
	emit("ADD R4<<8, R3, R4")
	emit("FMOVD.P 8(R1), F%d", coef)
	for slot := range vectors {
		mulAddScalar(slot, vectorSlot{slot: slot}.read(4, entries), coef)
	}
	emit("SUBS $1, R%d", left)
	emit("BGT row")
	for slot := range vectors {
		vectorSlot{slot: slot}.write(slot, 2)
	}
	emit("RET")
}

// absProduct puts |x·w| in vector 4, given zeros in vector 6.
func absProduct(p vectorSlot) int {
	mul.double(4, p.read(0, 4), p.read(1, 5))
	distance.double(4, 4, 6)
	return 4
}

func maxAbsProduct() {
	function("maxAbsProduct", 56)
	slices(0, "x", "w")
	zero(0, 7)
	loop(2, func(p vectorSlot) { larger.double(p.slot, p.slot, absProduct(p)) })
	reduce(maxPairs, 48)
}

// firstAbove goes on one element at a time from an iteration that holds a hit.
func firstAbove() {
	function("firstAbove", 64)
	slices(0, "x", "w")
	broadcast("t+48(FP)", 7)
	zero(6, 7)
	loop(2, func(p vectorSlot) {
		greater.double(p.slot, absProduct(p), 7)
		switch {
		case p.half:
			emit("FMOVD F0, R2")
			emit("CBNZ R2, done")
		case p.slot == unroll-1:
			emit("VORR V1.B16, V0.B16, V0.B16")
			emit("VORR V3.B16, V2.B16, V2.B16")
			emit("VORR V2.B16, V0.B16, V0.B16")
			emit("VADDP V0.D2, V0.D2, V0.D2")
			emit("FMOVD F0, R2")
			emit("CBNZ R2, single")
		}
	})
	emit("MOVD x_len+8(FP), R2")
	emit("SUB R%d, R2", left)
	emit("MOVD R2, ret+56(FP)")
	emit("RET")
}

func rotate() {
	const c, s = 0, 1
	function("rotate", 64)
	slices(0, "x", "y")
	broadcast("c+48(FP)", c)
	broadcast("s+56(FP)", s)
	loop(2, func(p vectorSlot) {
		x, y := p.read(0, 2), p.read(1, 3)
		mul.double(4, y, s)
		mul.double(y, y, c)
		mulAdd.double(4, x, c)
		mulSub.double(y, x, s)
		p.write(4, 0)
		p.write(y, 1)
	})
	emit("RET")
}

func reflectRow() {
	const (
		row, v, w, u, image = 0, 1, 2, 3, 4 // pointers
		vi, wi, ui          = 4, 5, 6       // vectors
	)
	function("reflectRow", 152)
	slices(0, "row", "v", "w", "u", "image")
	broadcast("vi+120(FP)", vi)
	broadcast("wi+128(FP)", wi)
	broadcast("ui+136(FP)", ui)
	zero(0, unroll)
	loop(5, func(p vectorSlot) {
		entry := p.read(row, 7)
		mulSub.double(entry, p.read(w, 8), vi)
		mulSub.double(entry, p.read(v, 8), wi)
		mulAdd.double(p.slot, p.read(u, 8), entry)
		mulAdd.double(p.read(image, 8), entry, ui)
		p.write(entry, row)
		p.write(8, image)
	})
	reduce(addPairs, 144)
}

func downweight() {
	const t, one, weight, present = 0, 1, 2, 3
	function("downweight", 80)
	slices(0, "weights", "x", "limits")
	broadcast("t+72(FP)", t)
	broadcast("$(1.0)", one)
	loop(3, func(p vectorSlot) {
		value := p.read(1, 4)
		mul.double(weight, p.read(2, weight), t)
		div.double(weight, weight, value)
		mul.double(weight, weight, weight)
		smaller.double(weight, weight, one)
		equal.double(present, value, value)
		for _, v := range []int{weight, value} {
			emit("VAND V%d.B16, V%d.B16, V%d.B16", present, v, v)
		}
		mul.double(value, value, weight)
		p.write(weight, 0)
		p.write(value, 1)
	})
	emit("RET")
}

func mulEach() {
	function("mulEach", 48)
	slices(0, "x", "w")
	loop(2, func(p vectorSlot) {
		mul.double(0, p.read(0, 0), p.read(1, 1))
		p.write(0, 0)
	})
	emit("RET")
}

func softThreshold() {
	const t, zeros, limit, cut = 4, 5, 6, 7
	function("softThreshold", 64)
	slices(0, "x", "w")
	broadcast("t+48(FP)", t)
	zero(0, unroll)
	zero(zeros, zeros+1)
	loop(2, func(p vectorSlot) {
		value, weight := p.read(0, 8), p.read(1, 9)
		mul.double(limit, weight, t)
		smaller.double(cut, value, limit)
		subtract.double(limit, zeros, limit)
		larger.double(cut, cut, limit)
		subtract.double(value, value, cut)
		p.write(value, 0)
		distance.double(value, value, zeros)
		mulAdd.double(p.slot, value, weight)
	})
	reduce(addPairs, 56)
}
