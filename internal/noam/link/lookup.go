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
	place   *Place
	sharing Sharing
	out     stream.Sink
	warn    fault.Warn

	records record.Table
	owned   map[string][]string       // the lookups of each record
	owners  map[string]map[string]int // the records of each lookup, and the number of each one's claim
	claims  int
	stale   map[string]bool
	settler record.Settler
	mirror  *record.Mirror
	own     ownKeys
	notAnID skipped

	conflicts int             // how often a value has come to have several owners
	contested map[string]bool // the lookups that have several now
}

// Sharing says what a Lookup does when several records have one value.
type Sharing int

const (
	// Refuse makes it an error.
	Refuse Sharing = iota
	// KeepFirst refers to the record that has had the value longest, and warns.
	KeepFirst
	// ListAll refers to all of them.
	ListAll
)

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
func NewLookup(place *Place, class string, sharing Sharing, out stream.Sink, warn fault.Warn) (*Lookup, error) {
	mirror := record.NewMirror(out)
	return &Lookup{
		place: place, sharing: sharing, contested: map[string]bool{}, out: out, warn: warn,
		records: record.Table{}, owned: map[string][]string{}, owners: map[string]map[string]int{}, stale: map[string]bool{},
		mirror: mirror, own: ownKeys{class, mirror.Live, map[string]bool{}},
	}, fault.CheckClass(class)
}

func (l *Lookup) Write(e *stream.Event) error {
	if err := l.settler.Next(e, l.settle); err != nil {
		return err
	}
	if err := l.place.Check(e, l.warn); err != nil {
		return err
	}
	if e.Op == stream.End {
		if err := l.notAnID.report(l.warn, "text, a number or a boolean"); err != nil {
			return err
		}
		if l.conflicts > 1 {
			l.warn.Printf("%s had %d conflicts in all; --multi lists every owner", l.place.Text, l.conflicts)
		}
	}
	if !e.Op.HasKey() {
		return l.out.Write(l.own.observedAs(l.place.Class, e))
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
			if key := foreignKey(l.own.class, found.Value); key != "" {
				keys, l.notAnID.usedAny = append(keys, key), true
			} else {
				l.notAnID.note(r.Key, found)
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
			l.owners[key] = map[string]int{}
		}
		if l.owners[key][r.Key] == 0 {
			l.claims++
			l.owners[key][r.Key], l.stale[key] = l.claims, true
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
	owners := l.owners[key]
	if len(owners) < 2 {
		delete(l.contested, key)
	}
	if len(owners) == 0 {
		delete(l.owners, key)
		return l.mirror.Delete(cause.Time, key)
	}
	if err := l.own.check(key); err != nil {
		return err
	}
	if l.sharing == ListAll {
		var refs [][]byte
		for _, owner := range slices.Sorted(maps.Keys(owners)) {
			refs = append(refs, jsontext.Quote(owner))
		}
		return l.mirror.Follow(cause, key, []stream.Attr{{Name: "refs", Value: value.List(refs)}})
	}
	first := l.firstOwner(key)
	if len(owners) > 1 && !l.contested[key] {
		if l.sharing == Refuse {
			return fmt.Errorf("%s; change one of them, keep the first with --on-conflict warn, or list all owners with --multi", l.conflict(cause, key))
		}
		// Said at once, since a live stream has no end.
		if l.conflicts++; l.conflicts == 1 {
			l.warn.Printf("%s; keeping %s", l.conflict(cause, key), first)
		}
		l.contested[key] = true
	}
	return l.mirror.Follow(cause, key, []stream.Attr{refTo(first)})
}

// firstOwner stays with the owner that the lookup names, even if it lacked the value for part of an instant.
func (l *Lookup) firstOwner(key string) (first string) {
	owners := l.owners[key]
	if written := l.mirror.Live[key]; written != nil {
		if named := string(value.Text(written.Attr("ref"))); owners[named] > 0 {
			return named
		}
	}
	for owner, claim := range owners {
		if first == "" || claim < owners[first] {
			first = owner
		}
	}
	return first
}

func (l *Lookup) conflict(cause *stream.Event, key string) string {
	owners := slices.Sorted(maps.Keys(l.owners[key]))
	_, id := stream.SplitKey(key)
	return fmt.Sprintf("%s and %s both have %.200q as %s at %v", owners[0], owners[1], id, l.place.Text, cause.Time)
}
