// Package browser drives the pages that our commands write, in Chromium.
package browser

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// A Tab is one tab of a headless Chromium, whose own zone is far from any page's.
type Tab struct {
	*testing.T
	tab context.Context
}

// New fails the test if a page asks for anything, or has an error.
func New(t *testing.T) Tab {
	testbin.Need(t, "chromium")
	testbin.Dir(t) // building the commands must not use up the browser's time
	// The library adds --no-sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WindowSize(1100, 1000),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Env("TZ=Asia/Kathmandu"))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	streamtest.Must(t, chromedp.Do(ctx))

	var faults sync.Map
	streamtest.Must(t, chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			isPage := e.Type == network.ResourceTypeDocument && strings.HasPrefix(e.Request.URL, "file:")
			if !isPage && !strings.HasPrefix(e.Request.URL, "data:") {
				faults.Store("a request for "+e.Request.URL, true)
			}
		case *log.EventEntryAdded: // such as a request that the page's own policy stopped
			if e.Entry.Level == "error" {
				faults.Store(e.Entry.Text, true)
			}
		case *runtime.EventExceptionThrown:
			faults.Store(e.ExceptionDetails.Exception.Description, true)
		}
	}))
	t.Cleanup(func() {
		for fault := range faults.Range {
			t.Errorf("the browser reports: %s", fault)
		}
	})
	return Tab{t, ctx}
}

// Run runs a subtest in the same tab.
func (b Tab) Run(name string, test func(Tab)) {
	b.T.Run(name, func(t *testing.T) { test(Tab{t, b.tab}) })
}

// Do takes some steps.
func (b Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	streamtest.Must(b, chromedp.Do(b.tab, steps...))
}

// Click clicks the first element that a selector finds.
func (b Tab) Click(selector string) {
	b.Helper()
	b.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Evaluate waits for the page to be drawn, and returns the value of a JavaScript expression.
func Evaluate[T any](b Tab, expression string) T {
	b.Helper()
	result, err := chromedp.Run(b.tab, chromedp.Evaluate[T](`new Promise(requestAnimationFrame).then(() => `+expression+`)`, chromedp.EvalAwaitPromise))
	streamtest.Must(b, err)
	return result
}

// Expect compares the text of each element that a selector finds.
func (b Tab) Expect(selector string, want ...string) {
	b.Helper()
	if got := Evaluate[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector)); !slices.Equal(got, want) {
		b.Errorf("%s: got %q, want %q", selector, got, want)
	}
}
