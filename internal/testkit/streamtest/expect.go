package streamtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// Expect compares events with short forms of their lines. Those give the time,
// op and key, then name=value for what is set, -name for what is unset, and
// name:value for any other field:
//
//	3 update host:a load=2 -error
func Expect(t T, events []*stream.Event, want ...string) {
	t.Helper()
	var got []string
	for _, e := range events {
		line := strings.TrimSpace(fmt.Sprintf("%s %v %s", e.Time.AppendSeconds(nil), e.Op, e.Key))
		for _, attr := range e.Set {
			line += fmt.Sprintf(" %s=%s", attr.Name, attr.Value)
		}
		for _, name := range e.Unset {
			line += " -" + name
		}
		for _, field := range e.Extra {
			line += fmt.Sprintf(" %s:%s", field.Name, field.Value)
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
