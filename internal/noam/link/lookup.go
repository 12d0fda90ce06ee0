package link

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

// A Lookup passes its input on, and adds a record for each value at a place,
// which refers to the value's owner.
type Lookup struct {
	place *Place
	multi bool
	out   stream.Sink
	warn  fault.Warn

	records record.Table
	owned   map[string][]string        // the lookups of each record
	owners  map[string]map[string]bool // the records of each lookup
	stale   map[string]bool
	settler record.Settler
	mirror  *record.Mirror
	own     ownKeys
	notAnID skipped
}

// LookupClass returns User-email for User.email, and User-jobs-firm for User.jobs[*].firm.
func (p *Place) LookupClass() string {
	parts := []string{p.Class}
	for _, step := range p.readings[0] {
		if step.Position > 0 {
			parts = append(parts, strconv.Itoa(step.Position))
		} else if step.Position == 0 {
			parts = append(parts, strings.Map(func(r rune) rune {
				if stream.ValidClass(string(r)) {
					return r
				}
				return '_'
			}, step.Field))
		}
	}
	return strings.Join(parts, "-")
}

// NewLookup returns a Lookup that writes records of the given class to out.
// With multi a value can have several owners.
func NewLookup(place *Place, class string, multi bool, out stream.Sink, warn fault.Warn) (*Lookup, error) {
	mirror := record.NewMirror(out)
	return &Lookup{
		place: place, multi: multi, out: out, warn: warn,
		records: record.Table{}, owned: map[string][]string{}, owners: map[string]map[string]bool{}, stale: map[string]bool{},
		mirror: mirror, own: ownKeys{class, mirror.Live, map[string]bool{}},
	}, fault.CheckClass(class)
}

func (l *Lookup) Write(e *stream.Event) error {
	if err := l.settler.Next(e, l.settle); err != nil {
		return err
	}
	if e.Op == stream.End {
		l.place.Report(l.warn)
		l.notAnID.report(l.warn, "text, a number or a boolean")
	}
	if !e.Op.HasKey() {
		return l.out.Write(e)
	}
	if err := l.own.seeInput(e); err != nil {
		return err
	}
	if l.place.Covers(e.Key) {
		if r := l.records.Apply(e); r != nil && l.place.Touched(e) {
			if err := l.index(r, e.Op != stream.Delete); err != nil {
				return err
			}
		}
	}
	return l.own.pass(e, l.out)
}

func (l *Lookup) index(r *record.Record, live bool) error {
	var keys []string
	if live {
		all, err := l.place.Find(r)
		if err != nil {
			return err
		}
		for _, found := range all {
			if value.KindOf(found.Value) >= value.Array {
				l.notAnID.note(r.Key, found)
			} else if id := value.Text(found.Value); len(id) > 0 {
				keys = append(keys, stream.JoinKey(l.own.class, string(id)))
			}
		}
		slices.Sort(keys)
	}
	for _, key := range l.owned[r.Key] {
		if _, kept := slices.BinarySearch(keys, key); !kept {
			delete(l.owners[key], r.Key)
			l.stale[key] = true
		}
	}
	for _, key := range keys {
		if l.owners[key] == nil {
			l.owners[key] = map[string]bool{}
		}
		if !l.owners[key][r.Key] {
			l.owners[key][r.Key], l.stale[key] = true, true
		}
	}
	if l.owned[r.Key] = keys; keys == nil {
		delete(l.owned, r.Key)
	}
	return nil
}

// settle waits for the instant's end, so that two records can swap their values.
func (l *Lookup) settle(cause *stream.Event) error {
	for _, key := range join.Drain(&l.stale) {
		if err := l.writeLookup(cause, key); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lookup) writeLookup(cause *stream.Event, key string) error {
	owners := slices.Sorted(maps.Keys(l.owners[key]))
	if len(owners) == 0 {
		delete(l.owners, key)
		return l.mirror.Delete(cause.Time, key)
	}
	if err := l.own.check(key); err != nil {
		return err
	}
	attr := refTo(owners[0])
	if l.multi {
		refs := make([][]byte, len(owners))
		for i, owner := range owners {
			refs[i] = jsontext.Quote(owner)
		}
		attr = stream.Attr{Name: "refs", Value: value.List(refs)}
	} else if len(owners) > 1 {
		_, id := stream.SplitKey(key)
		return fmt.Errorf("%s and %s both have %.200q as %s at %v; change one of them, or list all owners with --multi",
			owners[0], owners[1], id, l.place.Text, cause.Time)
	}
	return l.mirror.Follow(cause, key, []stream.Attr{attr})
}
