package varfit

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/varfit/varfit/internal/bridge"
	"github.com/varfit/varfit/internal/linalg"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/internal/tune"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// Model is a fitted state-space process with its preprocessing.
//
// In a VAR of lags, Result is the regression of each transformed series on the Terms and on all lagged
// series: predictor k·d + i is series i at lag k+1. With smoothing states, Result holds only the cross
// effects; [Model.ListCoefficients] lists every block of either kind.
type Model struct {
	regress.Result
	Options   Options  // as requested
	Series    []Series // in Γ's order
	Exogenous []string // the columns of the data that are known rather than forecast
	Terms     Terms

	// Selection records the comparisons of whole specifications; Result.Validation has the choices within one.
	Selection []regress.Decision
	// Weighted reports that the fit weighted recent rows and those of low volatility more.
	Weighted bool
	// SpectralRadius is the largest modulus of the eigenvalues of Γ's companion matrix. Below 1 a VAR of lags is stable.
	SpectralRadius float64

	Origin Origin
	Notes  []string // what was skipped, imputed or adjusted

	effects     *preprocess.Effects
	smoothing   *statespace.Smoothing
	crossBlocks []statespace.Block // Γ's rows, with smoothing states
	volatility  *statespace.Volatility
	uncertainty statespace.ParameterUncertainty
	maxGap      int
	identities  []preprocess.Identity
	bridges     *bridge.Model // nil without lower-frequency series
}

// Series is how one modeled series is treated: its transform, its outlier rule and its range.
type Series = preprocess.Series

// Terms are the unpenalized predictors of every equation in a VAR of lags.
type Terms = statespace.Terms

func newModel(c *tune.Candidate) *Model {
	m := &Model{Result: *c.Result, Series: c.Preprocessor.Series, Terms: c.Terms, Weighted: c.IsWeighted, SpectralRadius: c.SpectralRadius,
		effects: c.Preprocessor.Effects, smoothing: c.Smoothing, uncertainty: c.Uncertainty, maxGap: c.MaxGap}
	if c.Smoothing != nil {
		m.crossBlocks = c.Blocks
	}
	return m
}

// getCandidate returns the model's parts. It reads the exported fields afresh, so it follows changes to them.
func (m *Model) getCandidate() *tune.Candidate {
	blocks := m.crossBlocks
	if m.smoothing == nil {
		blocks = statespace.BuildLagBlocks(m.Lags())
	}
	return &tune.Candidate{Preprocessor: m.getPreprocessor(), Result: &m.Result, Terms: m.Terms, Blocks: blocks, Smoothing: m.smoothing,
		MaxGap: m.maxGap, IsWeighted: m.Weighted}
}

func (m *Model) getPreprocessor() preprocess.Preprocessor {
	return preprocess.Preprocessor{Series: m.Series, Effects: m.effects}
}

func (m *Model) buildFilter() *statespace.Filter { return m.getCandidate().BuildFilter(m.volatility) }

// Process returns the model's recursion, for the packages of this module that analyze it.
func (m *Model) Process() *statespace.Process { return m.getCandidate().BuildProcess() }

// NewModel returns the VAR x_t = Γᵀ(x_{t−1}, …) + intercept + e_t with given coefficients and innovation
// covariance, whose past values are all zero. Nil names become s1, s2 and so on. It fails unless the shapes agree.
func NewModel(c regress.Coefficients, covariance mat.Symmetric, names []string) (*Model, error) {
	d := len(c.Intercept)
	if names == nil {
		names = panel.DefaultNames(d)
	}
	if d == 0 || c.Predictors < 0 || len(names) != d {
		return nil, fmt.Errorf("there are %d names for %d equations", len(names), d)
	}
	m := &Model{Result: regress.Result{Coefficients: c, Innovations: regress.NewInnovations(covariance),
		RSquared: make([]float64, d), Means: make([]float64, len(c.Fixed)+c.Predictors)}}
	m.Settings.Lags, m.maxGap = c.Predictors/d, preprocess.MaxGap
	for _, name := range names {
		m.Series = append(m.Series, Series{Name: name, Transform: panel.None})
	}
	m.Origin = Origin{Levels: make([][2]float64, d), Missing: make([]int, d), checkpoint: m.Process().NewFilterState(),
		tail: statespace.Data{Levels: linalg.New(0, d)}}
	clear(m.Origin.checkpoint.Inactive)
	if err := m.Check(); err != nil {
		return nil, err
	}
	m.SpectralRadius = m.Process().ComputeSpectralRadius()
	return m, nil
}

// Lags returns the number of Γ's blocks of rows, each with a row for every series. In a VAR of lags that is the lag order.
func (m *Model) Lags() int { return m.Predictors / len(m.Series) }

// Names returns the names of the modeled series, in Γ's order.
func (m *Model) Names() []string { return m.getPreprocessor().GetNames() }

// HasSmoothing reports whether the model has exponential-smoothing states, rather than being a VAR of lags.
func (m *Model) HasSmoothing() bool { return m.smoothing != nil }
