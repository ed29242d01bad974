package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// valueRange is the interval that a flag's numbers must lie in. A duration is measured in seconds.
type valueRange struct {
	min, max               float64
	excludeMin, excludeMax bool
}

const (
	maxThreads   = 1024
	maxLagOrder  = 10_000  // above a year of hourly rows
	maxPeriod    = 100_000 // in rows: a horizon or a seasonal period; above a week of minutes
	maxCount     = 1e6     // of series, folds or resamples
	maxRowCount  = 1e9     // fits in an int on every platform, with room for sums
	maxMagnitude = 1e100   // its square and its cube are finite
	maxSeconds   = 24 * 60 * 60
)

var (
	unitInterval     = valueRange{max: 1}
	openUnitInterval = valueRange{max: 1, excludeMin: true, excludeMax: true}
	positiveFraction = valueRange{max: 1, excludeMin: true}
)

// flagRanges holds the limits by flag name. The key "COMMAND NAME" overrides them for one command.
// A string flag that is listed here, such as --lags, has the limits on those of its values that are numbers.
var flagRanges = map[string]valueRange{
	"alpha":           positiveFraction,
	"ar-lags":         {max: maxLagOrder},
	"block":           {min: 1, max: maxCount},
	"chunk":           {min: 1, max: maxRowCount},
	"cointegration":   {max: maxCount},
	"correlation":     {min: -1, max: 1, excludeMin: true, excludeMax: true},
	"decay":           {max: 10},
	"error":           openUnitInterval,
	"every":           {min: 1, max: maxRowCount},
	"fdr":             positiveFraction,
	"freedom":         {max: 100},
	"frequencies":     {min: 2, max: maxPeriod},
	"frequency-bands": {max: maxPeriod, excludeMin: true},
	"hold":            {min: 1, max: maxRowCount},
	"lags":            {max: maxLagOrder},
	"lambda":          {max: maxMagnitude},
	"lambdas":         {min: 1, max: 10_000},
	"last":            {max: maxRowCount},
	"level":           openUnitInterval,
	"max-lags":        {max: maxLagOrder},
	"min-ratio":       {max: 1, excludeMax: true},
	"min-stability":   unitInterval,
	"own-lags":        {max: maxLagOrder},
	"path-count":      {min: 1, max: maxCount},
	"patience":        {min: 3, max: maxSeconds}, // a worker may miss a heartbeat
	"quantiles":       openUnitInterval,
	"radius":          {max: maxMagnitude},
	"refit":           {min: 1, max: maxRowCount},
	"relax":           unitInterval,
	"rpca threshold":  {min: 1, max: 1e12},
	"rows":            {max: maxRowCount},
	"season":          {max: maxPeriod},
	"simulate lags":   {max: 1000}, // each step of the search for the spectral radius is linear in it
	"simulate rows":   {min: 1, max: maxRowCount},
	"simulate series": {min: 1, max: maxCount},
	"spectral-radius": openUnitInterval,
	"steps":           {min: 1, max: maxPeriod},
	"tasks":           {min: 1, max: maxThreads},
	"threads":         {max: maxThreads},
	"tol":             openUnitInterval,
	"window":          {max: maxRowCount},
}

// typeRanges holds the limits of the numeric flags that flagRanges does not list, by pflag's type name.
var typeRanges = map[string]valueRange{
	"int":      {max: maxCount},
	"int64":    {max: maxCount},
	"uint":     {max: maxCount},
	"uint64":   {max: math.MaxUint64},
	"float64":  {min: -maxMagnitude, max: maxMagnitude},
	"duration": {max: maxSeconds},
}

// getRange returns the limits of one of cmd's flags, and false if the flag takes no numbers.
func getRange(cmd *cobra.Command, flag *pflag.Flag) (valueRange, bool) {
	for _, key := range []string{cmd.Name() + " " + flag.Name, flag.Name} {
		if limits, ok := flagRanges[key]; ok {
			return limits, true
		}
	}
	limits, ok := typeRanges[strings.TrimSuffix(flag.Value.Type(), "Slice")]
	return limits, ok
}

// TakesNumbers reports whether a flag of cmd accepts numbers, whatever its type.
func TakesNumbers(cmd *cobra.Command, flag *pflag.Flag) bool {
	_, ok := getRange(cmd, flag)
	return ok
}

// contains reports whether value lies in the range. NaN lies in none.
func (r valueRange) contains(value float64) bool {
	aboveMin := value > r.min || value == r.min && !r.excludeMin
	belowMax := value < r.max || value == r.max && !r.excludeMax
	return aboveMin && belowMax
}

// describe returns the range of flag in words that complete "it must be …".
func (r valueRange) describe(flag *pflag.Flag) string {
	lower, upper := formatNumber(flag, r.min), formatNumber(flag, r.max)
	switch {
	case r.excludeMin && r.excludeMax:
		return fmt.Sprintf("between %s and %s, exclusive", lower, upper)
	case r.excludeMin:
		return fmt.Sprintf("above %s and at most %s", lower, upper)
	case r.excludeMax:
		return fmt.Sprintf("at least %s and below %s", lower, upper)
	}
	return fmt.Sprintf("between %s and %s", lower, upper)
}

// formatNumber returns a number as a value of flag.
func formatNumber(flag *pflag.Flag, number float64) string {
	switch {
	case flag.Value.Type() == "duration":
		return time.Duration(number * float64(time.Second)).String()
	case number == math.MaxUint64:
		return strconv.FormatUint(math.MaxUint64, 10)
	}
	return strconv.FormatFloat(number, 'g', 12, 64)
}

// describeRanges appends its range to the description of each numeric flag of cmd and its subcommands.
func describeRanges(cmd *cobra.Command) {
	appendRange := func(flag *pflag.Flag) {
		if limits, ok := getRange(cmd, flag); ok {
			flag.Usage += " [" + limits.describe(flag) + "]"
		}
	}
	cmd.PersistentFlags().VisitAll(appendRange)
	cmd.Flags().VisitAll(appendRange)
	for _, subcommand := range cmd.Commands() {
		describeRanges(subcommand)
	}
}

// checkRanges returns an error for each flag of cmd that was set to a number outside its range.
func checkRanges(cmd *cobra.Command) error {
	var errs []error
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		limits, ok := getRange(cmd, flag)
		if !ok {
			return
		}
		for _, number := range getNumbers(flag) {
			if !limits.contains(number) {
				errs = append(errs, fmt.Errorf("--%s is %s; it must be %s", flag.Name, formatNumber(flag, number), limits.describe(flag)))
				return
			}
		}
	})
	return errors.Join(errs...)
}

// getNumbers returns those of a flag's values that are numbers.
func getNumbers(flag *pflag.Flag) (numbers []float64) {
	if flag.Value.Type() == "duration" {
		duration, _ := time.ParseDuration(flag.Value.String()) // pflag has parsed it
		return []float64{duration.Seconds()}
	}
	for text := range strings.SplitSeq(strings.Trim(flag.Value.String(), "[]"), ",") {
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if !errors.Is(err, strconv.ErrSyntax) { // an overflow gives an infinity
			numbers = append(numbers, number)
		}
	}
	return numbers
}
