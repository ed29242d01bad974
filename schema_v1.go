package varfit

import (
	"cmp"
	"slices"

	"github.com/varfit/varfit/internal/modelfile"
	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/regress"
)

// modelV1 is the schema of a model file of format version 1, which is frozen. It is always a VAR of lags.
type modelV1 struct {
	modelfile.RegressionV1
	Series []struct {
		Name           string          `json:"name"`
		Transform      panel.Transform `json:"transform"`
		Reason         string          `json:"reason"`
		Center         float64         `json:"center"`
		Threshold      float64         `json:"wild"`
		CarryThreshold float64         `json:"credible"`
	} `json:"series"`
	Terms          termsV1 `json:"terms"`
	Weighted       bool    `json:"weighted"`
	SpectralRadius float64 `json:"spectralRadius"`
	MaxGap         int     `json:"longestFill"`
	Origin         struct {
		Clock    panel.Clock  `json:"clock"`
		Position int          `json:"position"`
		Recent   []float64    `json:"recent"`
		Excess   []float64    `json:"excess"`
		Levels   [][2]float64 `json:"levels"`
		Missing  []int        `json:"missing"`
		Future   [][]float64  `json:"future"`
	} `json:"origin"`
	Notes []string `json:"notes"`
}

type termsV1 struct {
	Exogenous []string `json:"exogenous,omitempty"`
	Trend     bool     `json:"trend,omitzero"`
	Season    int      `json:"season,omitzero"`
}

// migrate returns the same model in version 2.
func (v *modelV1) migrate() modelV2 {
	file := modelV2{Regression: v.Migrate(), Exogenous: v.Terms.Exogenous, Terms: v.Terms, Weighted: v.Weighted,
		SpectralRadius: v.SpectralRadius, MaxGap: v.MaxGap, Notes: v.Notes}
	for _, s := range v.Series {
		file.Series = append(file.Series, seriesV2{Name: s.Name, Transform: s.Transform, Reason: s.Reason, Outliers: outliersV2{s.Center, s.Threshold, s.CarryThreshold}})
	}
	o := v.Origin
	file.Origin = originV2{Clock: o.Clock, Position: o.Position, Levels: o.Levels, Missing: o.Missing,
		Future: encodeTable(slices.Concat(o.Future...)), State: v.migrateState()}
	file.Request = reconstructRequest(&file)
	return file
}

// migrateState returns the state after the last row. Version 1 kept no rows of data.
func (v *modelV1) migrateState() stateV2 {
	o, d := v.Origin, len(v.Series)
	ones := slices.Repeat([]float64{1}, d)
	s := stateV2{Predictors: o.Recent, Excess: o.Excess, Offsets: make([]float64, d), OutlierCounts: make([]int, d), SlowVariances: ones, FastVariances: ones, PooledVariance: 1}
	for j := range min(d, len(o.Levels), len(o.Missing)) {
		series, hasEnded := Series{Transform: v.Series[j].Transform}, o.Missing[j] == Ended
		levels, levelCount := [2]float64{series.ApplyLink(o.Levels[j][0]), series.ApplyLink(o.Levels[j][1])}, series.Transform.Order()
		if hasEnded {
			levels, levelCount = [2]float64{}, 0
		}
		s.Levels[0], s.Levels[1] = append(s.Levels[0], levels[0]), append(s.Levels[1], levels[1])
		s.Inactive, s.MissingCounts, s.LevelCounts = append(s.Inactive, hasEnded), append(s.MissingCounts, max(0, o.Missing[j])), append(s.LevelCounts, levelCount)
	}
	return s
}

// reconstructRequest returns options that fit a model like that of a version 1 file, which did not save
// them. They keep only what its record shows was not chosen from its data.
func reconstructRequest(file *modelV2) requestV2 {
	r := requestV2{NoSmoothing: true, Exogenous: file.Terms.Exogenous, Trend: file.Terms.Trend, Transforms: map[string]panel.Transform{}}
	for _, s := range file.Series {
		if s.Reason == "" {
			r.Transforms[s.Name] = s.Transform
		}
	}
	settings, options := file.Settings, file.Options
	isLagDecision := func(d modelfile.Decision) bool { return d.Subject == "lags" }
	if file.Validation == nil || settings.Lags > 0 && !slices.ContainsFunc(file.Validation.Decisions, isLagDecision) {
		r.Lags = cmp.Or(settings.Lags, NoLags)
	}
	if len(options.Labels) > 0 && len(options.Labels) == len(file.Series) {
		r.Groups = map[string]string{}
		for j, label := range options.Labels {
			r.Groups[file.Series[j].Name] = label
		}
	}
	// Only an automatic fit validated a season, and only the calendar's.
	if options.Plain || options.Structure == string(regress.None) || len(options.Lambda)+len(options.Radius) > 0 || file.Terms.Season != file.Origin.Clock.Period() {
		r.Season = file.Terms.Season
	}
	return r
}
