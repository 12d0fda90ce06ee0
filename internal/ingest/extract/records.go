package extract

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/input/table"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// ValueField holds the value of a record that is made of a plain one.
const ValueField = "value"

// Find passes each record of a document to visit, with its place.
func (x *Extractor) Find(document jsondoc.Document, visit func(Place, []byte)) error {
	return x.find(document, func(f found) error {
		visit(f.Place, f.value)
		return nil
	})
}

// Skim counts the rows of a source, the bad ones too, and writes its records to a hash. see gets each document.
func (x *Extractor) Skim(from source.Source, hash io.Writer, see func([]byte)) (rows int, err error) {
	x.inSnapshot = true
	defer func() { x.inSnapshot = false }()
	_, err = x.Documents(from, func(document jsondoc.Document) error {
		see(document.Value)
		return x.find(document, func(f found) error {
			rows++
			_, err := hash.Write(append([]byte(f.Step.Field), f.value...))
			return err
		})
	})
	if err == nil && rows == 0 {
		err = x.bad.FirstRefusal
	}
	return rows + x.bad.Refused + x.bad.Skipped, err
}

// find calls visit for each record of a document.
func (x *Extractor) find(document jsondoc.Document, visit func(found) error) error {
	x.HasArrayRows = x.HasArrayRows || document.WasArray
	w := walk{Extractor: x, document: document, visit: visit}
	if step := (stream.Step{Position: document.Position}); step.Position > 0 {
		return w.take(found{Place{Line: document.Line, Step: step, Inside: true, File: x.file}, document.Value})
	}
	if err := x.openReply(document.Value); err != nil {
		return err
	}
	if err := w.descend(document.Value, nil, x.recordsPath(document.Value)); err != nil || x.reply.rows > x.reply.rowsBefore {
		return err
	}
	return x.reply.failure
}

// recordsPath returns what --records means in a document, where a field may have a dot in its name.
func (x *Extractor) recordsPath(document []byte) stream.Path {
	if x.records == nil {
		return nil
	}
	isNamed := func(literal stream.Path) bool { return jsontext.Index(document, []byte(literal[0].Field)) >= 0 }
	if slices.ContainsFunc(x.records.Paths()[1:], isNamed) { // which is far quicker than a match
		if path := x.records.MatchIn(document); path != nil {
			return path
		}
	}
	return x.records.Path()
}

// A walk goes from the top of a document to its records.
type walk struct {
	*Extractor
	document jsondoc.Document
	visit    func(found) error
	// parents are the objects on the way, the outermost first.
	parents [][]byte
}

// descend insists on the path in every element, since one without it would look like deletions.
func (w walk) descend(v []byte, at, rest stream.Path) error {
	switch {
	case w.optional && (value.IsMissing(v) || string(v) == `""`):
		return nil
	case value.IsMissing(v) && w.records != nil, len(rest) > 0 && rest[0].Position == stream.AnyPosition && value.KindOf(v) != value.Array:
		return w.missing(slices.Concat(at, rest), v)
	case len(rest) == 0:
		return w.findIn(v, Place{Line: w.document.Line, Path: at, File: w.file})
	case rest[0].Position == stream.AnyPosition:
		for step, element := range value.Children(v) {
			if err := w.descend(element, at.Child(step), rest[1:]); err != nil {
				return err
			}
		}
		return nil
	case w.optional && value.KindOf(v) != value.ContainerFor(rest[0]):
		return w.missing(slices.Concat(at, rest), v)
	}
	child, err := w.readEnvelope(v, at, rest[0])
	if err != nil {
		return err
	}
	w.parents = append(w.parents, v)
	return w.descend(child, at.Child(rest[0]), rest[1:])
}

