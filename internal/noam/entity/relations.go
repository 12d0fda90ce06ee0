package entity

import (
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/noam/link"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

// Relations say where records hold references, and what those stand for.
type Relations struct {
	sources []source
	kinds   map[string]*kind
}

type source struct {
	kind  string
	place *link.Place
}

type kind struct {
	symmetric bool
	cached    join.Fields
}

// ParseRelations reads the values of --relation, --both and --cache. Its error
// is a usage error.
func ParseRelations(relations, symmetric, caches []string) (Relations, error) {
	r := Relations{kinds: map[string]*kind{}}
	for _, text := range relations {
		name, rest, err := cutKind(text, "Class.PATH, as in friend=User.friends[*]")
		if err != nil {
			return r, err
		}
		place, err := link.ParsePlace(rest)
		if err != nil {
			return r, err
		}
		r.sources, r.kinds[name] = append(r.sources, source{name, place}), &kind{}
	}
	for _, name := range symmetric {
		if r.kinds[name] == nil {
			return r, r.unknownKind("--both", name)
		}
		r.kinds[name].symmetric = true
	}
	for _, text := range caches {
		name, rest, err := cutKind(text, "FIELDS, as in friend=name,picture")
		if err != nil {
			return r, err
		}
		if r.kinds[name] == nil {
			return r, r.unknownKind("--cache", name)
		}
		fields, err := join.ParseFields(rest)
		if err != nil {
			return r, err
		}
		r.kinds[name].cached = append(r.kinds[name].cached, fields...)
	}
	return r, nil
}

func cutKind(text, form string) (name, rest string, err error) {
	n := stream.BareNameLen(text)
	rest, found := strings.CutPrefix(text[n:], "=")
	if n == 0 || !found {
		return "", "", fault.At(text, n, "expected KIND=%s", form)
	}
	return text[:n], rest, nil
}

func (r Relations) unknownKind(flag, name string) error {
	hint := fault.Suggest(name, slices.Collect(maps.Keys(r.kinds)))
	if hint == "" {
		hint = "; add --relation " + name + "=Class.PATH"
	}
	return fault.Usage("%s names the kind %q, which no --relation has%s", flag, name, hint)
}
