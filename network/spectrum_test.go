package network

import (
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/linalg"
)

// With x = a·Lx + e and y = b·Lx + u, the lag polynomial's first row is (1 − az, −bz), and y's transfer is (bz/(1 − az), 1).
func TestSpectrumClosedForm(t *testing.T) {
	const a, b, correlation = 0.6, 0.8, 0.3
	m := buildVAR(mat.NewDense(2, 2, []float64{a, b, 0, 0}), correlation)
	s := must(must(NewAnalysis(t.Context(), m, nil)).ComputeSpectrum(t.Context(), SpectrumOptions{Frequencies: 5}))
	for k, frequency := range s.Frequencies {
		z := cmplx.Rect(1, -2*math.Pi*frequency)
		transfer := b * z / (1 - a*z)
		gain := cmplx.Abs(transfer)
		coherence := math.Pow(cmplx.Abs(transfer+correlation), 2) / (gain*gain + 1 + 2*correlation*real(transfer))
		checkClose(t, "measures", []float64{frequency, s.PDC[k].At(0, 1), s.PDC[k].At(1, 0), s.DTF[k].At(0, 1), s.DTF[k].At(1, 0), s.Coherence[k].At(0, 1), s.Coherence[k].At(1, 0)},
			[]float64{float64(k) / 8, b / math.Hypot(b, cmplx.Abs(1-a*z)), 0, gain / math.Hypot(gain, 1), 0, coherence, coherence}, 1e-10)
	}
}

// Random entries and a zero diagonal need row exchanges, and the sizes reach several levels of the recursion.
func TestComplexInverseTimesMatrixIsIdentity(t *testing.T) {
	rng := newStream(1, 0)
	for _, size := range []int{2, 5, 37} {
		m, scales := complexMatrix{linalg.New(size, size), linalg.New(size, size)}, make([]float64, size)
		for k := range m.re.Data {
			if k%(size+1) != 0 {
				m.re.Data[k], m.im.Data[k] = rng.NormFloat64(), rng.NormFloat64()
			}
			scales[k%size] = math.Exp(rng.NormFloat64())
		}
		inverse := m.invert(scales)
		for i := range size {
			for j := range size {
				var product complex128
				for k := range size {
					product += m.at(i, k) * inverse.at(k, j)
				}
				if i == j {
					product--
				}
				if !(cmplx.Abs(product) < 1e-10) {
					t.Fatalf("size %d: entry (%d, %d) of the product differs from the identity's by %v", size, i, j, product)
				}
			}
		}
	}
}

func TestSpectrumAtUnitRoot(t *testing.T) {
	m := buildVAR(mat.NewDense(2, 2, []float64{1, 0.5, 0, 0.5}), 0)
	s := must(must(NewAnalysis(t.Context(), m, nil)).ComputeSpectrum(t.Context(), SpectrumOptions{}))
	if !math.IsNaN(s.DTF[0].At(0, 1)) || !math.IsNaN(s.Coherence[0].At(0, 1)) || s.PDC[0].At(0, 1) != 1 || !(s.DTF[1].At(0, 1) > 0.99) {
		t.Errorf("DTF is %v at frequency 0, and then %v", s.DTF[0].At(0, 1), s.DTF[1].At(0, 1))
	}
}
