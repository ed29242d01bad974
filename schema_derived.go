package varfit

import (
	"time"

	"github.com/varfit/varfit/internal/bridge"
	"github.com/varfit/varfit/internal/list"
	"github.com/varfit/varfit/internal/modelfile"
	"github.com/varfit/varfit/internal/preprocess"
	"github.com/varfit/varfit/internal/statespace"
	"github.com/varfit/varfit/panel"
)

// derivedV2 is the part of modelV2 that holds the identities, the lower-frequency series, and the dates that align those.
type derivedV2 struct {
	Identities []identityV2 `json:"identities,omitempty"`
	Bridges    *bridgesV2   `json:"bridges,omitzero"`
	TailDates  []time.Time  `json:"tailDates,omitempty"`
}

type identityV2 struct {
	Series     int   `json:"series"`
	Added      []int `json:"added,omitempty"`
	Subtracted []int `json:"subtracted,omitempty"`
}

type bridgesV2 struct {
	Transforms    []panel.Transform `json:"transforms"`
	MaxPeriodRows int               `json:"maxPeriodRows"`
	Equations     []equationV2      `json:"equations"`
}

type equationV2 struct {
	Name          string             `json:"name"`
	Transform     panel.Transform    `json:"transform"`
	Schedule      scheduleV2         `json:"schedule"`
	Aggregation   bridge.Aggregation `json:"aggregation"`
	Intercepts    modelfile.Floats   `json:"intercepts"`
	OwnLag        float64            `json:"ownLag"`
	Current       modelfile.Floats   `json:"current"`
	Lagged        modelfile.Floats   `json:"lagged"`
	Centers       modelfile.Floats   `json:"centers"`
	Scales        modelfile.Floats   `json:"scales"`
	ErrorScale    float64            `json:"errorScale"`
	IsNonnegative bool               `json:"nonnegative,omitzero"`

	Offset     int     `json:"offset"`
	LastPeriod int     `json:"lastPeriod"`
	Values     tableV2 `json:"values,omitzero"`
}

type scheduleV2 struct {
	Unit   bridge.Unit `json:"unit"`
	Length int         `json:"length"`
	Offset int         `json:"offset"`
	Phase  float64     `json:"phase"`
}

func encodeDerived(m *Model) derivedV2 {
	file := derivedV2{Identities: list.MapOrNil(m.identities, func(i preprocess.Identity) identityV2 { return identityV2(i) }), TailDates: m.Origin.dates}
	if m.bridges == nil {
		return file
	}
	file.Bridges = &bridgesV2{Transforms: m.bridges.Transforms, MaxPeriodRows: m.bridges.MaxPeriodRows}
	for k, e := range m.bridges.Equations {
		history := m.Origin.histories[k]
		file.Bridges.Equations = append(file.Bridges.Equations, equationV2{e.Name, e.Transform, scheduleV2(e.Schedule), e.Aggregation, e.Intercepts, e.OwnLag,
			e.Current, e.Lagged, e.Centers, e.Scales, e.ErrorScale, e.IsNonnegative, history.Offset, history.LastPeriod, encodeTable(history.Values)})
	}
	return file
}

// decodeDerived follows decodeOrigin.
func (m *Model) decodeDerived(file derivedV2) error {
	m.identities = list.MapOrNil(file.Identities, func(i identityV2) preprocess.Identity { return preprocess.Identity(i) })
	m.Origin.dates = file.TailDates
	for t := range min(len(file.TailDates), len(m.Origin.tail.Times)) { // Check rejects unequal lengths
		m.Origin.tail.Times[t].SetDate(file.TailDates[t], &m.Origin.Clock.Calendar)
	}
	statespace.CountSkips(m.Origin.tail.Times)
	if file.Bridges == nil {
		return nil
	}
	m.bridges = &bridge.Model{Transforms: file.Bridges.Transforms, MaxPeriodRows: file.Bridges.MaxPeriodRows}
	for _, e := range file.Bridges.Equations {
		values, err := decodeTable(e.Values, 1)
		if err != nil {
			return err
		}
		m.bridges.Equations = append(m.bridges.Equations, bridge.Equation{Name: e.Name, Transform: e.Transform, Schedule: bridge.Schedule(e.Schedule), Aggregation: e.Aggregation,
			Intercepts: e.Intercepts, OwnLag: e.OwnLag, Current: e.Current, Lagged: e.Lagged, Centers: e.Centers, Scales: e.Scales, ErrorScale: e.ErrorScale, IsNonnegative: e.IsNonnegative})
		m.Origin.histories = append(m.Origin.histories, bridge.History{Offset: e.Offset, LastPeriod: e.LastPeriod, Values: values.Data})
	}
	return nil
}
