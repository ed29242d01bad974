package linalg

import (
	"cmp"
	"math"
	"slices"

	"github.com/varfit/varfit/internal/parallel"
)

const (
	maxLeafSize     = 32 // up to which the QR iteration is faster than dividing
	minParallelSize = 96
)

// divideAndConquer overwrites t's diagonal with its eigenvalues, in no particular order, and the zero matrix
// vectors with the eigenvectors as rows (Cuppen, 1981). t is a sum of two halves and a rank-one matrix,
// so the halves' eigenvectors reduce it to a diagonal matrix plus a rank-one update.
// Both scratch matrices have the shape of vectors.
func (t tridiagonal) divideAndConquer(vectors Matrix, scratch [2]Matrix) {
	n := len(t.diagonal)
	if n <= maxLeafSize {
		for i := range n {
			vectors.Set(i, i, 1)
		}
		t.diagonalize(vectors)
		return
	}
	half := roundUp(n/2, 4) // whole vectors
	coupling := t.offDiagonal[half-1]
	t.diagonal[half-1] -= math.Abs(coupling)
	t.diagonal[half] -= math.Abs(coupling)
	t.offDiagonal[half-1] = 0
	bounds := [3]int{0, half, n}
	runTasks(2, n, func(k int) {
		from, to := bounds[k], bounds[k+1]
		corner := func(m Matrix) Matrix { return m.Slice(from, to, from, to) }
		tridiagonal{t.diagonal[from:to], t.offDiagonal[from:to]}.divideAndConquer(corner(vectors), [2]Matrix{corner(scratch[0]), corner(scratch[1])})
	})

	update := rankOneUpdate{values: t.diagonal, vectors: vectors, weight: 2 * math.Abs(coupling), z: make([]float64, n), halves: make([]uint8, n)}
	for i := range n {
		if i < half {
			update.z[i], update.halves[i] = vectors.At(i, half-1)/math.Sqrt2, firstHalf
		} else {
			update.z[i], update.halves[i] = math.Copysign(1, coupling)*vectors.At(i, half)/math.Sqrt2, secondHalf
		}
	}
	update.merge(update.deflate(), half, scratch)
}

// runTasks runs the tasks of a problem of the given size, on every core if it is large.
func runTasks(count, size int, task func(k int)) {
	if size >= minParallelSize {
		parallel.Do(count, func(_, k int) { task(k) })
		return
	}
	for k := range count {
		task(k)
	}
}

// rankOneUpdate is the matrix diag(values) + weight·zzᵀ in the basis of the rows of vectors.
type rankOneUpdate struct {
	values, z []float64
	weight    float64
	vectors   Matrix
	halves    []uint8 // by row of vectors, the halves in which it is not zero
}

const (
	firstHalf = 1 << iota
	secondHalf
)

// deflate returns, in ascending order of value, the rows that the update changes. The others are eigenvectors
// already, because their entry of z is negligible or a rotation with a row of nearly the same value makes it so.
func (u rankOneUpdate) deflate() (rows []int) {
	order := make([]int, len(u.values))
	largest := u.weight
	for i := range order {
		order[i] = i
		largest = max(largest, math.Abs(u.values[i]))
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(u.values[i], u.values[j]) })
	negligible := max(2*epsilon*largest, epsilon*epsilon) // the whole matrix has entries near 1
	for _, i := range order {
		if u.weight*math.Abs(u.z[i]) <= negligible {
			continue
		}
		if len(rows) > 0 {
			last := rows[len(rows)-1]
			length := math.Sqrt(u.z[i]*u.z[i] + u.z[last]*u.z[last])
			c, s := u.z[i]/length, -u.z[last]/length
			if gap := u.values[i] - u.values[last]; math.Abs(gap*c*s) <= negligible {
				Rotate(u.vectors.Row(last), u.vectors.Row(i), c, s)
				u.values[last] += s * s * gap
				u.values[i] -= s * s * gap
				u.z[i] = length
				u.halves[i] |= u.halves[last]
				rows = rows[:len(rows)-1]
			}
		}
		rows = append(rows, i)
	}
	return rows
}

// merge replaces the given rows' values and vectors with those of the updated matrix.
func (u rankOneUpdate) merge(rows []int, half int, scratch [2]Matrix) {
	count := len(rows)
	if count == 0 {
		return
	}
	equation := secularEquation{poles: make([]float64, count), residues: make([]float64, count)}
	signs := make([]float64, count)
	for k, i := range rows {
		equation.poles[k], equation.residues[k], signs[k] = u.values[i], u.weight*u.z[i]*u.z[i], u.z[i]
	}
	rotation := scratch[0].Slice(0, count, 0, count)
	roots := equation.computeEigenvectors(rotation, signs)

	// Ordering the rows by their nonzero halves makes each half of the result one product without zero blocks.
	var order []int
	var ends []int
	for _, halves := range []uint8{firstHalf, firstHalf | secondHalf, secondHalf} {
		for k, i := range rows {
			if u.halves[i] == halves {
				order = append(order, k)
			}
		}
		ends = append(ends, len(order))
	}
	old, buffer := scratch[1].rowRange(0, count), make([]float64, count)
	for position, k := range order {
		copy(old.Row(position), u.vectors.Row(rows[k]))
		row := rotation.Row(position)
		copy(buffer, row)
		for l, source := range order {
			row[l] = buffer[source]
		}
	}
	u.moveDeflatedLast(rows)
	copy(u.values, roots)
	n := u.vectors.Cols
	Gemm(u.vectors.Slice(0, count, 0, half), 1, rotation.Slice(0, count, 0, ends[1]), false, old.Slice(0, ends[1], 0, half), false, 0)
	Gemm(u.vectors.Slice(0, count, half, n), 1, rotation.Slice(0, count, ends[0], count), false, old.Slice(ends[0], count, half, n), false, 0)
}

// moveDeflatedLast frees the leading len(rows) values and vectors, overwriting those of the given rows.
func (u rankOneUpdate) moveDeflatedLast(rows []int) {
	isUpdated := make([]bool, len(u.values))
	for _, i := range rows {
		isUpdated[i] = true
	}
	target := len(rows)
	for i := range rows {
		if isUpdated[i] {
			continue
		}
		for !isUpdated[target] {
			target++
		}
		u.values[target] = u.values[i]
		copy(u.vectors.Row(target), u.vectors.Row(i))
		target++
	}
}
