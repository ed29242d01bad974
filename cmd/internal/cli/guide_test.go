package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/varfit/varfit/example"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```(sh|console|csv)\n(.*?)```")
	csvFileName = regexp.MustCompile("`(\\w+\\.csv)`")
	promptLine  = regexp.MustCompile(`(?m)^\$ (.*)$`)
)

// extractScript returns a guide's commands as a shell script. A CSV block becomes the last file that the text before it names.
func extractScript(guide string) string {
	var script strings.Builder
	for _, match := range codeBlock.FindAllStringSubmatchIndex(guide, -1) {
		switch language, code := guide[match[2]:match[3]], guide[match[4]:match[5]]; language {
		case "sh":
			script.WriteString(code)
		case "console":
			for _, command := range promptLine.FindAllStringSubmatch(code, -1) {
				script.WriteString(command[1] + "\n")
			}
		case "csv":
			names := csvFileName.FindAllStringSubmatch(guide[:match[0]], -1)
			script.WriteString("cat > " + names[len(names)-1][1] + " <<'END'\n" + code + "END\n")
		}
	}
	return script.String()
}

// TestGuides runs the commands of each worked guide in order, against this test binary's varfit.
func TestGuides(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || runtime.GOOS == "windows" {
		t.Skip("the guides need a POSIX shell")
	}
	for name, test := range map[string]struct{ setup, check string }{
		"scenarios": {
			setup: `varfit example | varfit inspect - --to 2008Q1 -o late.csv
				varfit simulate --series 3 --rows 120 --format tsv | awk 'NR > 1 {
					month = sprintf("%d-%02d", 2010 + int((NR - 2) / 12), (NR - 2) % 12 + 1); level += $1
					print (NR == 2 ? "date,a,b\n" : "") month "," $1 "," $2 > "monthly.csv"
					if (NR % 3 == 1 && NR < 120) print (NR == 4 ? "date,gdp\n" : "") month "," 1000 + level + $3 > "quarterly.csv" }'`,
			check: "test -s scenario.png",
		},
		// Demand in a week of the plan is 80% higher under a promotion.
		"demand": {check: `varfit forecast model.json --steps 8 --format csv |
			awk -F, '$2 == "sku2_units" { forecast[$3] = $4 } END { exit !(forecast[4] > 1.5 * forecast[3] && forecast[4] > 1.5 * forecast[5]) }'`},
		"connectedness": {check: "test $(wc -l < pairs.csv) -gt 36; grep -q '2009 Q' index.csv"},
		// Each of the 12 regions has 2 causes.
		"brain": {check: "test $(grep -c confirmed edges.csv) -ge 20"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			guide, err := os.ReadFile("../../../docs/" + name + ".md")
			if err != nil {
				t.Fatal(err)
			}
			script := strings.Join([]string{test.setup, extractScript(string(guide)), test.check}, "\n")
			shell := exec.CommandContext(t.Context(), "bash", "-exo", "pipefail", "-c", script)
			shell.Dir = t.TempDir()
			if output, err := shell.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

// TestGuideSnippetInR runs the guide's R code against this test binary's varfit, which TestMain puts on PATH.
func TestGuideSnippetInR(t *testing.T) {
	guide, err := os.ReadFile("../../../docs/coming-from.md")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := exec.LookPath("Rscript"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	_, rest, _ := strings.Cut(string(guide), "```r\n")
	snippet, _, _ := strings.Cut(rest, "```")
	process := exec.CommandContext(t.Context(), "Rscript", "snippet")
	process.Dir = t.TempDir()
	for name, text := range map[string]string{"snippet": snippet, "macro.csv": example.Macro} {
		if err := os.WriteFile(filepath.Join(process.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if output, err := process.CombinedOutput(); err != nil || !strings.Contains(string(output), "2010 Q3") {
		t.Errorf("%v\n%s", err, output)
	}
}
