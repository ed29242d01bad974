package cli

import (
	"bytes"
	"context"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// runInProcess runs a command line, and returns its exit status and its two streams.
func runInProcess(ctx context.Context, stdin string, args ...string) (status int, stdout, stderr string) {
	var output, messages strings.Builder
	a := &app{stdin: strings.NewReader(stdin), stdout: &output, stderr: &messages}
	status = a.run(ctx, args)
	return status, output.String(), messages.String()
}

// visitNumericFlags calls visit for each flag of each command that has limits.
func visitNumericFlags(visit func(cmd *cobra.Command, flag *pflag.Flag, limits valueRange)) {
	for _, cmd := range NewRootCommand().Commands() {
		for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
			flags.VisitAll(func(flag *pflag.Flag) {
				if limits, ok := getRange(cmd, flag); ok {
					visit(cmd, flag, limits)
				}
			})
		}
	}
}

// getOperands returns positional arguments that cmd accepts, from its usage line.
func getOperands(cmd *cobra.Command) (operands []string) {
	files := map[string]string{"MODEL": "model.json", "TRUTH": "model.json", "DIR": "output", "FILE.html": "report.html", "-o": "-o"}
	for _, word := range strings.Fields(cmd.Use)[1:] {
		switch file, ok := files[word]; {
		case ok:
			operands = append(operands, file)
		case strings.HasPrefix(word, "-"):
			return operands
		case !strings.HasPrefix(word, "["):
			operands = append(operands, "data.csv")
		}
	}
	return operands
}

func TestEveryNumericFlagStatesAndEnforcesItsRange(t *testing.T) {
	t.Chdir(t.TempDir())
	testedDescriptions := map[string]bool{}
	visitNumericFlags(func(cmd *cobra.Command, flag *pflag.Flag, limits valueRange) {
		if strings.Count(flag.Usage, limits.describe(flag)+"]") != 1 {
			t.Errorf("%s --%s: description %q does not state the range once", cmd.Name(), flag.Name, flag.Usage)
		}
		values := []string{"9223372036854775807", "-9223372036854775808", "1e308", "1e999", "NaN", "-Inf"}
		if testedDescriptions[flag.Usage] {
			values = values[:1] // another command has the same flag
		}
		testedDescriptions[flag.Usage] = true
		for _, value := range values {
			if number, _ := strconv.ParseFloat(value, 64); limits.contains(number) {
				continue
			}
			args := slices.Concat([]string{cmd.Name(), "--" + flag.Name + "=" + value}, getOperands(cmd))
			status, _, stderr := runInProcess(t.Context(), "", args...)
			if status != exitUsage || !strings.Contains(stderr, "--"+flag.Name) {
				t.Errorf("%v: status %d, expected %d and the flag's name: %s", args, status, exitUsage, stderr)
			}
		}
	})
}

func TestCommandsDoNotPanicAtRangeBounds(t *testing.T) {
	t.Chdir(t.TempDir())
	if status, _, stderr := runInProcess(t.Context(), "", strings.Fields("simulate --series 3 --links 1 --rows 60 --truth model.json -o data.csv")...); status != exitDone {
		t.Fatal(stderr)
	}
	const timeout = 200 * time.Millisecond  // sizes are computed and allocated first; the rest may take hours
	testedDescriptions := map[string]bool{} // commands that share a flag share its code
	visitNumericFlags(func(cmd *cobra.Command, flag *pflag.Flag, limits valueRange) {
		if testedDescriptions[flag.Usage] {
			return
		}
		testedDescriptions[flag.Usage] = true
		for _, bound := range []float64{limits.min, limits.max} {
			args := slices.Concat([]string{cmd.Name(), "--" + flag.Name, formatNumber(flag, bound)}, getOperands(cmd))
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			output, _ := exec.CommandContext(ctx, "varfit", args...).CombinedOutput()
			cancel()
			if bytes.Contains(output, []byte("goroutine ")) {
				t.Errorf("%v panicked:\n%s", args, output)
			}
		}
	})
}

func TestRangeErrorNamesFlagValueAndConstraint(t *testing.T) {
	for args, expected := range map[string]string{
		"example --threads 1000000":           "--threads is 1000000; it must be between 0 and 1024",
		"fit data.csv --lags 10001":           "--lags is 10001; it must be between 0 and 10000",
		"fit data.csv --lambda 1,-2":          "--lambda is -2; it must be between 0 and 1e+100",
		"forecast data.csv --level 1":         "--level is 1; it must be between 0 and 1, exclusive",
		"fit data.csv --alpha 0":              "--alpha is 0; it must be above 0 and at most 1",
		"forecast data.csv --season 7,999999": "--season is 999999; it must be between 0 and 100000",
	} {
		if _, _, stderr := runInProcess(t.Context(), "", strings.Fields(args)...); !strings.Contains(stderr, expected) {
			t.Errorf("%s: message is %q, expected %q", args, stderr, expected)
		}
	}
}
