package extract

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/stream"
)

// The ids that do not come from a path.
const (
	FieldID   = "@field"
	SingleID  = "@single"
	CounterID = "@counter"
	UUID      = "@uuid"
	NameID    = "@name"
)

// Options say where the records are, and what to make of them. Paths are as the user typed them.
type Options struct {
	Input       input.Options
	SkipBadRows bool
	Through     string // a shell command

	Class, ClassFrom, Records string
	IDs, Unordered, Where     []string
	DeleteWhen                string
	DeleteUnwanted            bool   // a record that Where leaves out deletes the one with its key
	Duplicates                string // first or last
	Shard                     shard.Shard

	// Partial tells that the input need not have every record, and Force that it is taken whatever it says of itself.
	Partial, Force bool

	// Ignore has all the paths to leave out, and Trusted those among them that are not checked for a slip.
	Ignore, Trusted []string

	// A snapshot is dated by Time or TimeFrom, and an event by its values at Events.
	Time                 *clock.Reading
	TimeFrom, TimeFormat string
	Zone                 *time.Location
	Events, Add          []string
}

// MakesIDs reports whether every record is new, and gets its id from its class.
func MakesIDs(ids []string) bool {
	return slices.Contains(ids, CounterID) || slices.Contains(ids, UUID)
}

// IsNested reports whether the records lie inside a document, which must then be JSON.
func (o *Options) IsNested() bool { return o.Records != "" || slices.Contains(o.IDs, FieldID) }

// New returns an Extractor. Its error is a usage error.
func New(o Options, warn fault.Warn) (*Extractor, error) {
	x := &Extractor{Options: o, warn: warn, noticed: map[string]bool{}}
	var errs []error
	parse := func(parser func(string) (*record.Selector, error), text string, notPaths ...string) *record.Selector {
		if text == "" || slices.Contains(notPaths, text) {
			return nil
		}
		selector, err := parser(Literal(text))
		errs = append(errs, err)
		return selector
	}
	parseAll := func(parser func(string) (*record.Selector, error), texts []string, notPaths ...string) (selectors []*record.Selector) {
		for _, text := range texts {
			selectors = append(selectors, parse(parser, text, notPaths...))
		}
		return selectors
	}
	records, optional := strings.CutSuffix(o.Records, "?")
	x.optional = optional
	x.records, x.unordered = parse(record.ParsePatternSelector, records), parseAll(record.ParsePatternSelector, o.Unordered)
	x.classFrom, x.timeFrom = parse(record.ParseSelector, o.ClassFrom), parse(record.ParseSelector, o.TimeFrom, "@mtime", "@name")
	x.ids = parseAll(record.ParseSelector, o.IDs, FieldID, SingleID, CounterID, UUID, NameID)
	x.events, x.added = parseAll(record.ParseSelector, o.Events, Arrival), parseAll(record.ParseSelector, o.Add)
	var timesErr, ignoreErr error
	x.times, timesErr = clock.NewReader(o.TimeFormat, o.Zone)
	x.ignored, ignoreErr = ignore.Parse(o.Ignore)
	if err := errors.Join(append(errs, timesErr, ignoreErr, x.parseFilters())...); err != nil {
		return nil, err
	}
	x.typos = x.ignored.NewTypoCheck(o.Trusted)
	x.nameColumns()
	x.converter.Command = o.Through
	x.Input.Table.Ignored = x.ignored.Drops
	x.Input.Table.Known = slices.Concat(o.Ignore, o.Add, o.Input.Table.Known)
	for i, path := range o.Ignore {
		x.Input.Table.Known[i] = strings.TrimPrefix(path, "**.")
	}
	x.Input.Table.Private, x.Input.Nested = !x.ignored.IsEmpty(), o.IsNested()
	if !o.IsNested() && len(o.IDs) > 0 {
		x.Input.JSON.MaxObject = stream.MaxLine
	}
	return x, nil
}

// Literal returns a path that names a field, even if it is called @id, as in JSON-LD. Input has no key yet.
func Literal(path string) string {
	if slices.Contains([]string{"@key", "@class", "@id"}, path) {
		return `["` + path + `"]`
	}
	return path
}

// nameColumns tells a table which columns the flags name.
func (x *Extractor) nameColumns() {
	for _, selector := range slices.Concat(x.ids, x.events, x.unordered, []*record.Selector{x.classFrom}) {
		if selector == nil {
			continue
		}
		// Once a row that is an array is a record, its cell [2] is called column2. A field that is really named [2] comes first.
		name := selector.Text
		if path := selector.Path(); len(path) == 1 && path[0].Position > 0 {
			selector.Else(stream.Path{{Field: fmt.Sprint("column", path[0].Position)}})
		} else if len(path) == 1 {
			name = path[0].Field
		}
		options := &x.Input.Table
		if slices.Contains(x.ids, selector) {
			options.Columns, options.Text = append(options.Columns, name), append(slices.Clip(options.Text), name)
		} else if slices.Contains(x.events, selector) {
			options.Columns = append(options.Columns, name)
		}
	}
}
