package main

// sweep emits a pass of coordinate descent, sixteen coordinates at a time. It works with
// decrement = −δ = min(limit − gradient, max(beta, −limit − gradient)). A group first catches up with the
// earlier groups' decrements, then finds its own, and then passes them back.
func sweep() {
	const (
		gradient, beta, step, limit, saved  = 0, 1, 2, 3, 4 // pointers
		rows, stride, first, column, cursor = 5, 6, 7, 8, 9
		address                             = 10
	)
	const ( // the first of four vectors each
		gradients, betas, limits, negated, decrements, row = 0, 4, 8, 12, 16, 20
		upper, decrement, zeros, earlier                   = 24, 25, 26, 28
	)
	move := func(pointer, offset int, do func(p vectorSlot)) {
		emit("ADD R%d, R%d, R%d", offset, pointer, address)
		for slot := range 4 {
			do(vectorSlot{slot: slot})
		}
	}
	load := func(pointer, offset, to int) {
		move(pointer, offset, func(p vectorSlot) { p.read(address, to+p.slot) })
	}
	store := func(pointer, offset, from int) {
		move(pointer, offset, func(p vectorSlot) { p.write(from+p.slot, address) })
	}
	entries := func(i, slot int) int { return vectorSlot{slot: 4*i + slot}.read(cursor, row+slot) }
	// update applies a tile's rows to sixteen entries of gradient, calling before ahead of each.
	update := func(before func(i int)) {
		for i := range 16 {
			from := decrements + i/4
			if before != nil {
				before(i)
				from = decrement
			}
			for slot := range 4 {
				mulAddLane(gradients+slot, entries(i, slot), from, i%4)
			}
		}
		store(gradient, column, gradients)
	}
	// eachEarlier leaves the cursor at the tile on the diagonal.
	eachEarlier := func(name string, body func()) {
		emit("MOVD ZR, R%d", column)
		label(name)
		emit("ADD R%d<<4, R%d, R%d", column, rows, cursor)
		emit("CMP R%d, R%d", first, column)
		emit("BEQ " + name + "ed")
		body()
		emit("ADD $64, R%d", column)
		emit("B " + name)
		label(name + "ed")
	}

	function("sweep", 152)
	slices(32, "gradient", "beta", "step", "limit", "decrements")
	emit("LSL $2, R%d", left)
	emit("MOVD block_base+0(FP), R%d", rows)
	emit("MOVD stride+24(FP), R%d", stride)
	emit("MOVD ZR, R%d", first)
	zero(zeros, zeros+1)

	label("group")
	zero(0, 16)
	eachEarlier("gather", func() {
		load(saved, column, earlier)
		for slot := range 4 {
			for i := range 16 {
				mulAdd.single(i, entries(i, slot), earlier+slot)
			}
		}
	})
	for _, count := range []int{8, 4} {
		for i := range count {
			addPairs.single(i, 2*i, 2*i+1)
		}
	}
	move(gradient, first, func(p vectorSlot) { add.single(gradients+p.slot, gradients+p.slot, p.read(address, row)) })

	load(beta, first, betas)
	load(limit, first, limits)
	for q := range 4 {
		subtract.single(negated+q, zeros, limits+q)
	}
	update(func(i int) {
		q := i / 4
		subtract.single(decrement, negated+q, gradients+q)
		subtract.single(upper, limits+q, gradients+q)
		larger.single(decrement, decrement, betas+q)
		smaller.single(decrement, decrement, upper)
		emit("VMOV V%d.S[%d], V%d.S[%d]", decrement, i%4, decrements+q, i%4)
	})
	store(saved, first, decrements)
	for _, pointer := range []int{beta, step} {
		move(pointer, first, func(p vectorSlot) {
			subtract.single(row, p.read(address, row), decrements+p.slot)
			p.write(row, address)
		})
	}

	eachEarlier("scatter", func() {
		load(gradient, column, gradients)
		update(nil)
	})
	emit("ADD R%d<<6, R%d", stride, rows)
	emit("ADD $64, R%d", first)
	emit("CMP R%d, R%d", left, first)
	emit("BLT group")
	emit("RET")
}

// extrapolate emits the step of momentum between two sweeps.
func extrapolate() {
	const squares, momentum, entries, move = 0, 1, 2, 3
	function("extrapolate", 60)
	slices(0, "x", "last")
	emit("FMOVS momentum+48(FP), F%d", momentum)
	zero(squares, squares+1)
	label("vector")
	var p vectorSlot
	subtract.single(move, p.read(0, entries), p.read(1, move))
	p.write(entries, 1)
	mulAddLane(entries, move, momentum, 0)
	p.write(entries, 0)
	mulAdd.single(squares, move, move)
	emit("ADD $16, R0")
	emit("ADD $16, R1")
	emit("SUBS $4, R%d", left)
	emit("BGT vector")
	addPairs.single(squares, squares, squares)
	addPairs.single(squares, squares, squares)
	emit("FMOVS F%d, ret+56(FP)", squares)
	emit("RET")
}
