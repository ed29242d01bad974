package main

import "fmt"

const tileRows, tileCols = 6, 8

// The general registers of the product kernel. R1 to R6 point at the rows of a.
const (
	tile, b, c, aOffset, aStep, bStep, cRow, height, depth, scratch = 0, 7, 8, 9, 10, 11, 12, 13, 14, 15
)

// multiply emits the product kernel, with code for each width. A short tile repeats its last row.
func multiply() {
	function("multiply", 8)
	emit("MOVD t+0(FP), R%d", tile)
	field := func(name string, r int) { emit("MOVD tileLayout_"+name+"(R%d), R%d", tile, r) }
	field("a", 1)
	field("b", b)
	field("c", c)
	field("aRow", scratch)
	field("aStep", aStep)
	field("bStep", bStep)
	field("cRow", cRow)
	field("height", height)
	field("depth", depth)
	for i := 1; i < tileRows; i++ {
		emit("CMP $%d, R%d", i, height)
		emit("CSEL GT, R%d, ZR, R%d", scratch, scratch)
		emit("ADD R%d, R%d, R%d", scratch, i, i+1)
	}
	emit("MOVD ZR, R%d", aOffset)
	zero(0, tileRows*tileCols/2)
	field("width", scratch)
	for width := tileCols; width > 1; width-- {
		emit("CMP $%d, R%d", width, scratch)
		emit("BEQ width%d", width)
	}
	for width := 1; width <= tileCols; width++ {
		tileOfWidth(width)
	}
}

func tileOfWidth(width int) {
	const fromB, fromA = 24, 28 // the first of four vectors each
	sum := func(i int, p vectorSlot) int { return i*tileCols/2 + p.slot }
	var places []vectorSlot
	for j := 0; j < width; j += 2 {
		places = append(places, vectorSlot{slot: j / 2, half: j+1 == width})
	}

	label(fmt.Sprint("width", width))
	for _, p := range places {
		p.read(b, fromB+p.slot)
	}
	for i := range tileRows {
		emit("FMOVD (R%d)(R%d), F%d", 1+i, aOffset, fromA+i%4)
		for _, p := range places {
			mulAddScalar(sum(i, p), fromB+p.slot, fromA+i%4)
		}
	}
	emit("ADD R%d, R%d", aStep, aOffset)
	emit("ADD R%d, R%d", bStep, b)
	emit("SUBS $1, R%d", depth)
	emit("BNE width%d", width)

	const alpha, beta = fromA, fromA + 1
	broadcast("tileLayout_alpha(R0)", alpha)
	broadcast("tileLayout_beta(R0)", beta)
	emit("MOVD tileLayout_beta(R0), R%d", scratch)
	for i := range tileRows {
		for _, p := range places {
			mul.double(sum(i, p), sum(i, p), alpha)
		}
		emit("CBZ R%d, store%dx%d", scratch, i, width)
		for _, p := range places {
			mulAdd.double(sum(i, p), p.read(c, fromB), beta)
		}
		label(fmt.Sprintf("store%dx%d", i, width))
		for _, p := range places {
			p.write(sum(i, p), c)
		}
		emit("ADD R%d, R%d", cRow, c)
		emit("SUBS $1, R%d", height)
		emit("BEQ end%d", width)
	}
	label(fmt.Sprint("end", width))
	emit("RET")
}
