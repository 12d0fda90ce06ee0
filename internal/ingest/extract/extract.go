// Package extract goes from the documents of a source to records, each with a key and a time.
package extract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/input/table"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Extractor finds the records in documents, and gives each its key. It reads one source at a time.
type Extractor struct {
	Options
	records, classFrom, timeFrom *record.Selector
	ids                          []*record.Selector // nil where the id is not a path
	events, added, unordered     []*record.Selector
	where, deleteWhen            *filter
	ignored                      *ignore.Set
	typos                        *ignore.TypoCheck
	times                        *clock.Reader
	known                        record.Names
	warn                         fault.Warn
	noticed                      map[string]bool
	hadTable                     bool // a header has shown that the paths are right
	inSnapshot                   bool // so a bad row need not be the end of it
	reading
}

// A Place is where the input has a record: at Path in the document that starts on Line or, if Inside is set, one Step below.
type Place struct {
	Line   int
	Path   stream.Path
	Step   stream.Step
	Inside bool
}

// A found is one record as the input has it.
type found struct {
	Place
	value []byte
}

// A Record is ready to store.
type Record struct {
	Class string
	Key   string // empty if the class is to make one up
	Value []byte
	Place Place
	Gone  bool // it deletes its record
}

// FullPath returns the path of the record itself.
func (f Place) FullPath() stream.Path {
	if f.Inside {
		return f.Path.Child(f.Step)
	}
	return f.Path
}

func (f Place) String() string {
	switch path := f.FullPath(); {
	case len(path) == 0:
		return fmt.Sprintf("the record on line %d", f.Line)
	case f.Line > 1:
		return fmt.Sprintf("the record at %s of the document on line %d", path, f.Line)
	default:
		return fmt.Sprintf("the record at %s", path)
	}
}

// Find passes each record of a document to visit, with the last step to it.
func (x *Extractor) Find(document jsondoc.Document, visit func(stream.Step, []byte)) error {
	return x.find(document, func(f found) error {
		visit(f.Step, f.value)
		return nil
	})
}

// find calls visit for each record of a document.
func (x *Extractor) find(document jsondoc.Document, visit func(found) error) error {
	x.HasArrayRows = x.HasArrayRows || document.WasArray
	if step := (stream.Step{Position: document.Position}); step.Position > 0 {
		return x.visitObject(found{Place{Line: document.Line, Step: step, Inside: true}, document.Value}, visit)
	}
	if x.records == nil {
		return x.findIn(document.Value, Place{Line: document.Line}, visit)
	}
	err := x.descend(document, document.Value, nil, x.records.Path(), visit)
	if err == nil {
		return nil
	}
	if literal := x.records.MatchIn(document.Value); literal != nil && !slices.Equal(literal, x.records.Path()) {
		return x.descend(document, document.Value, nil, literal, visit)
	}
	return err
}

// descend insists on the path in every element, since one without it would look like deletions.
func (x *Extractor) descend(document jsondoc.Document, v []byte, at, rest stream.Path, visit func(found) error) error {
	switch {
	case v == nil || len(rest) > 0 && rest[0].Position == stream.AnyPosition && value.KindOf(v) != value.Array:
		var names record.Names
		names.Learn("", document.Value)
		return fmt.Errorf("--records %s finds nothing at %s in %s%s", x.Records, slices.Concat(at, rest), x.ignored.Preview(document.Value), names.Suggest(x.records))
	case len(rest) == 0:
		return x.findIn(v, Place{Line: document.Line, Path: at}, visit)
	case rest[0].Position != stream.AnyPosition:
		return x.descend(document, value.Get(v, rest[:1]), at.Child(rest[0]), rest[1:], visit)
	}
	for step, element := range value.Children(v) {
		if err := x.descend(document, element, at.Child(step), rest[1:], visit); err != nil {
			return err
		}
	}
	return nil
}

