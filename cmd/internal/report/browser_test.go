package report

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/varfit/varfit"
	"github.com/varfit/varfit/panel"
)

// A tab is a page open in headless Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

// openPage serves page on the loopback interface and loads it. The test fails if the page asks for
// anything more, or if the browser complains of it.
func openPage(t *testing.T, page string) tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("chromium is not on PATH")
	} else if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			t.Errorf("the page asked for %s", r.URL)
		}
		w.Header().Set("Content-Type", "text/html") // the page must name its own encoding
		fmt.Fprint(w, page)
	}))
	t.Cleanup(server.Close)

	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	console := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range console { // a refused request or script shows here
			if err == nil {
				t.Errorf("the browser says: %s", message)
			}
		}
	})
	t.Cleanup(func() { closeTab(); quit(); stop(); listening.Wait() })
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1200, 800), chromedp.Navigate(server.URL))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluateScript[T any](b tab, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

// listVisible returns the text of the displayed elements that a selector matches, in reading order.
func (b tab) listVisible(selector string) []string {
	b.Helper()
	return evaluateScript[[]string](b, fmt.Sprintf(`Array.from(document.querySelectorAll(%q)).filter(e => e.checkVisibility())
		.map(e => [e.getBoundingClientRect(), e.textContent]).sort(([a], [b]) => a.top - b.top || a.left - b.left).map(pair => pair[1])`, selector))
}

// search types query over what is in the box.
func (b tab) search(query string) {
	b.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](`document.getElementById("search").select()`), chromedp.SendKeys(chromedp.ID("search"), query))
}

func TestInChromium(t *testing.T) {
	names := slices.Concat([]string{`<img src=/x onerror="window.ran=1">`, `</text></svg></script><script>window.ran=1</script>`,
		"国内生产总值", "الناتج المحلي", "मुद्रास्फीति", "Inflação", `R&D {{.Title}} 100%d 'a'`, strings.Repeat("Long", 60), "as1"}, panel.DefaultNames(11))
	in := fitInput(t, simulateChain(t, names, 150, 0.9), varfit.Options{Lags: 1})
	in.Title = names[1]
	page, _ := writePage(t, in)
	b := openPage(t, page)
	const cards, rows = "article > h3", ".by-series td:first-child"
	check := func(what string, actual []string, expected ...string) {
		t.Helper()
		if !slices.Equal(actual, expected) {
			t.Errorf("%s: actual %q, expected %q", what, actual, expected)
		}
	}

	check("the heading", b.listVisible("h1"), names[1])
	check("the first cards", b.listVisible(cards), names[:12]...)
	b.do(chromedp.Click(chromedp.ID("more")))
	check("all cards", b.listVisible(cards), names...)
	check("the focus after showing all", b.listVisible(":focus > h3"), names[12])
	if !slices.Contains(b.listVisible("#spillovers svg text"), names[2]) {
		t.Errorf("no chart shows %s", names[2])
	}
	for what, condition := range map[string]string{
		"a name ran as a script":    `window.ran !== undefined`,
		"a name became an element":  `document.querySelectorAll("img, script").length !== 1`,
		"the page refers elsewhere": `document.querySelector("[src], [href]:not([href^='#'], [href^='data:'])") !== null`,
		"a link leads nowhere":      `Array.from(document.links).some(a => !document.querySelector(a.hash))`,
		"a chart has no size":       `Array.from(document.querySelectorAll("svg")).some(svg => svg.clientHeight < 40)`,
	} {
		if evaluateScript[bool](b, condition) {
			t.Error(what)
		}
	}

	for query, expected := range map[string][]string{"生产": {names[2]}, "INFLACAO": {names[5]}, "<img": {names[0]}, "s1": {"s1", "as1", "s10", "s11"}, "(.*": nil} {
		b.search(query)
		check("cards for "+query, b.listVisible(cards), expected...)
		check("rows for "+query, slices.Sorted(slices.Values(b.listVisible(rows))), slices.Sorted(slices.Values(expected))...)
	}
	b.search("s2")
	check("the count", b.listVisible("#matches"), "1 of 20 series matches “s2”.")
	if len(b.listVisible("article tbody tr")) != in.Steps {
		t.Error("a found series does not show its forecasts")
	}
	b.search("\b")
	check("after clearing the search", b.listVisible(cards), names[:12]...)

	for _, width := range []int64{1200, 380} {
		if b.do(chromedp.EmulateViewport(width, 800)); evaluateScript[int64](b, `document.documentElement.scrollWidth`) > width {
			t.Errorf("the page is wider than a window of %d", width)
		}
	}
}

