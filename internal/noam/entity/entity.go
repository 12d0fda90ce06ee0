// Package entity keeps records in the rich key-value schema, where relations
// stand apart from content and nothing is ever removed, so that replicas can
// be written apart and merged:
//
//	relations, err := entity.ParseRelations([]string{"friend=User.friends[*]"}, []string{"friend"}, nil)
//	operator := entity.NewWrap(relations, out, warn)
package entity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An entity is a record's value with its relations and times.
type entity struct {
	ID      string          `json:"id"`
	Classes []string        `json:"classes"`
	Data    json.RawMessage `json:"data"`
	// An entity is invalidated from its latest deletion until it is added again.
	Added       stamp  `json:"added"`
	Deleted     *stamp `json:"deleted"`
	Invalidated bool   `json:"invalidated"`
	Modified    struct {
		Any       stamp `json:"any"`
		Content   stamp `json:"content"`
		Relations stamp `json:"relations"`
		Cache     stamp `json:"cache"`
	} `json:"modified"`
	Relations []relation                   `json:"relations"`
	Cache     map[string]map[string]cached `json:"cache"` // by kind, and then by target
}

// The directions of a relation.
const (
	forward  = "forward"
	backward = "backward"
	both     = "both"
)

// An edge is what a relation links its entity to.
type edge struct {
	Kind      string `json:"kind"`
	Target    string `json:"target"`
	Direction string `json:"direction"`
}

// A relation is identified by its edge and the time when it was added.
type relation struct {
	edge
	Classes     []string `json:"classes"`
	Added       stamp    `json:"added"`
	Invalidated bool     `json:"invalidated"`
}

func compareEdges(a, b edge) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Direction, b.Direction))
}

// compareRelations puts the newest last, so that adding one moves no other.
func compareRelations(a, b relation) int {
	return cmp.Or(cmp.Compare(a.Added, b.Added), compareEdges(a.edge, b.edge))
}

// A stamp is a time, spelled as a line's t is.
type stamp stream.Time

func (s *stamp) UnmarshalJSON(text []byte) error {
	t, err := stream.ParseSeconds(text)
	*s = stamp(t)
	return err
}

func (s stamp) spell() []byte { return stream.Time(s).AppendSeconds(nil) }

func notAnEntity(key string, reason error) error {
	return fmt.Errorf("%s is not an entity: %w; pass plain records through noam-entity wrap first", key, reason)
}

// parse refuses fields that it does not know, since they would be lost.
func parse(r *record.Record) (*entity, error) {
	whole, err := r.Value()
	if err != nil {
		return nil, err
	}
	decoder, e := json.NewDecoder(bytes.NewReader(whole)), &entity{}
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(e); err != nil {
		return nil, notAnEntity(r.Key, errors.New(strings.TrimPrefix(err.Error(), "json: ")))
	}
	if err := e.check(r.Key); err != nil {
		return nil, notAnEntity(r.Key, err)
	}
	return e, nil
}

func (e *entity) check(key string) error {
	if e.Data == nil || e.Relations == nil {
		return errors.New("it lacks data or relations")
	}
	if e.ID != key {
		return fmt.Errorf("its id is %.80q, and not its key", e.ID)
	}
	for i, r := range e.Relations {
		if !stream.ValidKey(r.Target) || !slices.Contains([]string{forward, backward, both}, r.Direction) {
			return fmt.Errorf("relations[%d] needs a key as its target, and forward, backward or both as its direction", i+1)
		}
	}
	return nil
}

// head returns the attributes other than data, relations and cache.
func (e *entity) head() []stream.Attr {
	attrs := []stream.Attr{
		{Name: "id", Value: jsontext.Quote(e.ID)},
		{Name: "classes", Value: spellList(e.Classes)},
		{Name: "added", Value: e.Added.spell()},
		{Name: "invalidated", Value: strconv.AppendBool(nil, e.Invalidated)},
		{Name: "modified.any", Value: e.Modified.Any.spell()},
		{Name: "modified.content", Value: e.Modified.Content.spell()},
		{Name: "modified.relations", Value: e.Modified.Relations.spell()},
		{Name: "modified.cache", Value: e.Modified.Cache.spell()},
	}
	if e.Deleted != nil {
		attrs = append(attrs, stream.Attr{Name: "deleted", Value: e.Deleted.spell()})
	}
	return attrs
}

// links returns one attribute for each relation and each copy.
func (e *entity) links() (attrs []stream.Attr) {
	if len(e.Relations) == 0 {
		attrs = append(attrs, stream.Attr{Name: "relations", Value: []byte("[]")})
	}
	for i := range e.Relations {
		attrs = append(attrs, e.relationAttr(i))
	}
	if len(e.Cache) == 0 {
		attrs = append(attrs, stream.Attr{Name: "cache", Value: []byte("{}")})
	}
	for _, kind := range slices.Sorted(maps.Keys(e.Cache)) {
		for _, target := range slices.Sorted(maps.Keys(e.Cache[kind])) {
			attrs = append(attrs, e.cacheAttr(kind, target))
		}
	}
	return attrs
}

func (e *entity) relationAttr(i int) stream.Attr {
	r := e.Relations[i]
	return stream.Attr{
		Name: stream.Path{{Field: "relations"}, {Position: i + 1}}.String(),
		Value: fmt.Appendf(nil, `{"kind":%s,"target":%s,"classes":%s,"direction":"%s","added":%s,"invalidated":%t}`,
			jsontext.Quote(r.Kind), jsontext.Quote(r.Target), spellList(r.Classes), r.Direction, r.Added.spell(), r.Invalidated),
	}
}

func (e *entity) cacheAttr(kind, target string) stream.Attr {
	return stream.Attr{
		Name:  stream.Path{{Field: "cache"}, {Field: kind}, {Field: target}}.String(),
		Value: e.Cache[kind][target].spell(),
	}
}

func (e *entity) setCopy(kind, target string, c cached) {
	if e.Cache == nil {
		e.Cache = map[string]map[string]cached{}
	}
	if e.Cache[kind] == nil {
		e.Cache[kind] = map[string]cached{}
	}
	e.Cache[kind][target] = c
}

// orEmptyObject gives a record without attributes one, so that data is never absent.
func orEmptyObject(attrs []stream.Attr) []stream.Attr {
	if len(attrs) == 0 {
		return []stream.Attr{{Value: []byte("{}")}}
	}
	return attrs
}

// underData moves a record's attributes into the field data.
func underData(attrs []stream.Attr) []stream.Attr {
	moved := make([]stream.Attr, len(attrs))
	for i, attr := range attrs {
		moved[i] = stream.Attr{Name: record.Under("data", attr.Name), Value: attr.Value}
	}
	return moved
}

func spellList(texts []string) []byte {
	values := make([][]byte, len(texts))
	for i, text := range texts {
		values[i] = jsontext.Quote(text)
	}
	return value.List(values)
}
