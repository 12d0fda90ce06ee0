package ingestcmd_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/deltapipe/deltapipe/internal/cli/ingestcmd"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

func TestRepeatedWarningsAreCountedByKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		texts := make(chan string, 1000)
		expect := func(want ...string) {
			t.Helper()
			var got []string
			for len(texts) > 0 {
				got = append(got, <-texts)
			}
			if !slices.Equal(got, want) {
				t.Errorf("warned %q, want %q", got, want)
			}
		}
		repeats := ingestcmd.NewRepeats(func(w fault.Warning) { texts <- w.Text }, time.Minute)
		warn := fault.Warn(repeats.Warn)
		for i := range 100 {
			warn.Printf("bad %d", i)
		}
		warn.Printf("other")
		expect("bad 0", "bad 1", "bad 2", "bad 3", "bad 4", "other")

		time.Sleep(time.Minute + time.Second)
		expect("left out 95 more warnings like those above")
		warn.Printf("bad %d", 100)
		repeats.Flush()
		expect("bad 100")
	})
}
