package network

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/option"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Method says what else moves in the period in which one series is shocked.
type Method string

// The methods. The zero value is Generalized, or Orthogonal if an order is given.
const (
	// Generalized moves every series by the expectation of its innovation, given an innovation of one standard
	// deviation in the shocked series (Pesaran and Shin, 1998). It depends on no order.
	Generalized Method = "generalized"
	// Orthogonal uses the Cholesky factor of the covariance: a shock of one standard deviation moves
	// only the series that are not earlier in the order.
	Orthogonal Method = "orthogonal"
	// Unit moves the shocked series alone, by one transformed unit. It decomposes no variance.
	Unit Method = "unit"

	// external moves every series in proportion to its innovation's covariance with an instrument.
	external Method = "instrument"
)

// Identification turns a model's correlated innovations into shocks.
type Identification struct {
	Method Method
	// Order names the first series of an Orthogonal order. The rest follow in the model's order.
	Order []string
}

func (id Identification) check() error {
	switch {
	case !slices.Contains([]Method{"", Generalized, Orthogonal, Unit}, id.Method):
		return &option.Error{Field: "Method", Value: id.Method, Constraint: "must be generalized, orthogonal or unit"}
	case len(id.Order) > 0 && id.Method != "" && id.Method != Orthogonal:
		return &option.Error{Field: "Order", Constraint: "needs orthogonal shocks: " + string(id.Method) + " shocks have no order"}
	}
	return nil
}

// shocks is an identification applied to some of the series.
type shocks struct {
	method     Method
	shocked    []int
	order      []int       // of all series; nil unless Orthogonal
	orderNames []string    // likewise
	instrument *instrument // nil unless external
}

func newShocks(id Identification, names, shocked []string) (s shocks, err error) {
	s.method = cmp.Or(id.Method, Generalized)
	if s.shocked, err = findSeries(names, shocked, "Shock"); err != nil {
		return s, err
	}
	if id.Method == Orthogonal || len(id.Order) > 0 {
		s.method = Orthogonal
		s.order, err = findSeries(names, id.Order, "Order")
		s.order = append(s.order, listOthers(len(names), s.order)...)
		s.orderNames = list.Pick(names, s.order)
	}
	return s, err
}

// describeMethod names the identification.
func (s shocks) describeMethod() string {
	switch s.method {
	case Orthogonal:
		return "orthogonal (Cholesky) shocks in the order " + panel.List(s.orderNames)
	case external:
		return "a shock identified by the external instrument " + s.instrument.name
	}
	return string(s.method) + " shocks"
}

// moments are what identification needs of a fit or of a bootstrap draw.
type moments struct {
	seriesCount int
	// getCovariance returns the given series' rows of the innovation covariance.
	getCovariance func(series []int) linalg.Matrix
	rowWeights    []float64 // of a bootstrap draw; nil for equal ones
}

func getMoments(fit *regress.Result) moments {
	seriesCount := len(fit.Intercept)
	return moments{seriesCount: seriesCount, getCovariance: func(series []int) linalg.Matrix {
		return getCovarianceRows(&fit.Innovations, series, seriesCount)
	}}
}

// computeImpacts returns each shock's effects on impact, as series × shocks. A series whose innovation is zero,
// or is wholly explained by earlier ones, has no shock.
func (s shocks) computeImpacts(m moments) linalg.Matrix {
	impacts := linalg.New(len(s.shocked), m.seriesCount)
	switch s.method {
	case Unit:
		for k, i := range s.shocked {
			impacts.Set(k, i, 1)
		}
	case Orthogonal:
		positions := list.Map(s.shocked, func(i int) int { return slices.Index(s.order, i) })
		leading := s.order[:slices.Max(positions)+1]
		rows := m.getCovariance(leading)
		linalg.SolveUpperT(factorCovariance(rows, leading), rows)
		for k, position := range positions {
			for _, j := range s.order[position:] {
				impacts.Set(k, j, rows.At(position, j))
			}
		}
	case external:
		copy(impacts.Data, s.instrument.computeImpact(m, s.shocked[0]))
	default:
		impacts = m.getCovariance(s.shocked)
		for k, i := range s.shocked {
			floats.Scale(invert(math.Sqrt(impacts.At(k, i))), impacts.Row(k))
		}
	}
	return impacts.Transposed()
}

// factorCovariance returns the Cholesky factor of the covariance of the series, given their rows of the whole matrix.
func factorCovariance(rows linalg.Matrix, series []int) linalg.Matrix {
	root := gatherColumns(rows, series)
	linalg.Cholesky(root, rankTolerance)
	return root
}

// invert returns 1/x, or 0 if x is 0.
func invert(x float64) float64 {
	if x == 0 {
		return 0
	}
	return 1 / x
}
