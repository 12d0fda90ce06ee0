package chi

import (
	"encoding/binary"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An index finds the live partners by their match: the values of their paths in --on, spelled as one text.
type index struct {
	typer   flow.Typer
	table   *flow.Table
	byKey   map[string]*indexed
	byMatch map[string]map[*indexed]bool
	// newest has, for some matches, the partner that changed last.
	newest map[string]*indexed
	// moved has the key of each partner that has changed in this instant, with each match that it has had in it.
	moved [][2]string
}

type indexed struct {
	key, match string
	// changed is the earliest time for one of a checkpoint, which does not tell.
	changed stream.Time
}

func newIndex(paths []*record.Selector) *index {
	return &index{table: flow.NewTable(paths, false), byKey: map[string]*indexed{}, byMatch: map[string]map[*indexed]bool{}, newest: map[string]*indexed{}}
}

// matchOf returns "" if a value is missing, which as in SQL matches nothing.
func matchOf(values []value.Value) string {
	var room [64]byte
	text := room[:0]
	for _, v := range values {
		if v.IsMissing() {
			return ""
		}
		text = v.Unwrapped().AppendKey(text)
		text = binary.LittleEndian.AppendUint32(text, uint32(len(text)))
	}
	return string(text)
}

func (x *index) take(line *stream.Event) error {
	e := x.typer.Type(line)
	if e == nil {
		return nil
	}
	r, err := x.table.Take(e)
	if err != nil {
		return err
	}
	p := x.byKey[e.Key]
	if p == nil {
		p = &indexed{key: e.Key}
		x.byKey[e.Key] = p
	}
	x.leave(p)
	if e.Op == stream.Delete {
		delete(x.byKey, e.Key)
		return nil
	}
	p.match, p.changed = matchOf(x.table.Values(r)), e.Time
	if e.Op == stream.State {
		p.changed = stream.MinTime
	}
	x.enter(p)
	return nil
}

func (x *index) leave(p *indexed) {
	removeFrom(x.byMatch, p.match, p)
	x.moved = append(x.moved, [2]string{p.key, p.match})
	if x.newest[p.match] == p {
		delete(x.newest, p.match)
	}
}

func (x *index) enter(p *indexed) {
	addTo(x.byMatch, p.match, p)
	x.moved = append(x.moved, [2]string{p.key, p.match})
	if known := x.newest[p.match]; known != nil && p.isNewer(known) {
		x.newest[p.match] = p
	}
}

func (p *indexed) isNewer(other *indexed) bool {
	return p.changed > other.changed || p.changed == other.changed && p.key > other.key
}

// latest returns the partner with a match that changed last, or nil.
func (x *index) latest(match string) *indexed {
	if known := x.newest[match]; known != nil {
		return known
	}
	for p := range x.byMatch[match] {
		if known := x.newest[match]; known == nil || p.isNewer(known) {
			x.newest[match] = p
		}
	}
	return x.newest[match]
}

// settle visits the partners that have changed since the last call.
func (x *index) settle(visit func(partner, match string)) {
	for _, moved := range x.moved {
		visit(moved[0], moved[1])
	}
	x.moved = x.moved[:0]
}

func addTo[T comparable](sets map[string]map[T]bool, match string, member T) {
	if match == "" {
		return
	}
	if sets[match] == nil {
		sets[match] = map[T]bool{}
	}
	sets[match][member] = true
}

func removeFrom[T comparable](sets map[string]map[T]bool, match string, member T) {
	delete(sets[match], member)
	if len(sets[match]) == 0 {
		delete(sets, match)
	}
}
