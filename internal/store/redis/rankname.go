package redis

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// A rankName stands for the keys of a ranking's sorted sets. In top:{user}, the
// second part is a hole for a record's user. A value is escaped so that it fills
// exactly one part, and the ranking owns every key that some value would give.
type rankName []namePart

// A namePart is what stands between two colons.
type namePart struct {
	text string
	hole *record.Selector // or nil
}

var (
	escapePart   = strings.NewReplacer("%", "%25", ":", "%3A")
	unescapePart = strings.NewReplacer("%25", "%", "%3A", ":")
	escapeGlob   = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
)

// plainName has no holes, whatever braces the text holds.
func plainName(text string) (name rankName) {
	for part := range strings.SplitSeq(text, ":") {
		name = append(name, namePart{text: part})
	}
	return name
}

// parseRankName makes no hole of the first part, which would give the ranking the keys of every class.
func parseRankName(text string) (_ rankName, err error) {
	name := plainName(text)
	for i, part := range name {
		if n := len(part.text); i > 0 && n > 2 && part.text[0] == '{' && part.text[n-1] == '}' {
			if name[i].hole, err = record.ParseSelector(part.text[1 : n-1]); err != nil {
				return nil, err
			}
		}
	}
	return name, nil
}

func (n rankName) hasHoles() bool {
	return slices.ContainsFunc(n, func(part namePart) bool { return part.hole != nil })
}

// keyFor returns the key of a record's sorted set, or else the hole for which it has no id.
func (n rankName) keyFor(r *record.Record) (key string, lacking *record.Selector, err error) {
	parts := make([]string, len(n))
	for i, part := range n {
		if parts[i] = part.text; part.hole == nil {
			continue
		}
		v, err := part.hole.Read(r)
		id, ok := value.ID(v)
		if !ok || id == "" {
			return "", part.hole, err
		}
		parts[i] = escapePart.Replace(id)
	}
	return strings.Join(parts, ":"), nil, nil
}

func (p namePart) fits(text string) bool {
	if p.hole == nil {
		return text == p.text
	}
	return text != "" && escapePart.Replace(unescapePart.Replace(text)) == text
}

// owns reports whether key is, or could become, one of the ranking's sorted sets.
func (n rankName) owns(key string) bool {
	more := true
	for _, part := range n {
		var text string
		if !more {
			return false
		} else if text, key, more = strings.Cut(key, ":"); !part.fits(text) {
			return false
		}
	}
	return !more
}

// overlaps reports whether both names own some key.
func (n rankName) overlaps(other rankName) bool {
	return slices.EqualFunc(n, other, func(a, b namePart) bool {
		return a.hole != nil && b.hole != nil || b.hole == nil && a.fits(b.text) || a.hole == nil && b.fits(a.text)
	})
}

// glob returns a pattern for SCAN that matches the owned keys, and some others.
func (n rankName) glob() string {
	parts := make([]string, len(n))
	for i, part := range n {
		if parts[i] = "*"; part.hole == nil {
			parts[i] = escapeGlob.Replace(part.text)
		}
	}
	return strings.Join(parts, ":")
}