// simulateHub returns series of which the first drives the next seven, each more strongly than the last.
func simulateHub(t *testing.T) *panel.Panel {
	data := simulateChain(t, panel.DefaultNames(14), 300, 0)
	for row := 1; row < 300; row++ {
		for j := 1; j <= 7; j++ {
			data.Values.Set(row, j, data.Values.At(row, j)+(0.3+0.15*float64(j))*data.Values.At(row-1, 0))
		}
	}
	return data
}

func TestNetworkSectionInChromium(t *testing.T) {
	page, _ := writePage(t, fitInput(t, simulateHub(t), varfit.Options{Lags: 1}))
	b := openPage(t, page)
	checkTrue := func(description, condition string) {
		t.Helper()
		if !evaluateScript[bool](b, condition) {
			t.Errorf("expected that %s", description)
		}
	}
	const targets = ".by-edge td:nth-child(2)"
	edgeCount := len(b.listVisible(targets))
	if headings := b.listVisible(".by-edge th"); edgeCount < 7 || !slices.Contains(headings, "q-value") || !slices.Contains(headings, "Selection frequency") {
		t.Errorf("%d edges are under %q", edgeCount, headings)
	}
	checkTrue("the hub's card lists all of its effects", `document.querySelector("article").textContent.match(/It leads .*?\./)[0].split("confirmed").length > 7`)
	checkTrue("every table can take the focus", `Array.from(document.querySelectorAll(".sheet")).every(sheet => sheet.getAttribute("tabindex") === "0")`)

	const sortByStrength = `document.querySelector(".by-edge th:nth-child(6) button").click()`
	b.do(chromedp.Evaluate[chromedp.Void](sortByStrength), chromedp.Evaluate[chromedp.Void](sortByStrength))
	if sorted := b.listVisible(targets); sorted[0] != "s8" || !slices.Equal(b.listVisible(".by-edge [aria-sort=descending]"), []string{"Strength"}) {
		t.Errorf("by descending strength the targets are %q", sorted)
	}
	b.do(chromedp.Evaluate[chromedp.Void](`document.querySelector(".filter input").id = "filter"`), chromedp.SendKeys(chromedp.ID("filter"), "s3 confirmed"))
	if shown := b.listVisible(targets); !slices.Equal(shown, []string{"s3"}) || b.listVisible(".filter span")[0] != fmt.Sprintf("1 of %d shown", edgeCount) {
		t.Errorf("the filter shows %q", shown)
	}

	b.do(chromedp.Evaluate[chromedp.Void](`document.getElementById("network").scrollIntoView(); window.before = document.getElementById("network").getBoundingClientRect().top`))
	b.search("s3")
	checkTrue("a search keeps the current section in place", `Math.abs(document.getElementById("network").getBoundingClientRect().top - window.before) < 2`)
	b.search("\b")

	b.do(chromedp.EmulateViewport(390, 800), chromedp.Evaluate[chromedp.Void](`dispatchEvent(new Event("resize"))`))
	checkTrue("no table is cut off at 390 px", `Array.from(document.querySelectorAll(".sheet")).every(sheet => sheet.scrollWidth <= sheet.clientWidth + 1)`)
	checkTrue("chart text is at least 8 px high at 390 px", `Array.from(document.querySelectorAll("svg text")).filter(text => text.checkVisibility() && text.textContent.trim().length > 1)
		.every(text => Math.min(text.getBoundingClientRect().height, text.getBoundingClientRect().width) >= 8)`)
	checkTrue("a chart that scrolls can take the focus", `Array.from(document.querySelectorAll(".chart")).every(chart => chart.scrollWidth <= chart.clientWidth + 1 || chart.tabIndex === 0)`)
}
