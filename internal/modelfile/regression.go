package modelfile

import "io"

// Regression is version 2 of a fitted regression. Its fields mirror those of regress.Result.
type Regression struct {
	Coefficients
	Options        Options     `json:"options"`
	Settings       Settings    `json:"settings"`
	Validation     *Validation `json:"validation,omitzero"`
	Rows           int         `json:"rows"`
	Gap            float64     `json:"gap"`
	RSquared       []float64   `json:"rSquared"`
	Means          []float64   `json:"means,omitempty"`
	Innovations    Innovations `json:"innovations"`
	PredictorNames []string    `json:"predictorNames,omitempty"`
	ResponseNames  []string    `json:"responseNames,omitempty"`
}

// Coefficients are the intercepts, the unpenalized terms and Γ, in versions 1 and 2.
type Coefficients struct {
	Predictors int         `json:"predictors"`
	Intercept  []float64   `json:"intercept"`
	Fixed      [][]float64 `json:"fixed,omitempty"`
	Sparse     []Column    `json:"sparse"`
	Factors    []Factor    `json:"factors,omitempty"`
}

// Column is one equation of the sparse part, in versions 1 and 2.
type Column struct {
	Index []int32   `json:"index,omitempty"`
	Value []float64 `json:"value,omitempty"`
}

// Factor is one component of the low-rank part, in versions 1 and 2.
type Factor struct {
	Weights  []float64 `json:"weights,omitempty"`
	Loadings []float64 `json:"loadings"`
}

// Options are what the caller requested. An absent field was left to validation or to its default.
type Options struct {
	Structure string    `json:"structure,omitzero"`
	Lambda    []float64 `json:"lambda,omitempty"`
	Radius    []float64 `json:"radius,omitempty"`
	Plain     bool      `json:"plain,omitzero"`
	Groups    string    `json:"groups,omitzero"`
	Labels    []string  `json:"labels,omitempty"`
	Alpha     float64   `json:"alpha,omitzero"`
	OwnLags   *int      `json:"ownLags,omitzero"`
	Decay     *float64  `json:"decay,omitzero"`
	Relax     *float64  `json:"relax,omitzero"`
	PGD       bool      `json:"pgd,omitzero"`
	Tolerance float64   `json:"tolerance,omitzero"`
	Folds     int       `json:"folds,omitzero"`
	Seed      uint64    `json:"seed,omitzero,string"` // a string, because JSON readers round integers above 2⁵³
}

// Settings specify the estimator that was fitted.
type Settings struct {
	Structure string    `json:"structure"`
	Plain     bool      `json:"plain,omitzero"`
	Lags      int       `json:"lags"`
	Lambda    []float64 `json:"lambda,omitempty"`
	Radius    []float64 `json:"radius,omitempty"`
	Groups    string    `json:"groups,omitzero"`
	Labels    []string  `json:"labels,omitempty"`
	Alpha     float64   `json:"alpha,omitzero"`
	OwnLags   int       `json:"ownLags,omitzero"`
	Decay     float64   `json:"decay,omitzero"`
	Relax     float64   `json:"relax,omitzero"`
	Threshold float64   `json:"threshold,omitzero"`
	Rank      int       `json:"rank,omitzero"`
	Ridge     float64   `json:"ridge,omitzero"`
	PGD       bool      `json:"pgd,omitzero"`
	Tolerance float64   `json:"tolerance,omitzero"`
}

// Validation records the model selection, in versions 1 and 2.
type Validation struct {
	Folds     int          `json:"folds"`
	Rows      int          `json:"rows"`
	Error     float64      `json:"error"`
	Decisions []Decision   `json:"decisions,omitempty"`
	Curve     []CurvePoint `json:"curve,omitempty"`
	ByRow     Floats       `json:"byRow"`
}

// Decision is one selection among alternatives, in versions 1 and 2.
type Decision struct {
	Subject      string    `json:"subject"`
	Alternatives []string  `json:"alternatives"`
	Errors       []float64 `json:"errors"`
	Chosen       int       `json:"chosen"`
}

// CurvePoint is the validation error at one lambda, in versions 1 and 2.
type CurvePoint struct {
	Lambda float64 `json:"lambda"`
	Error  float64 `json:"error"`
}

// Innovations is the distribution of the errors.
type Innovations struct {
	Lower             Floats   `json:"lower,omitempty"`
	Common            []Floats `json:"common,omitempty"`
	Specific          Floats   `json:"specific,omitempty"`
	VarianceInflation float64  `json:"varianceInflation,omitzero"`
	Kurtosis          float64  `json:"kurtosis,omitzero"`
}

// ReadRegression reads a file of KindRegression, of any version, and migrates it to the current one.
func ReadRegression(r io.Reader) (Regression, error) {
	var v1 RegressionV1
	var current Regression
	version, err := Read(r, KindRegression, &v1, &current)
	if version == 1 {
		current = v1.migrate(false)
	}
	return current, err
}
