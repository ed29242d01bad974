package solve

import (
	"errors"
	"fmt"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// Moments is the least-squares loss of m predictors and d responses, held as their second moments.
// Its cost does not depend on the number of rows. It is safe for concurrent use.
type Moments struct {
	gram        linalg.Matrix // XᵀX/n, m×m
	cross       linalg.Matrix // XᵀY/n, m×d
	meanSquares []float64     // ‖y_j‖²/n

	lipschitzOnce sync.Once
	lipschitz     float64
}

// NewMoments returns the loss with gram = XᵀX/n (m×m), cross = XᵀY/n (m×d) and meanSquares[j] = ‖y_j‖²/n.
// It shares their memory, which must not change while it is in use, and fails if their shapes disagree.
func NewMoments(gram, cross *mat.Dense, meanSquares []float64) (*Moments, error) {
	g, c := linalg.From(gram), linalg.From(cross)
	if c.Rows == 0 || c.Cols == 0 {
		return nil, errEmpty
	}
	if g.Rows != c.Rows || g.Cols != c.Rows || len(meanSquares) != c.Cols {
		return nil, fmt.Errorf("%d×%d cross moments need a %d×%d Gram matrix and %d mean squares, not %d×%d and %d",
			c.Rows, c.Cols, c.Rows, c.Rows, c.Cols, g.Rows, g.Cols, len(meanSquares))
	}
	return &Moments{gram: g, cross: c, meanSquares: meanSquares}, nil
}

var errEmpty = errors.New("a loss needs at least one predictor, one response and one row")

// MomentsOf returns the loss ‖Y − XΓ‖²/2n of x (n×m) and y (n×d), which it neither centers nor keeps.
// It fails if their numbers of rows differ.
func MomentsOf(x, y *mat.Dense) (*Moments, error) {
	xs, ys := linalg.From(x), linalg.From(y)
	if err := checkSample(xs.Rows, ys.Rows); err != nil {
		return nil, err
	}
	scale := 1 / float64(xs.Rows)
	gram, cross, meanSquares := linalg.New(xs.Cols, xs.Cols), linalg.New(xs.Cols, ys.Cols), make([]float64, ys.Cols)
	linalg.Syrk(gram, scale, xs, 0)
	linalg.Gemm(cross, scale, xs, true, ys, false, 0)
	for t := range ys.Rows {
		for j, v := range ys.Row(t) {
			meanSquares[j] += scale * v * v
		}
	}
	return NewMoments(gram.Dense(), cross.Dense(), meanSquares)
}

func checkSample(predictorRows, responseRows int) error {
	if predictorRows == 0 || responseRows == 0 {
		return errEmpty
	}
	if predictorRows != responseRows {
		return fmt.Errorf("the predictors have %d observations and the responses have %d", predictorRows, responseRows)
	}
	return nil
}

// Dims returns the numbers of predictors and responses.
func (m *Moments) Dims() (predictors, responses int) { return m.cross.Rows, m.cross.Cols }

// ComputeNegativeGradient sets dst = Xᵀ(Y − Xx)/n and returns the loss at x.
func (m *Moments) ComputeNegativeGradient(dst, x *mat.Dense) float64 {
	gradient, point := linalg.From(dst), linalg.From(x)
	m.subtractProduct(gradient, point)
	return m.computeLoss(gradient, point)
}

// subtractProduct sets dst = cross − gram·x.
func (m *Moments) subtractProduct(dst, x linalg.Matrix) {
	if isSparseProductFaster(x, x.Rows, panelCost) {
		visitNonzeros(x, func(sparse *linalg.Sparse) { sparse.SubtractProduct(dst, m.cross, m.gram) })
		return
	}
	copyMatrix(dst, m.cross)
	linalg.Gemm(dst, -1, m.gram, false, x, false, 1)
}

// computeLoss returns the loss at a sum of parts, given the negative gradient there.
func (m *Moments) computeLoss(gradient linalg.Matrix, parts ...linalg.Matrix) float64 {
	explained := bands.Sum(gradient.Rows, gradient.Cols, func(i int) (sum float64) {
		for _, x := range parts {
			sum += linalg.Dot(x.Row(i), m.cross.Row(i)) + linalg.Dot(x.Row(i), gradient.Row(i))
		}
		return sum
	})
	return max(0, m.Baseline()-explained/2)
}

// Baseline returns ‖Y‖²/2n.
func (m *Moments) Baseline() float64 { return floats.Sum(m.meanSquares) / 2 }

// ComputeLipschitzConstant returns the largest eigenvalue of XᵀX/n. The first call computes it.
func (m *Moments) ComputeLipschitzConstant() float64 {
	m.lipschitzOnce.Do(func() {
		m.lipschitz = linalg.TopEigenvalue(m.gram.Rows, func(dst, x []float64) { linalg.MulVec(dst, m.gram, x) })
	})
	return m.lipschitz
}
