package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// suggestIDs returns the error for a missing --id, with flags to paste.
func (x *extractor) suggestIDs(o Origin) error {
	const mostStudied = 200_000
	var records [][]byte
	studied := "this snapshot"
	_, err := x.eachDocument(o, func(document input.Document) error {
		return x.find(document, func(f found) error {
			if len(records) < mostStudied {
				records = append(records, f.value)
			} else {
				studied = "the start of this snapshot"
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	var lines []string
	offer := func(flags, note string) { lines = append(lines, fmt.Sprintf("  %-44s  # %s", flags, note)) }
	offerIDs := func(prefix string, records [][]byte) {
		ids := uniquePaths(records)
		for _, id := range ids[:min(len(ids), 5)] {
			offer(prefix+"--id "+shell.Quote(id.String()), "unique in "+fault.Count(len(records), "record"))
		}
		if len(ids) == 0 && prefix != "" && (len(lines) == 0 || !strings.Contains(prefix, "[*]")) {
			offer(prefix+"--id A --id B", fault.Count(len(records), "record")+", in which no one field is unique")
		}
	}
	if len(records) == 1 {
		arrays := arraysOfObjects(records[0])
		for _, array := range arrays[:min(len(arrays), 5)] {
			offerIDs("--records "+shell.Quote(record.Under(x.Records, array.pattern.String()))+" ", array.elements)
		}
		if n := objectsIn(records[0]); n > 1 {
			offer("--id @field", "an object keyed by id, with "+fault.Count(n, "record"))
		}
		offer("--id @single", "the whole object as one record")
	}
	if len(lines) <= 1 {
		offerIDs("", records)
	}
	if len(lines) == 0 {
		return fault.Usage("--id must say what identifies a record, and no one field is unique here; repeat --id PATH for a compound id, or add every record as new with --id @counter")
	}
	return fault.Usage("--id must say what identifies a record; these fit %s:\n%s", studied, strings.Join(lines, "\n"))
}

// objectsIn returns the number of an object's fields if all are objects, or else 0.
func objectsIn(object []byte) (n int) {
	for _, field := range value.Distinct(object) {
		if n++; value.KindOf(field) != value.Object {
			return 0
		}
	}
	return n
}

// uniquePaths returns the paths at which every record has an id of its own, the likeliest first.
func uniquePaths(records [][]byte) (paths []stream.Path) {
	var walk func(at stream.Path, v []byte)
	walk = func(at stream.Path, v []byte) {
		if _, isID := value.ID(v); isID && len(paths) < 200 {
			paths = append(paths, at)
		} else if value.KindOf(v) == value.Object && len(at) < 3 {
			for step, field := range value.Distinct(v) {
				walk(at.Child(step), field)
			}
		}
	}
	if len(records) > 0 {
		walk(nil, records[0])
	}
	paths = slices.DeleteFunc(paths, func(path stream.Path) bool {
		seen := map[string]bool{"": true}
		for _, r := range records {
			id, ok := value.ID(value.Get(r, path))
			if !ok || seen[id] {
				return true
			}
			seen[id] = true
		}
		return len(path) == 0
	})
	unlikelihood := func(path stream.Path) int {
		name := strings.ToLower(path[len(path)-1].Field)
		return slices.IndexFunc([]string{"id", "key", "name", ""}, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	}
	slices.SortStableFunc(paths, func(a, b stream.Path) int { return unlikelihood(a) - unlikelihood(b) })
	if len(paths) > 0 && unlikelihood(paths[0]) < 3 { // then a number that happens to be unique is a measurement
		paths = slices.DeleteFunc(paths, func(path stream.Path) bool {
			return unlikelihood(path) == 3 && value.KindOf(value.Get(records[0], path)) != value.String
		})
	}
	return paths
}

type objectArray struct {
	pattern  stream.Path
	elements [][]byte
}

// arraysOfObjects returns the places in a document that could hold its records, the outermost and longest first.
func arraysOfObjects(document []byte) (arrays []objectArray) {
	var walk func(at stream.Path, v []byte)
	walk = func(at stream.Path, v []byte) {
		switch {
		case len(at) > 5 || value.IsLeaf(v):
		case value.KindOf(v) == value.Object:
			walked := 0
			for step, field := range value.Distinct(v) {
				if walked++; walked > 100 {
					break
				}
				walk(at.Child(step), field)
			}
		case value.KindOf(v[1:]) == value.Object: // its first element
			array := objectArray{pattern: at}
			for _, element := range value.Find(document, at.Child(stream.Step{Position: stream.AnyPosition})) {
				array.elements = append(array.elements, element)
			}
			arrays = append(arrays, array)
			walk(at.Child(stream.Step{Position: stream.AnyPosition}), value.Get(v, stream.Path{{Position: 1}}))
		}
	}
	walk(nil, document)
	nested := func(a objectArray) int { return strings.Count(a.pattern.String(), "[*]") }
	slices.SortStableFunc(arrays, func(a, b objectArray) int { return cmp.Or(nested(a)-nested(b), len(b.elements)-len(a.elements)) })
	return arrays
}
