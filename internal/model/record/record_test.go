package record_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func drawPath(t *rapid.T) stream.Path {
	steps := []stream.Step{{Field: "a"}, {Field: "ab"}, {Field: "b"}, {Field: "x[1]"}, {Field: "x[2]"}, {Position: 1}, {Position: 2}, {Position: 12}}
	return rapid.SliceOfN(rapid.SampledFrom(steps), 0, 3).Draw(t, "path")
}

// Reading a path looks at only some attributes. That must never show, even if they contradict each other.
func TestPathsReadAsInTheWholeValue(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		r := &record.Record{Key: "c:1"}
		for range 40 {
			path := drawPath(t)
			selector, err := record.ParseSelector(path.String())
			streamtest.Must(t, err)
			before, _ := r.Get(path)
			was := string(before)
			e := &stream.Event{Op: stream.Update, Set: []stream.Attr{{Name: drawPath(t).String(), Value: []byte(streamtest.Encode(streamtest.Value(t, 2)))}}}
			if attrs := r.Attrs(); len(attrs) > 4 {
				e.Unset = []string{rapid.SampledFrom(attrs).Draw(t, "unset").Name}
			}
			r.Apply(e)
			whole, err := r.Value()
			streamtest.Must(t, err)
			got, _ := r.Get(path)
			if want := value.Get(whole, path); !value.Equal(got, want) {
				t.Fatalf("%s in %s: got %s, want %s", path, r.Attrs(), got, want)
			}
			if !selector.Touched(e) && !value.Equal(got, []byte(was)) {
				t.Fatalf("%s changed from %s to %s unnoticed, by %s", path, was, got, streamtest.Text(t, []*stream.Event{e}))
			}
		}
	})
}

func TestLongRecordsKeepTheirIndex(t *testing.T) {
	var attrs []stream.Attr
	for i := range 200 {
		attrs = append(attrs, stream.Attr{Name: fmt.Sprint("f", i), Value: fmt.Append(nil, i)})
	}
	var r record.Record
	r.Replace(attrs)
	r.Update([]stream.Attr{{Name: "f199", Value: []byte(`"long value"`)}, {Name: "f3", Value: []byte("0")}}, []string{"f3", "f100", "f100", "none"})
	got := fmt.Sprintf("%d %s %s %s %s", len(r.Attrs()), r.Attr("f3"), r.Attr("f100"), r.Attr("f101"), r.Attr("f199"))
	if want := `199 0  101 "long value"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestValuesBeyondTheLimitsAreRefused(t *testing.T) {
	for want, attr := range map[string]stream.Attr{
		"more gaps":  {Name: "a[30000000]", Value: []byte("1")},
		"256 levels": {Name: "a.b", Value: []byte(strings.Repeat("[", 255) + strings.Repeat("]", 255))},
	} {
		r := record.Record{Key: "c:1"}
		r.Replace([]stream.Attr{attr})
		if _, err := r.Value(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error about %s", attr.Name, err, want)
		}
	}
}
