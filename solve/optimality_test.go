package solve

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/varfit/varfit/norm"
)

// regression is a sample whose optimality is judged with gonum's arithmetic.
type regression struct{ x, y *mat.Dense }

// drawFactorRegression draws predictors that share a factor of the given strength, and responses from a
// sparse plus rank-two truth.
func drawFactorRegression(seed uint64, n, m, d int, factor float64) regression {
	rng := rand.New(rand.NewPCG(seed, 7))
	x, y := drawNormalMatrix(rng, n, m), drawNormalMatrix(rng, n, d)
	for t := range n {
		floats.AddConst(factor*rng.NormFloat64(), x.RawRowView(t))
	}
	var truth, signal mat.Dense
	truth.Mul(drawNormalMatrix(rng, m, 2), drawNormalMatrix(rng, 2, d))
	truth.Scale(1/math.Sqrt(float64(m*d)), &truth)
	for j := range d {
		truth.Set(rng.IntN(m), j, 1)
	}
	signal.Mul(x, &truth)
	y.Add(y, &signal)
	return regression{x, y}
}

func sumMatrices(parts []*mat.Dense) *mat.Dense {
	total := mat.DenseCopyOf(parts[0])
	for _, part := range parts[1:] {
		total.Add(total, part)
	}
	return total
}

func computeReferenceProduct(a, b *mat.Dense) float64 {
	var product mat.Dense
	product.MulElem(a, b)
	return mat.Sum(&product)
}

func computeSingularValues(x *mat.Dense) []float64 {
	var svd mat.SVD
	svd.Factorize(x, mat.SVDNone)
	return svd.Values(nil)
}

// computeValueAndDual evaluates a norm at x and its dual at g, the nuclear norm through LAPACK's full SVD.
func computeValueAndDual(s norm.Structure, x, g *mat.Dense) (value, dual float64) {
	if _, ok := s.(norm.Nuclear); ok {
		return floats.Sum(computeSingularValues(x)), computeSingularValues(g)[0]
	}
	return s.Value(x), s.(norm.Dualer).Dual(g)
}

// computeGap recomputes a solution's relative duality gap from the residuals. It is +Inf outside a ball.
func (r regression) computeGap(parts []Part, radii bool, solution *Solution) float64 {
	total := sumMatrices(solution.Parts)
	gradient, loss := computeReferenceGradient(r.x, r.y, total)
	penalty, reach, s := 0.0, 0.0, 1.0
	for i, part := range parts {
		value, dual := computeValueAndDual(part.Norm, solution.Parts[i], gradient)
		if radii && value > part.Size*(1+1e-9) {
			return math.Inf(1)
		}
		penalty, reach, s = penalty+part.Size*value, reach+part.Size*dual, min(s, part.Size/dual)
	}
	if radii {
		rows, cols := total.Dims()
		_, baseline := computeReferenceGradient(r.x, r.y, mat.NewDense(rows, cols, nil))
		return min(loss, reach-computeReferenceProduct(gradient, total)) / max(loss, objectiveFloor*baseline)
	}
	return 1 - (s*(2*loss+computeReferenceProduct(gradient, total))-s*s*loss)/(loss+penalty)
}

func mustMinimize(t rapid.TB, loss Loss, parts []Part, o Options) *Solution {
	t.Helper()
	solution, err := Minimize(context.Background(), loss, parts, o)
	if err != nil {
		t.Fatalf("%+v: %v", o, err)
	}
	return solution
}

func (r regression) mustBeOptimal(t rapid.TB, loss Loss, parts []Part, o Options) *Solution {
	t.Helper()
	solution := mustMinimize(t, loss, parts, o)
	if gap := r.computeGap(parts, o.Radii, solution); !(gap <= 1.01*FitTolerance) {
		t.Fatalf("%+v: the recomputed gap is %g, and %g was reported", o, gap, solution.Gap)
	}
	return solution
}

// buildStructures lists the norms, alone and in pairs, for two lags of m/2 series.
func buildStructures(m, d int) map[string][]norm.Structure {
	series, lag, column := make([]int, m), make([]int, m), make([]int, d)
	for i := range m {
		series[i], lag[i] = i%((m+1)/2), i/((m+1)/2)
	}
	sector, columnSector := make([]int, m), make([]int, d)
	for i := range m {
		sector[i] = series[i] / 3
	}
	for j := range d {
		column[j], columnSector[j] = j, j%3
	}
	source := norm.NewGroup(series, make([]int, d), false)
	return map[string][]norm.Structure{
		"sparse":         {norm.L1{}},
		"lowrank":        {norm.Nuclear{}},
		"source":         {source},
		"pair":           {norm.NewGroup(series, column, true)},
		"label":          {norm.NewGroup(sector, columnSector, true)},
		"componentwise":  {norm.NewHierarchy(make([]int, m), lag)},
		"hierarchy":      {norm.NewHierarchy(series, lag)},
		"sparse+lowrank": {norm.L1{}, norm.Nuclear{}},
		"lowrank+source": {norm.Nuclear{}, source},
		"sparse+source":  {norm.L1{}, source},
	}
}

// buildParts gives each structure a share of its λmax.
func (r regression) buildParts(structures []norm.Structure, share float64) (parts []Part) {
	_, m := r.x.Dims()
	_, d := r.y.Dims()
	gradient, _ := computeReferenceGradient(r.x, r.y, mat.NewDense(m, d, nil))
	for _, s := range structures {
		parts = append(parts, Part{Norm: s, Size: share * s.(norm.Dualer).Dual(gradient)})
	}
	return parts
}

// buildRadiusParts returns the parts with radii that are a multiple of a solution's norms.
func buildRadiusParts(parts []Part, solution *Solution, multiple float64) []Part {
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].Size = multiple * parts[i].Norm.Value(solution.Parts[i])
	}
	return parts
}
