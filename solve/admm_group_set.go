package solve

import (
	"cmp"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/norm"
)

// groupWorkingSet restricts ADMM's group part to the classes of rows that may be nonzero, so that
// its memory and the cost of an iteration are proportional to their number.
type groupWorkingSet struct {
	norm      *norm.Group // on all rows
	chains    []norm.Chain
	isMember  []bool    // by chain
	dualNorms []float64 // by chain, of the last negative gradient; nil before the first
}

const (
	// minWorkingSetRows is the number of predictors below which a working set saves less than its updates cost.
	minWorkingSetRows = 100
	// maxWorkingSetShare is the share of the rows beyond which an iteration on all of them is cheaper.
	maxWorkingSetShare = 1.0 / 3
)

// newGroupWorkingSet returns the empty working set of a group norm, or nil if the structure or the shape allows none.
func newGroupWorkingSet(structure norm.Structure, rowCount, columnCount int) *groupWorkingSet {
	group, isGroup := structure.(*norm.Group)
	if !isGroup || rowCount < minWorkingSetRows {
		return nil
	}
	layout, _ := norm.GetGroupLayout(group, columnCount)
	return &groupWorkingSet{norm: group, chains: layout.Chains, isMember: make([]bool, len(layout.Chains))}
}

// updateDualNorms computes each chain's dual norm from the negative gradient in the eigenbasis, a panel of rows at a time.
func (w *groupWorkingSet) updateDualNorms(basis, gradient linalg.Matrix) {
	const minPanelHeight = 256
	w.dualNorms = make([]float64, len(w.chains))
	var basisBuffer, panelBuffer []float64
	for first := 0; first < len(w.chains); {
		var rows []int32
		starts := []int{0}
		for g := first; g < len(w.chains) && len(rows) < minPanelHeight; g++ {
			rows = appendRows(rows, w.chains[g])
			starts = append(starts, len(rows))
		}
		panel := reshape(&panelBuffer, len(rows), gradient.Rows)
		linalg.Gemm(panel, 1, gatherColumns(&basisBuffer, basis, rows), true, gradient, true, 0)
		for k := range len(starts) - 1 {
			w.dualNorms[first+k] = w.norm.SelectRows(w.chains[first+k].Rows).Dual(sliceRows(panel, starts[k], starts[k+1]).Dense())
		}
		first += len(starts) - 1
	}
}

// getMemberDualNorm returns the largest dual norm of a member.
func (w *groupWorkingSet) getMemberDualNorm() (largest float64) {
	for g, dualNorm := range w.dualNorms {
		if w.isMember[g] {
			largest = max(largest, dualNorm)
		}
	}
	return largest
}

// admitViolators adds chains whose dual norm exceeds the threshold, the largest first, and reports whether it added any.
// Afterward no other chain exceeds both the threshold and every member, so the members alone determine the duality gap.
func (w *groupWorkingSet) admitViolators(threshold float64) bool {
	const (
		maxGrowth       = 3  // new members for each old one; correlated groups all violate until one of them enters
		chainsPerMember = 48 // of a first working set, which then reaches maxWorkingSetShare in two rounds
	)
	candidates := slices.DeleteFunc(list.Range(0, len(w.chains)), func(g int) bool { return w.isMember[g] })
	memberCount := len(w.chains) - len(candidates)
	slices.SortStableFunc(candidates, func(g, h int) int { return cmp.Compare(w.dualNorms[h], w.dualNorms[g]) })
	limit := min(len(candidates), max(minAdmitted, len(w.chains)/chainsPerMember, maxGrowth*memberCount))
	count := 0
	for count < limit && (memberCount+count == 0 || w.dualNorms[candidates[count]] > threshold) {
		w.isMember[candidates[count]] = true
		count++
	}
	return count > 0
}

// listRows returns the members' rows in ascending order.
func (w *groupWorkingSet) listRows() (rows []int32) {
	for g, chain := range w.chains {
		if w.isMember[g] {
			rows = appendRows(rows, chain)
		}
	}
	slices.Sort(rows)
	return rows
}

func appendRows(rows []int32, chain norm.Chain) []int32 {
	for _, i := range chain.Rows {
		rows = append(rows, int32(i))
	}
	return rows
}

// expandGroupSet admits the part's KKT violators under its last dual norms, and reports whether there were any.
func (a *admm) expandGroupSet(part *admmPart) bool {
	w, threshold := part.groupSet, part.size
	if a.problem.options.Radii {
		threshold = w.getMemberDualNorm()
	}
	if !w.admitViolators(threshold) {
		return false
	}
	rows, structure := w.listRows(), w.norm
	if predictorCount := a.form.basis.Cols; float64(len(rows)) > maxWorkingSetShare*float64(predictorCount) {
		rows, part.basis, part.groupSet = listIndices(predictorCount), a.form.basis, nil
	} else {
		part.basis = gatherColumns(new([]float64), a.form.basis, rows)
		structure = structure.SelectRows(list.Map(rows, func(i int32) int { return int(i) }))
	}
	a.reshapePart(part, structure, func(x linalg.Matrix) linalg.Matrix { return insertZeroRows(x, part.rows, rows) })
	part.rows = rows
	return true
}
