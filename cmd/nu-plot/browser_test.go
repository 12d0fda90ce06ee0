package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

var must = streamtest.Must

// A browser is one tab of a headless Chromium, whose own zone is far from any chart's.
type browser struct {
	*testing.T
	tab context.Context
}

// newBrowser fails the test if a page asks for anything, or has an error.
func newBrowser(t *testing.T) browser {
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
	must(t, chromedp.Do(ctx))

	var faults sync.Map
	must(t, chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasSuffix(e.Request.URL, "/chart.html") && !strings.HasPrefix(e.Request.URL, "data:") {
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
	return browser{t, ctx}
}

// open runs nu-plot with the arguments on the lines of a stream, and shows its page.
func (b browser) open(arguments string, lines ...string) {
	b.Helper()
	dir := b.TempDir()
	must(b, os.WriteFile(filepath.Join(dir, "in"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	testbin.Output(b, dir, "nu-plot -o chart.html <in "+arguments)
	b.do(chromedp.Navigate("file://" + filepath.Join(dir, "chart.html")))
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	must(b, chromedp.Do(b.tab, steps...))
}

func (b browser) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// evaluate waits for the page to be drawn, and returns the value of a JavaScript expression.
func evaluate[T any](b browser, expression string) T {
	b.Helper()
	result, err := chromedp.Run(b.tab, chromedp.Evaluate[T](`new Promise(requestAnimationFrame).then(() => `+expression+`)`, chromedp.EvalAwaitPromise))
	must(b, err)
	return result
}

// expect compares the text of each element that a selector finds.
func (b browser) expect(selector string, want ...string) {
	b.Helper()
	if got := evaluate[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector)); !slices.Equal(got, want) {
		b.Errorf("%s: got %q, want %q", selector, got, want)
	}
}

// place returns the point at a share of the chart's width.
func (b browser) place(share float64) (x, y float64) {
	box := evaluate[[]float64](b, `(r => [r.left, r.width, r.top + r.height / 2])(document.querySelector(".u-over").getBoundingClientRect())`)
	return box[0] + share*box[1], box[2]
}

func (b browser) point(share float64) {
	x, y := b.place(share)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

func (b browser) drag(from, to float64) {
	b.point(from)
	start, y := b.place(from)
	end, _ := b.place(to)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, start, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, end, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, end, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

// drawn reports whether the chart has the first line's blue between two shares of its width.
func (b browser) drawn(from, to float64) bool {
	b.Helper()
	return evaluate[bool](b, fmt.Sprintf(`{
		const { left, top, width, height } = chart.bbox;
		const pixels = chart.ctx.getImageData(left + %[1]v * width, top, (%[2]v - %[1]v) * width, height).data;
		return pixels.some((red, i) => i %% 4 === 0 && pixels[i + 3] > 100 && pixels[i + 2] > red + 100);
	}`, from, to))
}
