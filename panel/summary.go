package panel

import "math"

// Summary describes the values of one series that are not missing. With none, its statistics are NaN.
type Summary struct {
	First, Last int // rows
	Count       int
	Mean        float64
	Deviation   float64 // the sample's standard deviation
	Min, Max    float64
}

// Summaries describes each series.
func (p *Panel) Summaries() []Summary {
	rows, series := p.Dims()
	all, squares := make([]Summary, series), make([]float64, series)
	for i := range rows {
		for j, v := range p.Values.RawRowView(i) {
			if math.IsNaN(v) {
				continue
			}
			s := &all[j]
			if s.Count == 0 {
				s.First, s.Min, s.Max = i, v, v
			}
			s.Last, s.Count, s.Min, s.Max = i, s.Count+1, min(s.Min, v), max(s.Max, v)
			surprise := v - s.Mean // Welford's update, which loses nothing to a large mean
			s.Mean += surprise / float64(s.Count)
			squares[j] += surprise * (v - s.Mean)
		}
	}
	for j := range all {
		s := &all[j]
		if s.Deviation = math.Sqrt(squares[j] / float64(s.Count-1)); s.Count == 0 {
			s.Mean, s.Deviation, s.Min, s.Max = math.NaN(), math.NaN(), math.NaN(), math.NaN()
		}
	}
	return all
}
