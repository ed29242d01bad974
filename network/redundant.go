package network

import (
	"math"
	"slices"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/panel"
)

// identityTolerance is the fraction of a series' variance that others may leave unexplained in a linear
// identity. It allows for a total that was rounded to about 3% of a typical change.
const identityTolerance = 1e-4

// identity is a series that is a linear combination of others.
type identity struct {
	series       int
	parts        []int
	coefficients []float64 // by part, in standardized units
}

// findIdentities returns linear identities among the panel's series, such that the series which are
// not an identity's own are linearly independent. It compares first differences, in which trends
// do not imitate an identity. Where series are many it can only detect duplicates.
func findIdentities(p *panel.Panel) []identity {
	values := linalg.From(p.Values)
	changes := linalg.New(values.Rows, values.Cols)
	for first, end := range p.Spans() {
		copy(changes.Row(first), slices.Repeat([]float64{math.NaN()}, values.Cols))
		for t := first + 1; t < end; t++ {
			copy(changes.Row(t), values.Row(t))
			linalg.Axpy(-1, values.Row(t-1), changes.Row(t))
		}
	}
	variables := changes.Transposed()
	var varying []int
	for j := range variables.Rows {
		if scale, _ := standardize(variables.Row(j)); scale > 0 {
			varying = append(varying, j)
		}
	}
	gram := computeGram(variables)
	if 2*len(varying) > values.Rows-len(p.Runs) {
		return findDuplicates(gram, varying)
	}
	identities := findDependent(variables, gram, varying)
	var totals []int
	for _, id := range identities {
		if total, ok := id.findTotal(); ok && !slices.Contains(totals, total) {
			totals = append(totals, total)
		}
	}
	if totals == nil {
		return identities
	}
	parts := slices.DeleteFunc(varying, func(j int) bool { return slices.Contains(totals, j) })
	return findDependent(variables, gram, append(parts, totals...))
}

// findDependent returns an identity for each series that depends on those before it in the order.
func findDependent(variables, gram linalg.Matrix, order []int) (identities []identity) {
	root := gatherColumns(gatherRows(gram, order), order)
	for _, k := range linalg.Cholesky(root, identityTolerance) {
		coefficients := root.Slice(0, k, k, k+1).Clone()
		linalg.SolveUpper(root.Slice(0, k, 0, k), coefficients)
		id := identity{order[k], order[:k], coefficients.Data}.dropSmallParts()
		identities = append(identities, id.refitWithoutOutliers(variables).dropSmallParts())
	}
	return identities
}

func (id identity) dropSmallParts() identity {
	const minCoefficient = 0.02 // twice the standard deviation that identityTolerance leaves
	kept := selectIndices(len(id.parts), func(k int) bool { return math.Abs(id.coefficients[k]) > minCoefficient })
	return identity{id.series, list.Pick(id.parts, kept), list.Pick(id.coefficients, kept)}
}

// refitWithoutOutliers refits the identity on the rows where no part is an outlier. An imputed value breaks an identity
// in its row, and least squares repairs that row with any series whose variance lies there.
func (id identity) refitWithoutOutliers(variables linalg.Matrix) identity {
	const minRowsPerPart = 3
	parts := gatherRows(variables, id.parts)
	rows := selectIndices(variables.Cols, func(t int) bool {
		return !slices.ContainsFunc(id.parts, func(i int) bool { return variables.At(i, t)*variables.At(i, t) > maxSquare })
	})
	if len(rows) < minRowsPerPart*len(id.parts) || len(id.parts) == 0 {
		return id
	}
	coefficients := make([]float64, len(id.parts))
	linalg.MulVec(coefficients, computeDual(gatherColumns(parts, rows)), list.Pick(variables.Row(id.series), rows))
	return identity{id.series, id.parts, coefficients}
}

func findDuplicates(gram linalg.Matrix, series []int) (identities []identity) {
	for k, j := range series {
		original := slices.IndexFunc(series[:k], func(i int) bool {
			return gram.At(j, i)*gram.At(j, i) > (1-identityTolerance)*gram.At(i, i)*gram.At(j, j)
		})
		if original >= 0 {
			identities = append(identities, identity{j, []int{series[original]}, []float64{1}})
		}
	}
	return identities
}

// findTotal returns the part that is the sum of all the identity's other series, if there are at
// least three. With two, a total and its parts cannot be told from two rates and their spread.
func (id identity) findTotal() (total int, ok bool) {
	positive := selectIndices(len(id.parts), func(k int) bool { return id.coefficients[k] > 0 })
	if len(positive) != 1 || len(id.parts) < 3 {
		return 0, false
	}
	return id.parts[positive[0]], true
}
