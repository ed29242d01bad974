package linalg

// Lanes is the number of coordinates that Sweep takes at a time.
const Lanes = 16

// TileIndex returns where Sweep's block holds entry (i, j). The matrix is symmetric and cut into
// Lanes × Lanes tiles, of which only those on and below the diagonal are read. Each is contiguous,
// and so is each row of tiles, which has capacity for stride columns.
func TileIndex(stride, i, j int) int {
	const within = Lanes - 1
	return i&^within*stride + (j&^within+i&within)*Lanes + j&within
}

// Sweep makes one pass of lasso coordinate descent over k = len(gradient) coordinates, a multiple of
// Lanes. block holds a symmetric k×k matrix, laid out by [TileIndex]; with a unit diagonal each
// move is exact. For each i in turn,
//
//	δ = max(gradient[i]−threshold[i], min(−beta[i], gradient[i]+threshold[i]))
//
// is added to beta[i] and step[i], and δ times row i of the matrix is subtracted from gradient.
// step has 2k entries, of which the last k are working space.
// It is fastest when block starts at a multiple of 64 bytes.
func Sweep(block []float32, stride int, gradient, beta, step, threshold []float32) {
	k := len(gradient)
	if k == 0 {
		return
	}
	mustMatch(k%Lanes == 0 && stride >= k)
	kernels.sweep(block[:TileIndex(stride, k-1, k-1)+1], stride, gradient, beta[:k], step[:k], threshold[:k], step[k:2*k])
}

// sweepGo keeps each −δ in decrements. A coordinate catches up with those of the earlier tiles just
// before it moves, so that only the entries up to its own tile are read.
func sweepGo(block []float32, stride int, gradient, beta, step, threshold, decrements []float32) {
	entries := func(i, j int) *[Lanes]float32 { return (*[Lanes]float32)(block[TileIndex(stride, i, j):]) }
	for i := range gradient {
		for j := 0; j+Lanes <= i; j += Lanes {
			row, earlier := entries(i, j), (*[Lanes]float32)(decrements[j:])
			var sum float32
			for l, v := range row {
				sum += v * earlier[l]
			}
			gradient[i] += sum
		}
		decrement := min(threshold[i]-gradient[i], max(beta[i], -threshold[i]-gradient[i]))
		if decrements[i] = decrement; decrement == 0 {
			continue
		}
		beta[i] -= decrement
		step[i] -= decrement
		for j := 0; j <= i; j += Lanes {
			gradients := (*[Lanes]float32)(gradient[j:])
			for l, v := range entries(i, j) {
				gradients[l] += decrement * v
			}
		}
	}
}

// Extrapolate sets (x, last) = (x + momentum·(x − last), x), and returns ‖x − last‖² as it was before.
// x's length is a multiple of Lanes.
func Extrapolate(x, last []float32, momentum float32) float32 {
	if len(x) == 0 {
		return 0
	}
	mustMatch(len(x)%Lanes == 0)
	return kernels.extrapolate(x, last[:len(x)], momentum)
}

func extrapolateGo(x, last []float32, momentum float32) (squares float32) {
	for i, v := range x {
		step := v - last[i]
		x[i], last[i] = v+momentum*step, v
		squares += step * step
	}
	return squares
}
