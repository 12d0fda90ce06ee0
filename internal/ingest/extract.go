package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An extractor finds the records in a document, and gives each its key.
type extractor struct {
	*Options
	records, classFrom, timeFrom, events *record.Selector
	ids                                  []*record.Selector // nil where the id is not a path
	added, counted                       []*record.Selector
	ignored                              *ignore.Set
	typos                                *ignore.TypoCheck
	unordered, eventsRest                []*record.Selector
	where, deleteWhen                    *filter
	times                                *clock.Reader
	notices                              notices
	warn                                 fault.Warn
	current                              input.Options // of the origin that is being read
	inTable, inArrays                    bool          // it is CSV or TSV, or has rows that are arrays
	badRows                              badRows
	doubted                              bool // a time has landed in 1970
	parts                                partUse
	known                                record.Names
}

// A found is one record as the input has it.
type found struct {
	value []byte
	line  int // of its document
	// It stands at path or, if inside is set, one step below.
	path   stream.Path
	step   stream.Step
	inside bool
}

// An item is a record that is ready to store.
type item struct {
	class string
	key   string // empty until the class makes one up
	value []byte
	attrs []stream.Attr // the value as split, once known
	place found
	gone  bool // it deletes its record

	// An event also has these.
	time    stream.Time
	reading clock.Reading
	totals  []total
}

func newExtractor(o *Options) (*extractor, error) {
	x := &extractor{Options: o, warn: fault.Quiet}
	var errs []error
	parse := func(parser func(string) (*record.Selector, error), text string, notPaths ...string) *record.Selector {
		if text == "" || slices.Contains(notPaths, text) {
			return nil
		}
		if slices.Contains([]string{"@key", "@class", "@id"}, text) { // input has no key yet, but JSON-LD has such fields
			text = `["` + text + `"]`
		}
		selector, err := parser(text)
		errs = append(errs, err)
		return selector
	}
	parseAll := func(parser func(string) (*record.Selector, error), texts []string, notPaths ...string) (selectors []*record.Selector) {
		for _, text := range texts {
			selectors = append(selectors, parse(parser, text, notPaths...))
		}
		return selectors
	}
	named := func(selectors []*record.Selector) []*record.Selector {
		return slices.DeleteFunc(selectors, func(s *record.Selector) bool { return s == nil })
	}
	x.records = parse(record.ParsePatternSelector, o.Records)
	x.classFrom, x.timeFrom, x.events = parse(record.ParseSelector, o.ClassFrom), parse(record.ParseSelector, o.TimeFrom, "@mtime", "@name"), parse(record.ParseSelector, o.Events)
	x.unordered, x.eventsRest = named(parseAll(record.ParsePatternSelector, o.Unordered)), named(parseAll(record.ParseSelector, o.EventsRest))
	x.ids = parseAll(record.ParseSelector, o.IDs, fieldID, singleID, counterID, uuidID)
	x.added, x.counted = named(parseAll(record.ParseSelector, o.Add)), named(parseAll(record.ParseSelector, o.Count))
	var err error
	if x.ignored, err = ignore.Parse(o.settings()[ledger.IgnoreSetting]); err != nil {
		return nil, err
	}
	x.typos, o.Input.Private = x.ignored.NewTypoCheck(o.remembered[ledger.IgnoreSetting]), !x.ignored.IsEmpty()
	x.times, err = clock.NewReader(o.TimeFormat, o.Zone)
	if err := errors.Join(append(errs, err, x.parseFilters())...); err != nil {
		return nil, err
	}
	for _, selector := range named(slices.Concat(x.ids, x.eventTime(), x.unordered, []*record.Selector{x.classFrom})) {
		// Once a row that is an array is a record, its cell [2] is called column2. A field that is really named [2] comes first.
		if path := selector.Path(); len(path) == 1 && path[0].Position > 0 {
			selector.Else(stream.Path{{Field: fmt.Sprint("column", path[0].Position)}})
		}
	}
	for _, selector := range named(slices.Clone(x.ids)) {
		o.Input.Columns, o.Input.Text = append(o.Input.Columns, columnOf(selector)), append(o.Input.Text, columnOf(selector))
	}
	for _, selector := range x.eventTime() {
		o.Input.Columns = append(o.Input.Columns, columnOf(selector))
	}
	if o.Input.Nested = o.isNested(); o.Input.Nested {
		o.Input.Format = "json"
	} else if len(o.IDs) > 0 {
		o.Input.MaxObject = stream.MaxLine
	}
	return x, nil
}

// eventTime returns the paths of an event's time.
func (x *extractor) eventTime() []*record.Selector {
	if x.events == nil {
		return nil
	}
	return append([]*record.Selector{x.events}, x.eventsRest...)
}

