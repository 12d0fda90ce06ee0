package stream_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/stream"
)

func TestAMarkOfUnobservedTimeIsReadBack(t *testing.T) {
	for want, classes := range map[string]stream.Unobserved{
		`{"t":1,"op":"tick","unobserved":[]}`:           nil,
		`{"t":1,"op":"tick","unobserved":["*","host"]}`: {stream.EveryClass, "host"},
	} {
		line, err := stream.AppendLine(nil, classes.Mark(stream.Second))
		if err != nil || string(line) != want+"\n" {
			t.Fatalf("wrote %s (%v), and not %s", line, err, want)
		}
		var got []stream.Unobserved
		text := `{"t":0,"op":"begin"}` + "\n" + string(line) + `{"t":2,"op":"tick"}` + "\n" + `{"t":2,"op":"end"}` + "\n"
		err = stream.Copy(stream.SinkFunc(func(e *stream.Event) error {
			if u, isMark := e.Unobserved(); isMark {
				got = append(got, u)
			}
			return nil
		}), stream.NewReader(strings.NewReader(text)))
		if err != nil || len(got) != 1 || !slices.Equal(got[0], classes) {
			t.Errorf("read %v (%v) from %s", got, err, want)
		}
	}
}
