package file

import (
	"slices"
	"sort"
	"time"

	"github.com/varfit/varfit/panel"
	"github.com/varfit/varfit/panel/internal/timezone"
)

const (
	secondsPerHour = 3600
	secondsPerDay  = 24 * secondsPerHour
)

// clockChange is an hour of local time that a zone skips or repeats. Local times are in seconds
// since 1970, as if they were UTC.
type clockChange struct {
	start                int64 // local time
	oldOffset, newOffset int64 // seconds east of UTC
}

func (c clockChange) isRepeated() bool { return c.newOffset < c.oldOffset }

func (c clockChange) contains(local int64) bool {
	return local >= c.start && local < c.start+secondsPerHour
}

// daylightRule is the clock changes of one zone within the range of some data.
type daylightRule struct {
	zone    string // "" if the data labels an hour by its end, which no zone does
	changes []clockChange
}

// listDaylightRules returns the candidate rules for local times from first to last.
func listDaylightRules(first, last int64) (rules []daylightRule) {
	const year2100 = 4102444800
	for _, location := range timezone.ListCandidates() {
		rule, hourEnding := daylightRule{zone: location.String()}, daylightRule{}
		for t := time.Unix(max(0, first-secondsPerDay), 0).In(location); ; {
			_, end := t.ZoneBounds()
			if !end.After(t) || end.Unix() > min(last+secondsPerDay, year2100) {
				break
			}
			_, oldOffset := t.Zone()
			_, newOffset := end.Zone()
			t = end
			if max(oldOffset, newOffset)-min(oldOffset, newOffset) == secondsPerHour {
				change := clockChange{end.Unix() + int64(min(oldOffset, newOffset)), int64(oldOffset), int64(newOffset)}
				rule.changes = append(rule.changes, change)
				change.start++
				hourEnding.changes = append(hourEnding.changes, change)
			}
		}
		rules = append(rules, rule, hourEnding)
	}
	// A rule whose hours start on the hour takes precedence.
	slices.SortStableFunc(rules, func(a, b daylightRule) int { return min(1, len(b.zone)) - min(1, len(a.zone)) })
	return rules
}

// countEvidence returns how many of the rule's changes show in the sorted local times as a
// skipped or repeated hour. It returns 0 if a time falls in a skipped hour.
func (d daylightRule) countEvidence(times []int64) (count int) {
	search := func(local int64) int { k, _ := slices.BinarySearch(times, local); return k }
	countRows := func(local int64) int { return search(local+1) - search(local) }
	for _, change := range d.changes {
		k := search(change.start)
		if k < len(times) && !change.isRepeated() && change.contains(times[k]) {
			return 0
		}
		if k == 0 || k == len(times) {
			continue
		}
		before, after := times[k-1], times[k]
		if change.isRepeated() && change.contains(after) && after-before <= secondsPerHour && countRows(after) > countRows(before) {
			count++
		}
		if step := after - before - secondsPerHour; !change.isRepeated() && step > 0 && step <= secondsPerHour && countRows(before-step) > 0 {
			count++
		}
	}
	return count
}

// findDaylightRule returns the rule that best explains the skipped and repeated hours among local
// times without a zone. Only the rows that hasValues accepts count.
func findDaylightRule(times []time.Time, hasValues func(k int) bool) (best daylightRule, found bool) {
	first, last, isIntraday := times[0].Unix(), times[0].Unix(), false
	for _, t := range times {
		if t.Location() != time.UTC {
			return best, false
		}
		first, last, isIntraday = min(first, t.Unix()), max(last, t.Unix()), isIntraday || t.Unix()%secondsPerDay != 0
	}
	if !isIntraday || first < 0 {
		return best, false
	}
	rules := listDaylightRules(first, last)
	isNearChange := make([]bool, (last-first)/secondsPerDay+2) // by day
	for _, rule := range rules {
		for _, change := range rule.changes {
			for _, local := range []int64{change.start - 3*secondsPerHour, change.start + 3*secondsPerHour} {
				isNearChange[min(max(local, first), last)/secondsPerDay-first/secondsPerDay] = true
			}
		}
	}
	var nearTimes []int64
	for k, t := range times {
		if isNearChange[t.Unix()/secondsPerDay-first/secondsPerDay] && hasValues(k) {
			nearTimes = append(nearTimes, t.Unix())
		}
	}
	slices.Sort(nearTimes)
	maxEvidence := 0
	for _, rule := range rules {
		if evidence := rule.countEvidence(nearTimes); evidence > maxEvidence {
			best, maxEvidence = rule, evidence
		}
	}
	return best, maxEvidence > 0
}

// resolveClockChanges makes local times evenly spaced instants where they skip and repeat hours as
// some time zone does, and returns positions without the empty rows of a skipped hour. The labels stay
// as written. The true zone is unknown, so offsets are relative to that of the latest row.
func (r *reader) resolveClockChanges(p *columnRoles, positions []int) []int {
	times := p.line.Times
	if len(times) == 0 || p.line.Calendar.Zone != "" || r.options.Matrix || r.options.Duplicates != RejectDuplicates {
		return positions
	}
	rule, found := findDaylightRule(times, func(k int) bool { return r.hasValues(r.body[k], p.columns) })
	if !found {
		return positions
	}
	r.report.addRule("clock changes in local time")
	series, _ := r.getLevels(slices.Concat(p.runColumns, p.identifiers)...)
	isNewestFirst := times[0].After(times[len(times)-1])
	occurrences := map[[2]int64]int{}
	offsets, isSkipped := make([]int64, len(times)), make([]bool, len(times))
	latest := 0
	for k, t := range times {
		next := sort.Search(len(rule.changes), func(c int) bool { return rule.changes[c].start > t.Unix() })
		change := rule.changes[max(0, next-1)]
		isBefore := next == 0
		if change.contains(t.Unix()) && change.isRepeated() {
			key := [2]int64{int64(series[k]), t.UnixNano()}
			isBefore = (occurrences[key]%2 == 0) != isNewestFirst
			occurrences[key]++
		}
		isSkipped[k] = change.contains(t.Unix()) && !change.isRepeated()
		offsets[k] = change.newOffset
		if isBefore {
			offsets[k] = change.oldOffset
		}
		if !t.Before(times[latest]) {
			latest = k
		}
	}
	for k, t := range times {
		if offset := offsets[k] - offsets[latest]; offset != 0 {
			times[k] = t.Add(-time.Duration(offset) * time.Second).In(time.FixedZone("", int(offset)))
		}
	}
	p.line.Calendar.DateFormat, p.line.Calendar.Zone = panel.AsTime, rule.zone
	if kept := slices.DeleteFunc(slices.Clone(positions), func(k int) bool { return isSkipped[k] }); len(kept) > 0 {
		return kept
	}
	return positions
}
