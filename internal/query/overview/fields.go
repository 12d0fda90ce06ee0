package overview

import (
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// mostFields is how many fields are told apart. Names can be ids, without end, so the others share one more.
const mostFields = 100

// A field is a path that changed, with [*] for any position.
type field struct {
	Name    string `json:"name"`
	Changes int    `json:"changes"`
	// IsClock is set if it mostly tells the time of its own change, as last_updated does.
	IsClock bool `json:"isClock,omitempty"`

	number int
	path   stream.Path // nil unless it is one place in a record
	// These count the values in its first changes.
	values, clocks, numbers, numberBytes int
}

const sampledChanges = 1000

func (f *field) note(t stream.Time, v value.Value, zone *time.Location) {
	f.Changes++
	if f.Changes > sampledChanges || v.IsMissing() {
		return
	}
	f.values++
	if v.Kind() == value.Number {
		f.numbers++
		f.numberBytes += len(v.JSON())
	}
	if told, err := clock.FromValue(v.JSON(), zone); err == nil && max(told-t, t-told) < clock.Day {
		f.clocks++
	}
	f.IsClock = 2*f.clocks > f.values
}

func (f *field) isDrawable() bool {
	return f.path != nil && !f.IsClock && 2*f.numbers > f.values
}

type fieldTable struct {
	list []*field
	// byPath remembers the fields of the first paths, by their JSON.
	byPath map[string]*field
}

func (t *fieldTable) of(pathJSON []byte) *field {
	if f := t.byPath[string(pathJSON)]; f != nil {
		return f
	}
	path, _ := stream.ParsePath(string(value.Text(pathJSON))) // epsilon has spelled it
	exact := path
	for i := range path {
		if path[i].Position > 0 {
			path[i].Position, exact = stream.AnyPosition, nil
		}
	}
	f := t.named(string(clipped([]byte(path.String()), longestName)), exact)
	if t.byPath == nil {
		t.byPath = map[string]*field{}
	}
	if len(t.byPath) < 100*mostFields {
		t.byPath[string(pathJSON)] = f
	}
	return f
}

func (t *fieldTable) named(name string, path stream.Path) *field {
	for _, f := range t.list {
		if f.Name == name || f.number == mostFields {
			return f
		}
	}
	if len(t.list) == mostFields {
		name, path = "other fields", nil
	}
	f := &field{Name: name, number: len(t.list), path: path}
	t.list = append(t.list, f)
	return f
}