func (w walk) missing(path stream.Path, instead []byte) error {
	var names record.Names
	names.Learn("", w.document.Value)
	hint := ""
	if instead == nil {
		hint = names.Suggest(w.records)
	}
	if hint == "" && !w.optional {
		hint = "; if the feed leaves an empty list out, write --records " + shell.Quote(w.Records+"?")
	}
	return fmt.Errorf("--records %s finds nothing at %s in %s%s", w.Records, path, w.ignored.Preview(w.document.Value), hint)
}

func (w walk) findIn(v []byte, at Place) error {
	keyed := slices.Contains(w.IDs, FieldID)
	switch {
	case keyed && value.KindOf(v) != value.Object:
		return fmt.Errorf("--id @field needs an object keyed by id, and this is %s: %s", value.KindOf(v), w.ignored.Preview(v))
	case keyed:
		if err := jsontext.CheckNames(v); err != nil {
			return err
		}
	case value.KindOf(v) != value.Array:
		if w.reply.documents == 1 && w.namesAColumn(v) {
			return fmt.Errorf("it has an array for each column; give no --records, and make rows of them with %s", Transposing(at.Path))
		}
		w.reply.hasLoneObject = true
		if len(w.parents) > 0 {
			w.visit = w.inheriting(value.List([][]byte{v}))
		}
		return w.take(found{at, v})
	}
	w.visit = w.inheriting(v)
	take := w.take
	if !keyed && value.KindOf(v[1:]) == value.Array { // its first element
		take = w.asRows()
	} else if holdsNoObject(v) {
		take = w.takeValue
	}
	for step, child := range value.Children(v) {
		step.Field = strings.Clone(step.Field)
		if err := take(found{Place{at.Line, at.Path, step, true, at.File}, child}); err != nil {
			return err
		}
	}
	return nil
}

// namesAColumn reports whether the flags take an id or a time from one of some parallel arrays.
func (x *Extractor) namesAColumn(v []byte) bool {
	return slices.ContainsFunc(x.Input.Table.Columns, func(name string) bool { return value.KindOf(value.Field(v, name)) == value.Array }) && holdsColumns(v)
}

func holdsNoObject(list []byte) bool {
	for _, child := range value.Children(list) {
		if value.KindOf(child) == value.Object {
			return false
		}
	}
	return true
}

// takeValue makes a record of a plain value. Unless the flags ask for that, a wrong --records may have led to a secret.
func (w walk) takeValue(f found) error {
	if len(w.IDs) == 0 || slices.Contains(w.IDs, FieldID) || slices.Contains(w.IDs, ValueField) {
		f.value = value.Join(value.Object, []value.Member{{Step: stream.Step{Field: ValueField}, Value: f.value}})
	}
	return w.take(f)
}

func (w walk) take(f found) error {
	w.reply.rows++
	if err := w.checkObject(f); err != nil {
		return w.setAside(err, f.value)
	}
	if w.Input.Table.Decimal != "" && !w.isTable {
		f.value = w.readNumbers(f.value, nil)
	}
	return w.visit(f)
}

func (x *Extractor) checkObject(f found) error {
	if value.KindOf(f.value) != value.Object {
		shown := f.value
		if !x.ignored.IsEmpty() && value.IsLeaf(shown) { // a wrong --records may have led to a secret
			shown = []byte("…")
		}
		return fmt.Errorf("%v is %s, and must be an object: %s; name the records with --records PATH, or give --id value for a list of plain values",
			f, value.KindOf(f.value), x.ignored.Preview(shown))
	}
	if err := jsontext.CheckNames(f.value); err != nil {
		return fmt.Errorf("%v: %w", f, err)
	}
	return nil
}

// asRows makes objects of the rows of a table that is an array of arrays.
func (w walk) asRows() func(found) error {
	rows := table.NewArrayTable(w.Input.Table)
	w.HasArrayRows = true
	return func(f found) (err error) {
		if value.KindOf(f.value) == value.Array {
			if f.value, err = rows.Object(f.value, f); w.skips(err) {
				return nil
			} else if f.value == nil {
				return err
			}
		}
		return w.take(f)
	}
}