func columnOf(s *record.Selector) string {
	if path := s.Path(); len(path) == 1 && path[0].Position == 0 {
		return path[0].Field
	}
	return s.Text
}

func (f found) String() string {
	path := f.path
	if f.inside {
		path = path.Child(f.step)
	}
	switch {
	case len(path) == 0:
		return fmt.Sprintf("the record on line %d", f.line)
	case f.line > 1:
		return fmt.Sprintf("the record at %s of the document on line %d", path, f.line)
	}
	return fmt.Sprintf("the record at %s", path)
}

// find calls visit for each record of a document.
func (x *extractor) find(document input.Document, visit func(found) error) error {
	x.inArrays = x.inArrays || document.WasArray
	if step := (stream.Step{Position: document.Position}); step.Position > 0 {
		return x.visitObject(found{value: document.Value, line: document.Line, step: step, inside: true}, visit)
	}
	if x.records == nil {
		return x.findIn(document.Value, found{line: document.Line}, visit)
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
func (x *extractor) descend(document input.Document, v []byte, at, rest stream.Path, visit func(found) error) error {
	switch {
	case v == nil || len(rest) > 0 && rest[0].Position == stream.AnyPosition && value.KindOf(v) != value.Array:
		var names record.Names
		names.Learn("", document.Value)
		return fmt.Errorf("--records %s finds nothing at %s in %s%s", x.Records, slices.Concat(at, rest), x.ignored.Preview(document.Value), names.Suggest(x.records))
	case len(rest) == 0:
		return x.findIn(v, found{line: document.Line, path: at}, visit)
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

func (x *extractor) findIn(v []byte, at found, visit func(found) error) error {
	keyed := slices.Contains(x.IDs, fieldID)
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
		at.value = v
		return take(at)
	}
	if !keyed && value.KindOf(v[1:]) == value.Array { // its first element
		take = x.asRows(take)
	}
	for step, child := range value.Children(v) {
		step.Field = strings.Clone(step.Field)
		if err := take(found{child, at.line, at.path, step, true}); err != nil {
			return err
		}
	}
	return nil
}

func (x *extractor) visitObject(f found, visit func(found) error) error {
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
	return visit(f)
}

// asRows makes objects of the rows of a table that is an array of arrays.
func (x *extractor) asRows(take func(found) error) func(found) error {
	table := input.NewArrayTable(x.current)
	x.inArrays = true
	return func(f found) (err error) {
		if value.KindOf(f.value) == value.Array {
			if f.value, err = table.Object(f.value, f); f.value == nil {
				return err
			}
		}
		return take(f)
	}
}

// identify gives a record its class and key, and removes what is to be ignored.
func (x *extractor) identify(f found) (it item, err error) {
	if len(f.value) > stream.MaxLine {
		return it, fmt.Errorf("%v is larger than the limit of 64 MiB; split it into several records", f)
	}
	if len(x.added)+len(x.unordered) > 0 {
		x.known.Learn("", f.value)
	}
	it = item{class: x.Class, value: f.value, place: f}
	if x.classFrom != nil {
		v, err := x.require(x.classFrom, "class", f)
		if err != nil {
			return it, err
		}
		if it.class = string(value.Text(v)); !stream.ValidClass(it.class) {
			return it, fmt.Errorf("%v has the class %s, but a class is made of letters, digits, _ and -", f, value.Preview(v))
		}
	}
	if !x.makesIDs() {
		id, err := x.id(f)
		if err != nil {
			return it, err
		}
		it.key = stream.JoinKey(it.class, id)
	}
	it.value = x.sortUnordered(x.ignored.Remove(f.value))
	if !x.Force {
		x.typos.See(it.value)
	}
	return it, nil
}

// checkIgnored fails if a new --ignore looks wrong for the records so far.
func (x *extractor) checkIgnored() error {
	if x.Force {
		return nil
	}
	return x.typos.Err()
}

// require reads a path that every record must have.
func (x *extractor) require(selector *record.Selector, what string, f found) ([]byte, error) {
	v, _ := selector.In(f.value)
	if !value.IsMissing(v) {
		return v, nil
	}
	var names record.Names
	hint := ""
	if names.Learn("", f.value); v == nil {
		hint = names.Suggest(selector)
	}
	if hint == "" && len(f.path) == 0 && !f.inside {
		if arrays := slices.DeleteFunc(placesIn(f.value), func(p place) bool { return p.keyed }); len(arrays) > 0 {
			hint = "; if the records are inside it, add --records " + shell.Quote(arrays[0].pattern.String())
		}
	}
	return nil, fmt.Errorf("%v has no %s at %s: %s%s", f, what, selector.Text, x.ignored.Preview(f.value), hint)
}
