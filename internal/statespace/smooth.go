package statespace

// This file conditions on observed values, of which there are many and few are missing. The missing
// cells x minimize Σ e_tᵀΣ⁻¹e_t, where the innovations e_t are affine in x. That is fixed-interval
// smoothing in information form, and it costs one path of the recursion for each missing cell.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// filterPass records a run of the filter. Its matrices are rows × series.
type filterPass struct {
	state       *FilterState  // after the last row
	levels      linalg.Matrix // imputed where missing; NaN where inactive
	innovations linalg.Matrix // that produce those levels
	imputed     [][]int       // by row, the series that are missing
	firstRows   []int         // by series, the first row from which it has innovations to the end
}

func (f *Filter) filterWithInnovations(state *FilterState, data Data) filterPass {
	rowCount, d := len(data.Times), len(f.Names)
	pass := filterPass{state, linalg.New(rowCount, d), linalg.New(rowCount, d), make([][]int, rowCount), make([]int, d)}
	wasInactive, deviations := slices.Clone(state.Inactive), f.computeInnovationDeviations()
	f.Run(state, data, 0, rowCount, func(row FilteredRow) {
		t := row.Index
		floats.SubTo(pass.innovations.Row(t), row.Values, row.Expected)
		for j, level := range state.Levels[0].Data {
			pass.levels.Set(t, j, level+state.Offsets[j])
			if state.Inactive[j] {
				pass.levels.Set(t, j, math.NaN())
			}
			if state.Inactive[j] || wasInactive[j] || data.Times[t].Position == 0 || deviations[j] == 0 {
				pass.firstRows[j] = t + 1
			} else if state.MissingCounts[j] > 0 {
				pass.imputed[t] = append(pass.imputed[t], j)
			}
		}
		copy(wasInactive, state.Inactive)
	})
	return pass
}

// window is the last rows of data, whose missing cells are solved jointly.
type window struct {
	firstRow      int
	series        []int    // those with innovations in every row
	unknowns      [][2]int // the row and the series of each missing cell
	isApproximate bool
}

// A window costs the number of its missing cells times that of all cells. The first bound applies to
// the ragged edge, and keeps the loadings within 160 MB. The second applies to earlier gaps, whose
// effect on a forecast is small, and keeps their cost to a few milliseconds.
const maxRaggedEdgeCost, maxGapCost = 20_000_000, 200_000

// selectWindow returns the ragged edge, and as many earlier gaps as maxGapCost allows.
func (pass filterPass) selectWindow(stepCount int) window {
	rowCount, d := pass.levels.Rows, pass.levels.Cols
	edgeRow := max(0, rowCount-slices.Max(pass.state.MissingCounts))
	w, unknownCount := window{firstRow: edgeRow}, 0
	for row := rowCount - 1; row >= 0; row-- {
		unknownCount += len(pass.imputed[row])
		cost := float64(unknownCount) * float64(d) * float64(rowCount-row+stepCount)
		if row >= edgeRow && cost > maxRaggedEdgeCost {
			return window{firstRow: edgeRow, isApproximate: true}
		}
		// An earlier gap is not worth dropping a series that has started since.
		hasStart := row < edgeRow && slices.Contains(pass.firstRows, row+1) && row+1 < rowCount
		if row < edgeRow && (cost > maxGapCost || hasStart) {
			break
		}
		if len(pass.imputed[row]) > 0 {
			w.firstRow = min(w.firstRow, row)
		}
	}
	w.series = slices.DeleteFunc(list.Range(0, d), func(j int) bool { return pass.firstRows[j] > w.firstRow })
	for row := w.firstRow; row < rowCount; row++ {
		for _, j := range pass.imputed[row] {
			if pass.firstRows[j] <= w.firstRow {
				w.unknowns = append(w.unknowns, [2]int{row, j})
			}
		}
	}
	return w
}

// smoothWindow conditions the window's missing cells on its observed ones, and sets the loadings.
func (p *Posterior) smoothWindow(pass filterPass, w window, times []Time) {
	unknownCount, rowCount := len(w.unknowns), len(times)-w.firstRow
	deviations, innovations := p.traceUnknowns(w, rowCount)
	applyPrecision := p.predictor.getInnovationPrecision(w.series)
	scales := p.predictor.computeInnovationScales(p.origin, 1)

	// The last column holds the filter's innovations, so that one product gives both sides of the normal equations.
	normal, standardized := linalg.New(unknownCount+1, unknownCount+1), linalg.New(len(w.series), unknownCount+1)
	for row := w.firstRow; row < len(times); row++ {
		for k, j := range w.series {
			values := standardized.Row(k)
			copy(values, innovations.Row(p.getCell(row, j)))
			values[unknownCount] = pass.innovations.At(row, j)
			floats.Scale(1/(scales[j]*math.Sqrt(p.predictor.Volatility.GetSeasonalFactor(j, times[row]))), values)
		}
		weighted := standardized.Clone()
		applyPrecision(weighted)
		linalg.Gemm(normal, 1, standardized, true, weighted, false, 1)
	}
	factor, gradient := normal.Slice(0, unknownCount, 0, unknownCount), normal.Slice(0, unknownCount, unknownCount, unknownCount+1).Clone()
	linalg.Cholesky(factor, 0)
	linalg.SolveUpperT(factor, gradient)
	p.loadings = deviations.Transposed()
	linalg.SolveUpperT(factor, p.loadings)

	shift, variances := make([]float64, p.CountCells()), p.Variance.Data[p.FirstRow*p.Variance.Cols:]
	for source := range unknownCount {
		loadings := p.loadings.Row(source)
		linalg.Axpy(-gradient.Data[source], loadings, shift)
		for cell := range variances {
			variances[cell] += loadings[cell] * loadings[cell]
		}
	}
	p.shiftMeans(shift)
}

