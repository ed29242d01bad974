package modelfile

import "slices"

// RegressionV1 is version 1 of a fitted regression. A version 1 VAR has these fields beside its own.
type RegressionV1 struct {
	Coefficients
	Settings       settingsV1    `json:"settings"`
	Validation     *Validation   `json:"validation"`
	Rows           int           `json:"rows"`
	Gap            float64       `json:"gap"`
	RSquared       []float64     `json:"explained"`
	Means          []float64     `json:"means"`
	Innovations    innovationsV1 `json:"noise"`
	PredictorNames []string      `json:"predictorNames"`
	ResponseNames  []string      `json:"responseNames"`
}

type settingsV1 struct {
	Structure string    `json:"structure"`
	Plain     bool      `json:"plain"`
	Lags      int       `json:"lags"`
	Lambda    []float64 `json:"lambda"`
	Radius    []float64 `json:"radius"`
	Groups    string    `json:"groups"`
	Labels    []string  `json:"labels"`
	Alpha     float64   `json:"alpha"`
	OwnLags   int       `json:"ownLags"`
	Decay     float64   `json:"decay"`
	Relax     float64   `json:"refit"`
	Threshold float64   `json:"threshold"`
	Rank      int       `json:"rank"`
	Ridge     float64   `json:"ridge"`
	PGD       bool      `json:"pgd"`
	Tolerance float64   `json:"tolerance"`
}

type innovationsV1 struct {
	Lower             Floats   `json:"lower"`
	Common            []Floats `json:"common"`
	Specific          Floats   `json:"specific"`
	VarianceInflation float64  `json:"optimism"`
	Kurtosis          float64  `json:"kurtosis"`
}

// Migrate converts the regression of a version 1 VAR to version 2, and reconstructs the requested
// options, which version 1 did not save.
func (r RegressionV1) Migrate() Regression { return r.migrate(true) }

func (r RegressionV1) migrate(isTimeSeries bool) Regression {
	migrated := Regression{
		Coefficients: r.Coefficients, Options: r.inferOptions(isTimeSeries), Settings: Settings(r.Settings),
		Rows: r.Rows, Gap: r.Gap, RSquared: r.RSquared, Means: r.Means, Innovations: Innovations(r.Innovations),
		PredictorNames: r.PredictorNames, ResponseNames: r.ResponseNames,
	}
	if r.Validation != nil {
		migrated.Validation = new(*r.Validation)
		decisions := slices.Clone(r.Validation.Decisions)
		for k := range decisions {
			if decisions[k].Subject == "refit" {
				decisions[k].Subject = "relaxation"
			}
		}
		migrated.Validation.Decisions = decisions
	}
	return migrated
}

// inferOptions treats a setting as requested unless the validation record shows that it was selected.
// The record omits a selection that had one candidate, so such a setting also counts as requested.
func (r RegressionV1) inferOptions(isTimeSeries bool) Options {
	s, v := r.Settings, r.Validation
	o := Options{Plain: s.Plain, PGD: s.PGD, Tolerance: s.Tolerance}
	if r.findAlternatives("structure") == nil {
		o.Structure, o.Groups, o.Labels, o.Alpha = s.Structure, s.Groups, s.Labels, s.Alpha
	}
	if v != nil && !r.isDefaultFoldCount(v.Folds, isTimeSeries) {
		o.Folds = v.Folds
	}
	if len(s.Lambda)+len(s.Radius) == 0 {
		return o
	}
	if v == nil || v.Curve == nil {
		// With a given lambda or radius, nothing but the lag order was validated.
		o.Lambda, o.Radius = s.Lambda, s.Radius
		o.OwnLags, o.Decay, o.Relax = omitZero(s.OwnLags), omitZero(s.Decay), omitZero(s.Relax)
		return o
	}
	if s.Plain {
		return o
	}
	if isTimeSeries && r.findAlternatives("unpenalized own lags") == nil && r.findAlternatives("own lags with factors") == nil {
		o.OwnLags = new(s.OwnLags)
	}
	hasDecay := slices.Contains([]string{"sparse", "elasticnet", "sparse+lowrank"}, s.Structure)
	if hasDecay && r.findAlternatives("decay") == nil && (s.Lags > 1 || s.Decay != 0) {
		o.Decay = new(s.Decay)
	}
	// An open relaxation always had 0 among its alternatives. A requested 1 still selected its threshold.
	if !slices.Contains(r.findAlternatives("refit"), "0") {
		o.Relax = new(s.Relax)
	}
	return o
}

// findAlternatives returns the alternatives of the decision on a subject, or nil if there was none.
func (r RegressionV1) findAlternatives(subject string) []string {
	if r.Validation == nil {
		return nil
	}
	for _, decision := range r.Validation.Decisions {
		if decision.Subject == subject {
			return decision.Alternatives
		}
	}
	return nil
}

// isDefaultFoldCount reports whether the release that wrote version 1 could have chosen foldCount by itself.
func (r RegressionV1) isDefaultFoldCount(foldCount int, isTimeSeries bool) bool {
	const maxEquationsTuned, small, medium, large = 600, 5000, 50_000, 200_000 // that release's rule
	switch cellCount := r.Rows * min(len(r.Intercept), maxEquationsTuned); {
	case !isTimeSeries || cellCount < small:
		return foldCount == min(5, r.Rows/2)
	case cellCount < medium:
		return foldCount == 3
	case cellCount < large:
		return foldCount == 3 || foldCount == 1
	}
	return foldCount == 1
}

func omitZero[T int | float64](v T) *T {
	if v == 0 {
		return nil
	}
	return &v
}
