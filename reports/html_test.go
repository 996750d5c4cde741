package reports

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/testenv"
)

func evaluate[T any](ctx context.Context, t *testing.T, script string) T {
	t.Helper()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script))
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return value
}

func TestPageInChromium(t *testing.T) {
	const words = `Возврат</text></script><img id=planted src=/planted><script>document.title="ran"</script>`
	r := renamed(t, words)
	for i := len(r.Intents); i < 150; i++ {
		r.Intents = append(r.Intents, benchmark.IntentScore{Intent: fmt.Sprint("очень_длинное_название_намерения_без_пробелов_", i), Rows: 7 * i % 151})
	}
	page := render(t, HTML, r)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/favicon.ico" {
			requests.Add(1)
			fmt.Fprint(w, page)
		}
	}))
	defer server.Close()
	ctx := testenv.Browser(t)
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(ctx, steps...); err != nil {
			t.Fatal(err)
		}
	}
	do(chromedp.Navigate(server.URL))

	if evaluate[bool](ctx, t, `!!document.querySelector("#planted") || document.scripts.length != 1 || document.title == "ran"`) {
		t.Error("a user's text became markup")
	}
	if !strings.Contains(evaluate[string](ctx, t, `document.querySelector("#mistakes td").textContent`), words) {
		t.Error("a request is not shown as it was written")
	}
	if outside := evaluate[int](ctx, t, `document.querySelectorAll("[src], [href]").length`); outside > 0 || requests.Load() != 1 {
		t.Errorf("%d references and %d requests", outside, requests.Load())
	}
	for _, width := range []int64{360, 1280} {
		do(chromedp.EmulateViewport(width, 800))
		if got := evaluate[int64](ctx, t, `document.documentElement.scrollWidth`); got > width {
			t.Errorf("the page is %d pixels wide on a screen of %d", got, width)
		}
		if got := evaluate[int](ctx, t, `[...document.querySelectorAll("figure svg")].filter(s => s.clientWidth > 300 && s.querySelector("path")).length`); got != 7 {
			t.Errorf("%d charts show at %d pixels", got, width)
		}
	}

	const counts = `[...document.querySelectorAll("#intents td:nth-child(2)")].map(c => +c.textContent)`
	for _, order := range []string{"ascending", "descending"} {
		do(chromedp.Click(chromedp.CSS("#intents th:nth-child(2) button")))
		got := evaluate[[]int](ctx, t, counts)
		if order == "descending" {
			slices.Reverse(got)
		}
		if len(got) != 150 || !slices.IsSorted(got) {
			t.Errorf("not %s: %v", order, got)
		}
	}
	const shown = `[...document.querySelectorAll("#mistakes tbody tr")].filter(r => r.offsetHeight > 0).map(r => r.textContent.toLowerCase())`
	all := evaluate[[]string](ctx, t, shown)
	do(chromedp.SendKeys(chromedp.CSS("#mistakes input"), "вОЗВРАТ Cancel"))
	want := slices.DeleteFunc(slices.Clone(all), func(row string) bool { return !strings.Contains(row, "cancel") })
	if got := evaluate[[]string](ctx, t, shown); !slices.Equal(got, want) || len(got) == 0 || len(got) == len(all) {
		t.Errorf("the search shows %d of %d rows, want %d", len(got), len(all), len(want))
	}
}
