// Package extract goes from the documents of a source to records, each with a key and a time.
package extract

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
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
	optional                     bool               // a document may lack the records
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
	hadTime                      bool // one has been read, and was no year
	converter                    source.Converter
	inSnapshot                   bool // so a bad row need not be the end of it
	reading
}

// A Place is where the input has a record: at Path in the document that starts on Line or, if Inside is set, one Step below.
type Place struct {
	Line   int
	Path   stream.Path
	Step   stream.Step
	Inside bool
	File   string // if the input is a folder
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
	case f.File != "" && len(path) == 0 && f.Line == 1:
		return "the record in " + f.File
	case f.File != "":
		file := f.File
		f.File = ""
		return f.String() + " of " + file
	case len(path) == 0:
		return fmt.Sprintf("the record on line %d", f.Line)
	case f.Line > 1:
		return fmt.Sprintf("the record at %s of the document on line %d", path, f.Line)
	default:
		return fmt.Sprintf("the record at %s", path)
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
		if arrays := slices.DeleteFunc(Lists(f.value), func(l List) bool { return l.Shape != Objects }); len(arrays) > 0 {
			hint = "; if the records are inside it, add --records " + shell.Quote(arrays[0].Pattern.String())
		}
	}
	return nil, fmt.Errorf("%v has no %s at %s: %s%s", f, what, selector.Text, x.ignored.Preview(f.value), hint)
}
