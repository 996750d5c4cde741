package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/turnout-router/turnout/internal/testenv"
)

func TestPage(t *testing.T) {
	tab := testenv.Browser(t)
	// waitFor fails unless a JavaScript condition comes to hold.
	waitFor := func(t *testing.T, format string, args ...any) {
		t.Helper()
		condition := fmt.Sprintf(format, args...)
		if _, err := chromedp.Run(tab, chromedp.Poll[bool](condition, chromedp.WithPollingInterval(20*time.Millisecond))); err != nil {
			shown, _ := chromedp.Run(tab, chromedp.Evaluate[string]("document.body.innerText"))
			t.Fatalf("%s: %v\n%s", condition, err, shown)
		}
	}
	shows := func(t *testing.T, text string) { t.Helper(); waitFor(t, "document.body.innerText.includes(%q)", text) }
	enter := func(t *testing.T, id, text string) {
		t.Helper()
		must(t, chromedp.Do(tab, chromedp.Evaluate[chromedp.Void](fmt.Sprintf("void (document.getElementById(%q).value = '')", id)), chromedp.SendKeys(chromedp.CSS("#"+id), text+"\r")))
	}

	t.Run("decisions", func(t *testing.T) {
		s := start(t, Options{})
		must(t, chromedp.Do(tab, chromedp.Navigate(s.url)))
		const text = "my parcel has still not come"
		want, err := sampleRouter().Route(t.Context(), text)
		must(t, err)
		enter(t, "text", text)
		for _, part := range []string{want.Guess, want.Reason, want.Alternatives[0].Intent, "Intents (15)"} {
			shows(t, part)
		}
		saveScreenshot(tab, t)
		enter(t, "text", foreignText)
		shows(t, "out of scope no intent")
		enter(t, "text", "")
		shows(t, "the text is blank")
		waitFor(t, "document.getElementById('login').hidden && performance.getEntriesByType('resource').every(r => r.name.startsWith(%q))", s.url)
	})

	t.Run("token and markup", func(t *testing.T) {
		s := start(t, Options{Token: testToken, Load: loading(markupRouter())})
		must(t, chromedp.Do(tab, chromedp.Navigate(s.url)))
		const text = `order <img src=x onerror="document.title='run'">`
		enter(t, "text", text)
		shows(t, "needs its token")
		enter(t, "token", "wrong")
		shows(t, "token is wrong")
		enter(t, "token", testToken)
		shows(t, text)
		shows(t, "<i>")
		shows(t, "Intents (15)")
		waitFor(t, "!document.querySelector('img, i') && document.title === 'turnout' && !location.search")
	})

	t.Run("another origin", func(t *testing.T) {
		s := start(t, Options{})
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, strings.ReplaceAll(`<!doctype html><body><script>
const post = { method: "POST", body: '{"text":"hi"}' };
Promise.allSettled([
  fetch("URL/v1/route", { ...post, headers: { "Content-Type": "application/json" } }),
  fetch("URL/v1/model"),
  fetch("URL/v1/route", { ...post, mode: "no-cors" }),
]).then(all => document.body.append(all.map(one => one.status).join()));
</script>`, "URL", s.url))
		}))
		defer other.Close()
		must(t, chromedp.Do(tab, chromedp.Navigate(other.URL)))
		shows(t, "rejected,rejected,")
		if decided, refused := s.metric("turnout_decisions_total"), s.metric(`turnout_http_request_duration_seconds_count{code="403"`); decided != 0 || refused != 1 {
			t.Errorf("%v decisions and %v refusals", decided, refused)
		}
	})
}

func saveScreenshot(tab context.Context, t *testing.T) {
	if path := os.Getenv("TURNOUT_TEST_SCREENSHOT"); path != "" {
		image, err := chromedp.Run(tab, chromedp.FullScreenshot(100))
		must(t, err)
		must(t, os.WriteFile(path, image, 0o600))
	}
}