func (x *Extractor) findIn(v []byte, at Place, visit func(found) error) error {
	keyed := slices.Contains(x.IDs, FieldID)
	if keyed && value.KindOf(v) != value.Object {
		return fmt.Errorf("--id @field needs an object keyed by id, and this is %s: %s", value.KindOf(v), x.ignored.Preview(v))
	}
	if keyed {
		if err := jsontext.CheckNames(v); err != nil {
			return err
		}
	}
	take := func(f found) error { return x.visitObject(f, visit) }
	if !keyed && value.KindOf(v) != value.Array {
		return take(found{at, v})
	}
	if !keyed && value.KindOf(v[1:]) == value.Array { // its first element
		take = x.asRows(take)
	}
	for step, child := range value.Children(v) {
		step.Field = strings.Clone(step.Field)
		if err := take(found{Place{at.Line, at.Path, step, true}, child}); err != nil {
			return err
		}
	}
	return nil
}

func (x *Extractor) visitObject(f found, visit func(found) error) error {
	if err := x.checkObject(f); err != nil {
		return x.setAside(err, f.value)
	}
	return visit(f)
}

func (x *Extractor) checkObject(f found) error {
	if value.KindOf(f.value) != value.Object {
		shown := f.value
		if !x.ignored.IsEmpty() && value.IsLeaf(shown) { // a wrong --records may have led to a secret
			shown = []byte("…")
		}
		return fmt.Errorf("%v is %s, and must be an object: %s; name the records with --records PATH, or wrap the values with jq",
			f, value.KindOf(f.value), x.ignored.Preview(shown))
	}
	if err := jsontext.CheckNames(f.value); err != nil {
		return fmt.Errorf("%v: %w", f, err)
	}
	return nil
}

// asRows makes objects of the rows of a table that is an array of arrays.
func (x *Extractor) asRows(take func(found) error) func(found) error {
	rows := table.NewArrayTable(x.Input.Table)
	x.HasArrayRows = true
	return func(f found) (err error) {
		if value.KindOf(f.value) == value.Array {
			if f.value, err = rows.Object(f.value, f); x.skips(err) {
				return nil
			} else if f.value == nil {
				return err
			}
		}
		return take(f)
	}
}

// identify gives a record its class and key, and removes what is to be ignored.
func (x *Extractor) identify(f found) (it Record, err error) {
	if len(f.value) > stream.MaxLine {
		return it, fmt.Errorf("%v is larger than the limit of 64 MiB; split it into several records", f)
	}
	if len(x.added)+len(x.unordered) > 0 {
		x.known.Learn("", f.value)
	}
	it = Record{Class: x.Class, Value: f.value, Place: f.Place}
	if x.classFrom != nil {
		v, err := x.require(x.classFrom, "class", f)
		if err != nil {
			return it, err
		}
		if it.Class = string(value.Text(v)); !stream.ValidClass(it.Class) {
			return it, fmt.Errorf("%v has the class %s, but a class is made of letters, digits, _ and -", f, value.Preview(v))
		}
	}
	if !MakesIDs(x.IDs) {
		id, err := x.id(f)
		if err != nil {
			return it, err
		}
		it.Key = stream.JoinKey(it.Class, id)
	}
	it.Value = x.sortUnordered(x.ignored.Remove(f.value))
	x.typos.See(it.Value)
	return it, nil
}

// require reads a path that every record must have.
func (x *Extractor) require(selector *record.Selector, what string, f found) ([]byte, error) {
	v, _ := selector.In(f.value)
	if !value.IsMissing(v) {
		return v, nil
	}
	var names record.Names
	hint := ""
	if names.Learn("", f.value); v == nil {
		hint = names.Suggest(selector)
	}
	if hint == "" && len(f.Path) == 0 && !f.Inside {
		if arrays := slices.DeleteFunc(Lists(f.value), func(l List) bool { return l.Keyed }); len(arrays) > 0 {
			hint = "; if the records are inside it, add --records " + shell.Quote(arrays[0].Pattern.String())
		}
	}
	return nil, fmt.Errorf("%v has no %s at %s: %s%s", f, what, selector.Text, x.ignored.Preview(f.value), hint)
}
