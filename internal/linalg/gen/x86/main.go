// Command x86 writes package linalg's amd64 assembly. Each kernel is described once, and emitted
// for both AVX-512 and AVX2. Run it with go generate in that package.
package main

import "github.com/mmcloughlin/avo/build"

func main() {
	maskTable, counting := declareMaskTable(), declareCounting()
	for _, x := range []isa{avx512(), avx2(maskTable)} {
		x.multiply()
		x.dot()
		x.axpy()
		x.scale()
		x.addRows(4)
		x.addRows(8)
		x.sumRows()
		x.maxAbsProduct()
		x.firstAbove()
		x.rotate()
		x.rotateChain()
		x.reflectRow()
		x.downweight()
		x.mulEach()
		x.softThreshold()
		x.sweep(counting)
		x.extrapolate()
	}
	avx2(maskTable).addSingleRows()
	build.Generate()
}
