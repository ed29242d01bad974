package varfit

import (
	"time"

	"github.com/varfit/varfit/internal/modelfile"
	"github.com/varfit/varfit/panel"
)

// modelV2 is the schema of a model file of format version 2. The regression's options are the requested ones.
type modelV2 struct {
	modelfile.Regression
	derivedV2
	Request        requestV2            `json:"request"`
	Series         []seriesV2           `json:"series"`
	Exogenous      []string             `json:"exogenous,omitempty"`
	Terms          termsV1              `json:"terms"`
	Effects        *effectsV2           `json:"effects,omitzero"`
	Smoothing      *smoothingV2         `json:"smoothing,omitzero"`
	Volatility     *volatilityV2        `json:"volatility,omitzero"`
	Uncertainty    uncertaintyV2        `json:"uncertainty,omitzero"`
	Selection      []modelfile.Decision `json:"selection,omitempty"`
	Weighted       bool                 `json:"weighted,omitzero"`
	SpectralRadius float64              `json:"spectralRadius"`
	MaxGap         int                  `json:"maxGap"`
	Origin         originV2             `json:"origin"`
	Notes          []string             `json:"notes,omitempty"`
}

type requestV2 struct {
	Lags              int                        `json:"lags,omitzero"`
	MaxLags           int                        `json:"maxLags,omitzero"`
	NoSmoothing       bool                       `json:"noSmoothing,omitzero"`
	Transform         panel.Transform            `json:"transform,omitzero"`
	Transforms        map[string]panel.Transform `json:"transforms,omitempty"`
	Exogenous         []string                   `json:"exogenous,omitempty"`
	Holidays          string                     `json:"holidays,omitzero"`
	Trend             bool                       `json:"trend,omitzero"`
	Season            int                        `json:"season,omitzero"`
	AdditionalSeasons []int                      `json:"additionalSeasons,omitempty"`
	EqualWeights      bool                       `json:"equalWeights,omitzero"`
	Groups            map[string]string          `json:"groups,omitempty"`
	Cointegration     *int                       `json:"cointegration,omitzero"`
}

type seriesV2 struct {
	Name          string          `json:"name"`
	Transform     panel.Transform `json:"transform"`
	Reason        string          `json:"reason,omitzero"`
	LogShift      float64         `json:"logShift,omitzero"`
	Outliers      outliersV2      `json:"outliers,omitzero"`
	IsNonnegative bool            `json:"nonnegative,omitzero"`
	IsCount       bool            `json:"count,omitzero"`
	Maximum       float64         `json:"maximum,omitzero"`
	Ceiling       float64         `json:"ceiling,omitzero"`
}

type outliersV2 struct {
	Center         float64 `json:"center"`
	Threshold      float64 `json:"threshold"`
	CarryThreshold float64 `json:"carryThreshold"`
}

type effectsV2 struct {
	YearLength   float64          `json:"yearLength,omitzero"`
	Harmonics    modelfile.Floats `json:"harmonics,omitempty"`    // harmonics × series
	Coefficients [][]effectV2     `json:"coefficients,omitempty"` // by series

	SeasonalIndexes modelfile.Floats `json:"seasonalIndexes,omitempty"` // phases × series
	Events          []eventV2        `json:"events,omitempty"`
}

type eventV2 struct {
	Rule    string          `json:"rule"`
	Month   time.Month      `json:"month,omitzero"`
	Day     int             `json:"day"`
	Weekday time.Weekday    `json:"weekday,omitzero"`
	Effects []eventEffectV2 `json:"effects"`
}

type eventEffectV2 struct {
	Series   int     `json:"series"`
	Value    float64 `json:"value"`
	Variance float64 `json:"variance"`

	ClosedWeekdays uint8 `json:"closedWeekdays,omitzero"`
}

type effectV2 struct {
	Column   int     `json:"column"`
	Value    float64 `json:"value"`
	LogFloor float64 `json:"logFloor,omitzero"`
}

type smoothingV2 struct {
	CrossBlocks []blockV2        `json:"crossBlocks,omitempty"`
	Blocks      []blockV2        `json:"blocks"`
	Scales      modelfile.Floats `json:"scales"`
	Weights     modelfile.Floats `json:"weights"` // series × blocks
}

type blockV2 struct {
	Kind      string  `json:"kind"`
	Scope     string  `json:"scope"`
	Lag       int     `json:"lag,omitzero"`
	Rate      float64 `json:"rate,omitzero"`
	Period    int     `json:"period,omitzero"`
	CycleRate float64 `json:"cycleRate,omitzero"`
}

type volatilityV2 struct {
	Variances modelfile.Floats `json:"variances"`
	Weights   [4]float64       `json:"weights"`
	Period    int              `json:"period,omitzero"`
	Seasonal  modelfile.Floats `json:"seasonal,omitempty"`
}

type uncertaintyV2 struct {
	Variance              float64 `json:"variance"`
	TrendVariance         float64 `json:"trendVariance,omitzero"`
	TrendCenter           float64 `json:"trendCenter,omitzero"`
	ExtrapolationVariance float64 `json:"extrapolationVariance,omitzero"`
	DegreesOfFreedom      float64 `json:"degreesOfFreedom"`
}

type originV2 struct {
	Clock    panel.Clock  `json:"clock"`
	Position int          `json:"position"`
	Offset   int          `json:"offset,omitzero"`
	Levels   [][2]float64 `json:"levels"`
	Missing  []int        `json:"missing"`
	Future   tableV2      `json:"future,omitzero"`

	// State precedes the last rows, which have a season each.
	State          stateV2 `json:"state"`
	Seasons        []int   `json:"seasons,omitempty"`
	FirstSkipCount int     `json:"firstSkipCount,omitzero"`
	Values         tableV2 `json:"values,omitzero"`
	Exogenous      tableV2 `json:"exogenous,omitzero"`
}

// tableV2 holds rows of numbers. The cells at the Missing indexes are NaN.
type tableV2 struct {
	Values  modelfile.Floats `json:"values,omitempty"`
	Missing []int            `json:"missing,omitempty"`
}

type stateV2 struct {
	Predictors     modelfile.Floats    `json:"predictors,omitempty"`
	Excess         modelfile.Floats    `json:"excess,omitempty"`
	Levels         [2]modelfile.Floats `json:"levels"`
	Smoothers      modelfile.Floats    `json:"smoothers,omitempty"`
	Offsets        modelfile.Floats    `json:"offsets"`
	Inactive       []bool              `json:"inactive"`
	MissingCounts  []int               `json:"missingCounts"`
	OutlierCounts  []int               `json:"outlierCounts"`
	LevelCounts    []int               `json:"levelCounts"`
	SlowVariances  modelfile.Floats    `json:"slowVariances"`
	FastVariances  modelfile.Floats    `json:"fastVariances"`
	PooledVariance float64             `json:"pooledVariance"`
}
