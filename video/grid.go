package video

// A grid divides a frame into square cells, numbered row by row. Those at the border may be smaller.
type grid struct {
	width, height int // in pixels
	cellSize      int // even, so that no chroma sample is in two cells
	columns, rows int
}

// newGrid returns a grid whose cells have a side of unitCount units.
func (l layout) newGrid(unitCount int) grid {
	size := unitCount * l.getUnit()
	return grid{l.width, l.height, size, (l.width + size - 1) / size, (l.height + size - 1) / size}
}

func (g grid) countCells() int { return g.columns * g.rows }

func (g grid) getCell(x, y int) int { return y/g.cellSize*g.columns + x/g.cellSize }

// appendRuns appends the pixels of a cell to runs.
func (g grid) appendRuns(runs []run, cell int) []run {
	left, top := cell%g.columns*g.cellSize, cell/g.columns*g.cellSize
	for y := top; y < min(top+g.cellSize, g.height); y++ {
		runs = append(runs, run{y, left, min(left+g.cellSize, g.width)})
	}
	return runs
}

// applyBoxFilter returns each cell's mean of values over the cells within radius.
func (g grid) applyBoxFilter(values []float32, radius int) []float32 {
	stride := g.columns + 1
	sums := make([]float64, stride*(g.rows+1)) // the summed-area table
	for row := range g.rows {
		rowSum := 0.0
		for column, value := range values[row*g.columns:][:g.columns] {
			rowSum += float64(value)
			sums[(row+1)*stride+column+1] = sums[row*stride+column+1] + rowSum
		}
	}
	means := make([]float32, len(values))
	for row := range g.rows {
		top, bottom := max(row-radius, 0), min(row+radius+1, g.rows)
		for column := range g.columns {
			left, right := max(column-radius, 0), min(column+radius+1, g.columns)
			sum := sums[bottom*stride+right] - sums[bottom*stride+left] - sums[top*stride+right] + sums[top*stride+left]
			means[row*g.columns+column] = float32(sum) / float32((bottom-top)*(right-left))
		}
	}
	return means
}

// forEachNeighbor visits a cell and the up to eight cells around it.
func (g grid) forEachNeighbor(cell int, visit func(neighbor int)) {
	column, row := cell%g.columns, cell/g.columns
	for y := max(row-1, 0); y <= min(row+1, g.rows-1); y++ {
		for x := max(column-1, 0); x <= min(column+1, g.columns-1); x++ {
			visit(y*g.columns + x)
		}
	}
}