// traceUnknowns follows a unit deviation of each unknown, with the other cells of the window's rowCount
// rows held fixed, and without innovations after them. It returns the deviation of every cell, and
// the innovations within the window, both cells × unknowns.
func (p *Posterior) traceUnknowns(w window, rowCount int) (deviations, innovations linalg.Matrix) {
	process, d := p.predictor.Process, p.Mean.Cols
	deviations, innovations = linalg.New(p.CountCells(), len(w.unknowns)), linalg.New(rowCount*d, len(w.unknowns))
	for k, unknown := range w.unknowns {
		deviations.Set(p.getCell(unknown[0], unknown[1]), k, 1)
	}
	process.forEachPathChunk(len(w.unknowns), func(_, from, to int) {
		state, values := process.NewDeviation(p.origin.State, to-from), linalg.New(d, to-from)
		for step := range p.Mean.Rows - p.FirstRow {
			levels := deviations.Slice(step*d, (step+1)*d, from, to)
			clear(values.Data)
			process.Predict(values, state, Time{Position: step}, nil)
			if step < rowCount {
				process.imposeLevels(values, innovations.Slice(step*d, (step+1)*d, from, to), state, levels)
			}
			process.Advance(state, values)
			levels.CopyFrom(state.Levels[0])
		}
	})
	return deviations, innovations
}

// imposeLevels replaces the predicted values of a deviation with those that give the levels, and
// writes the differences to innovations. The matrices are series × paths.
func (p *Process) imposeLevels(values, innovations linalg.Matrix, s *State, levels linalg.Matrix) {
	for j, difference := range p.Differences {
		if difference == panel.PercentDiff { // linearized, as in Advance
			difference = panel.Diff2
		}
		for path, predicted := range values.Row(j) {
			value := difference.ApplyToLevel(levels.At(j, path), s.Levels[0].At(j, path), s.Levels[1].At(j, path))
			values.Set(j, path, value)
			innovations.Set(j, path, value-predicted)
		}
	}
}

// precisionCache holds the last result of getInnovationPrecision, which successive origins share.
type precisionCache struct {
	series []int
	apply  func(linalg.Matrix)
}

// getInnovationPrecision returns a function that multiplies a matrix, with a row for each of the
// series, by the inverse of their innovations' correlation matrix.
func (p *Predictor) getInnovationPrecision(series []int) func(linalg.Matrix) {
	if slices.Equal(series, p.precision.series) {
		return p.precision.apply
	}
	p.precision.series = series
	if p.Innovations.Lower == nil {
		p.precision.apply = p.buildFactorPrecision(series)
		return p.precision.apply
	}
	ridge := p.computeCorrelationRidge()
	if p.Settings.Plain {
		ridge = minSpecificShare
	}
	factor := p.computeCorrelation(series)
	floats.Scale(1/(1+ridge), factor.Data)
	for k := range series {
		factor.Set(k, k, 1)
	}
	linalg.Cholesky(factor, 0)
	p.precision.apply = func(m linalg.Matrix) { linalg.SolveFactored(factor, m) }
	return p.precision.apply
}

// minSpecificShare is the least share of a series' innovation variance that is independent of the others', so that a singular covariance has an inverse.
const minSpecificShare = 1e-10

// buildFactorPrecision inverts the correlation matrix CᵀC + D of a factor model by the Woodbury identity.
func (p *Process) buildFactorPrecision(series []int) func(linalg.Matrix) {
	factorCount := len(p.Innovations.Common)
	loadings, weighted, inverseShares := linalg.New(len(series), factorCount), linalg.New(len(series), factorCount), make([]float64, len(series))
	for k, j := range series {
		inverseShares[k] = 1 / max(p.Innovations.Specific[j]/p.Innovations.At(j, j), minSpecificShare)
		for f, common := range p.Innovations.Common {
			loadings.Set(k, f, common[j]/p.getInnovationDeviation(j))
		}
		floats.ScaleTo(weighted.Row(k), inverseShares[k], loadings.Row(k))
	}
	capacitance := linalg.MulTN(loadings, weighted)
	for f := range factorCount {
		capacitance.Row(f)[f]++
	}
	linalg.Cholesky(capacitance, 0)
	return func(m linalg.Matrix) {
		scores := linalg.MulTN(weighted, m)
		linalg.SolveFactored(capacitance, scores)
		for k, inverse := range inverseShares {
			floats.Scale(inverse, m.Row(k))
		}
		linalg.Gemm(m, -1, weighted, false, scores, false, 1)
	}
}
