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

// A Lazy must be a Record in all but speed, with more names than cells and values of every length.
func TestLazyRecordsAgreeWithPlainOnes(t *testing.T) {
	names := []string{"", "a", "a.b", "a[1]", "b", `["a.b"]`}
	for i := range 40 {
		names = append(names, fmt.Sprint("f", i))
	}
	streamtest.Check(t, func(t *rapid.T) {
		selector, err := record.ParseSelector(rapid.SampledFrom([]string{"a", "a.b", "b", "f0", "f39", "@id"}).Draw(t, "selector"))
		streamtest.Must(t, err)
		columns, lazy, plain := record.NewColumns(record.NewWatch(selector)), record.NewLazy("c:1"), &record.Record{Key: "c:1"}
		name := rapid.SampledFrom(names[rapid.IntRange(0, 5).Draw(t, "first name"):])
		for step := range 100 {
			e := &stream.Event{Op: stream.Update}
			for range rapid.IntRange(0, 6).Draw(t, "attributes") {
				digits := fmt.Sprint(1+step, "23456789012345678")[:rapid.IntRange(1, 18).Draw(t, "length")]
				e.Set = append(e.Set, stream.Attr{Name: name.Draw(t, "name"), Value: []byte(digits)})
			}
			switch rapid.IntRange(0, 40).Draw(t, "kind") {
			case 20:
				e.Op = stream.Create
			case 21:
				e.Unset = []string{name.Draw(t, "unset")}
			}
			plain.Apply(e)
			if touched := columns.Apply(&lazy, e); touched != selector.Touched(e) {
				t.Fatalf("touched is %v for %s", touched, e.Set)
			}
			got, _, _ := columns.Locate(&lazy, selector)
			if want, _ := selector.Read(plain); string(got) != string(want) {
				t.Fatalf("got %s, want %s", got, want)
			}
			if step%25 == 24 && fmt.Sprintf("%s", columns.Whole(&lazy).Attrs()) != fmt.Sprintf("%s", plain.Attrs()) {
				t.Fatalf("got %s, want %s", columns.Whole(&lazy).Attrs(), plain.Attrs())
			}
		}
	})
}
