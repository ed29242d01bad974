package solve

import (
	"github.com/varfit/varfit/internal/bands"
	"github.com/varfit/varfit/internal/linalg"
)

// resolvent is the factorization of I + Hⱼ·T for every equation of a spectralForm, by the Woodbury identity.
// It maps the negative gradient at a point to that at the loss's prox of the point, for the matrix step
//
//	T = step·I + CᵀC,
//
// where C has few rows or none. With Λ the eigenvalues, Δ = (I + step·Λ)⁻¹ and M = I + CΔΛCᵀ:
//
//	(I + ΛT)⁻¹  = Δ − ΛΔCᵀM⁻¹CΔ
//	T(I + ΛT)⁻¹ = step·Δ + ΔCᵀM⁻¹CΔ
type resolvent struct {
	downdates    equationRows
	eigenvalues  []float64
	damping      []float64       // Δ
	directions   linalg.Matrix   // C
	correction   linalg.Matrix   // M⁻¹CΔΛ
	sensitivity  equationRows    // Sⱼ = UⱼT(I + ΛT)⁻¹
	capacitances []linalg.Matrix // by equation, the Cholesky factor of I − SⱼUⱼᵀ
}

// factorize replaces the factorization with that of the form for the given step and directions, which it keeps.
func (r *resolvent) factorize(f *spectralForm, step float64, directions linalg.Matrix) {
	if r.damping == nil {
		r.downdates, r.sensitivity = f.downdates, equationRows{f.downdates.Clone(), f.downdates.starts}
		r.eigenvalues, r.damping = f.eigenvalues, make([]float64, len(f.eigenvalues))
		for j := range f.cross.Rows {
			r.capacitances = append(r.capacitances, linalg.New(f.downdates.countRows(j), f.downdates.countRows(j)))
		}
	}
	for k, value := range f.eigenvalues {
		r.damping[k] = 1 / (1 + step*value)
	}
	r.directions, r.correction = directions, directions.Clone()
	scaleColumns(r.correction, r.damping)
	weighted := r.correction.Clone()
	scaleColumns(weighted, f.eigenvalues)
	root := linalg.MulNT(weighted, directions)
	for k := range root.Rows {
		root.Row(k)[k]++
	}
	linalg.Cholesky(root, 0)
	linalg.SolveFactored(root, r.correction)
	copyMatrix(r.sensitivity.Matrix, f.downdates.Matrix)
	scaleColumns(r.sensitivity.Matrix, r.damping)
	linalg.Gemm(r.sensitivity.Matrix, 1, linalg.MulNT(r.sensitivity.Matrix, directions), false, r.correction, false, step)
	scaleColumns(r.correction, f.eigenvalues)
	r.factorizeCapacitances()
}

func (r *resolvent) factorizeCapacitances() {
	bands.Each(len(r.capacitances), len(r.downdates.Data)/len(r.capacitances), func(j int) {
		capacitance := r.capacitances[j]
		if capacitance.Rows == 0 {
			return
		}
		linalg.Gemm(capacitance, -1, r.sensitivity.getBlock(j), false, r.downdates.getBlock(j), true, 0)
		for k := range capacitance.Rows {
			capacitance.Row(k)[k]++
		}
		linalg.Cholesky(capacitance, 0)
	})
}

// apply multiplies each row j of x by (I + Hⱼ·T)⁻¹.
func (r *resolvent) apply(x linalg.Matrix) {
	bands.Map(x.Rows, x.Cols, func(from, to int) (none struct{}) {
		var s scratch
		for j := from; j < to; j++ {
			r.applyScalarStep(j, x.Row(j), &s)
		}
		return none
	})
	if r.directions.Rows > 0 {
		linalg.Gemm(x, -1, linalg.MulNT(x, r.directions), false, r.correction, false, 1)
	}
}

// applyScalarStep is the part of apply that does not involve the directions, for equation j.
func (r *resolvent) applyScalarStep(j int, v []float64, s *scratch) {
	if downdates := r.downdates.getBlock(j); downdates.Rows > 0 {
		coefficients := resize(&s.short, downdates.Rows)
		linalg.MulVec(coefficients, r.sensitivity.getBlock(j), v)
		linalg.SolveFactored(r.capacitances[j], viewAsColumn(coefficients))
		for k, coefficient := range coefficients {
			linalg.Axpy(coefficient, downdates.Row(k), v)
		}
	}
	linalg.MulEach(v, r.damping)
}

// multiplyDampedHessian returns (I + step·Hⱼ)⁻¹Hⱼv in the scratch space. The resolvent has no directions.
func (r *resolvent) multiplyDampedHessian(j int, v []float64, s *scratch) []float64 {
	product := resize(&s.long, len(v))
	copy(product, v)
	linalg.MulEach(product, r.eigenvalues)
	addProjection(product, -1, r.downdates.getBlock(j), v)
	r.applyScalarStep(j, product, s)
	return product
}
