package tau_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/load"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// sealed returns a database that has a segment of columns for each text of deltas. The first has the time 1, the next 2.
func sealed(t *testing.T, segments ...string) string {
	dir := t.TempDir()
	w := db.NewWriter(dir, db.Options{Create: true, Disk: dbtest.QuickDisk{}})
	for i, deltas := range segments {
		in := stream.NewReader(strings.NewReader(fmt.Sprintf(`{"t":%d,"op":"begin"}`+"\n%s"+`{"t":%[1]d,"op":"end"}`+"\n", i+1, deltas)))
		begin, err := in.Next()
		streamtest.Must(t, err)
		streamtest.Must(t, load.Append(w, begin, in, load.Options{}))
		streamtest.Must(t, w.Compact())
	}
	return dir
}

func warningsOf(t *testing.T, dir string, f tau.Filter) (warnings []string) {
	q := tau.Query{Dir: dir, Filter: f, Zone: time.UTC, Now: stream.MaxTime}
	streamtest.Must(t, tau.Run(t.Context(), q, stream.NewWriter(io.Discard), func(w fault.Warning) {
		if w.Holds() {
			warnings = append(warnings, w.Text)
		}
	}))
	return warnings
}

// bytesRead is the kernel's count for this process.
func bytesRead(t *testing.T) (n int) {
	text, err := os.ReadFile("/proc/self/io")
	if err != nil {
		t.Skip("this system does not count the bytes that a process reads")
	}
	_, err = fmt.Sscanf(string(text), "rchar: %d", &n)
	streamtest.Must(t, err)
	return n
}

func TestEachFilterReadsFewerBytes(t *testing.T) {
	const records, updates = 4, 16 << 10 // each record fills a stripe
	var deltas strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for id := range records {
		fmt.Fprintf(&deltas, `{"t":1,"op":"create","key":"a:%d","set":{"id":%[1]d}}`+"\n", id)
		for range updates {
			fmt.Fprintf(&deltas, `{"t":1,"op":"update","key":"a:%d","set":{"small":%d,"large":%d}}`+"\n", id, random.IntN(4), random.IntN(1e12))
		}
	}
	dir := sealed(t, deltas.String())
	cost := func(f tau.Filter) int {
		before := bytesRead(t)
		if warnings := warningsOf(t, dir, f); warnings != nil {
			t.Errorf("%+v: %q", f, warnings)
		}
		return bytesRead(t) - before
	}
	share, err := shard.Parse("1/4")
	streamtest.Must(t, err)
	all := cost(tau.Filter{})
	for _, f := range []tau.Filter{{Keys: []string{"a:1"}}, {Attrs: []string{"small"}}, {Where: []string{"id=1"}}, {Shard: share}} {
		if some := cost(f); some > all*2/3 {
			t.Errorf("%+v read %d bytes, and the whole history is %d", f, some, all)
		}
	}
}

func TestPushdownChangesNoWarningAboutAFieldThatComesLater(t *testing.T) {
	dir := sealed(t, `{"t":1,"op":"create","key":"a:1","set":{"kind":"x"}}
{"t":1,"op":"update","key":"a:1","set":{"load":1}}
`, `{"t":2,"op":"update","key":"a:1","set":{"kind":"y"}}
`)
	if got := warningsOf(t, dir, tau.Filter{Attrs: []string{"kind", "load"}}); got != nil {
		t.Errorf("--attrs of a field that only an update has: %q", got)
	}
	if got, want := warningsOf(t, dir, tau.Filter{Where: []string{"kind=y", "weight>1"}}), []string{"no record has weight"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPushdownJudgesDatesInTheZoneOfTheQuery(t *testing.T) {
	dir := sealed(t, `{"t":1,"op":"create","key":"a:1","set":{"seen":"2024-01-01T23:30:00Z","n":1}}
`, `{"t":2,"op":"update","key":"a:1","set":{"n":2}}
`)
	oslo, err := time.LoadLocation("Europe/Oslo")
	streamtest.Must(t, err)
	var text strings.Builder
	q := tau.Query{Dir: dir, Filter: tau.Filter{Where: []string{"day(seen)==2"}}, Zone: oslo, Now: stream.MaxTime}
	streamtest.Must(t, tau.Run(t.Context(), q, stream.NewWriter(&text), fault.Quiet))
	if !strings.Contains(text.String(), `{"n":2}`) {
		t.Errorf("the update is missing:\n%s", &text)
	}
}
