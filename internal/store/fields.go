package store

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// The fields that no attribute can be named.
const (
	ValueField   = "@value" // the attribute with the empty path
	VersionField = "@version"
	IDField      = "@id"
)

// Field returns the name under which a store keeps an attribute.
func Field(attr string) string {
	if attr == "" {
		return ValueField
	}
	return attr
}

// Field is the function Field, except for a name that another program chose.
func (b *Block) Field(attr string) string {
	if field, ok := b.foreign[attr]; ok {
		return field
	}
	return Field(attr)
}

// PathOf returns the place in a record's value of a store's field.
func PathOf(field string) stream.Path {
	if field == ValueField {
		return nil
	}
	if path, err := stream.ParsePath(field); err == nil && field != "" && path.String() == field {
		return path
	}
	return stream.Path{{Field: field}}
}

// NewBlock makes a block of a store's fields, whose values are JSON. It reads a
// name that is no path, such as "Max Temp", as a top-level field.
func NewBlock(key string, fields []stream.Attr) *Block {
	if _, id := stream.SplitKey(key); id == "" || !utf8.ValidString(id) {
		return Unreadable(key, fmt.Errorf("the store has the key %.80q, whose id is empty or not UTF-8; rename or delete it", key))
	}
	b := &Block{Version: Unversioned}
	attrs := make([]stream.Attr, 0, len(fields))
	for _, field := range fields {
		switch field.Name {
		case VersionField:
			b.Version = ParseVersion(string(field.Value))
			continue
		case ValueField:
			field.Name = ""
		default:
			if name := PathOf(field.Name).String(); name != field.Name {
				if b.foreign == nil {
					b.foreign = map[string]string{}
				}
				b.foreign[name], field.Name = field.Name, name
			}
		}
		attrs = append(attrs, field)
	}
	slices.SortFunc(attrs, func(a, b stream.Attr) int { return strings.Compare(a.Name, b.Name) })
	b.Record = NewRecord(key, attrs)
	return b
}

// ParseVersion reads the text of a version field, which may be missing.
func ParseVersion(text string) int64 {
	version, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return Unversioned
	}
	return max(version, Unversioned)
}

// Bare spells a value for a store that has only strings: text without its
// quotes, unless it would then read as JSON, and anything else as JSON.
func Bare(v []byte) []byte {
	if value.KindOf(v) != value.String || hasHalfSurrogate(v) {
		return v
	}
	text := jsontext.Unquote(v)
	if mayBeJSON(text) {
		if _, err := jsontext.Parse(text); err == nil {
			return v
		}
	}
	return text
}

// mayBeJSON spares most text the cost of a syntax error.
func mayBeJSON(text []byte) bool {
	text = bytes.Trim(text, " \t\r\n")
	switch string(text) {
	case "":
		return false
	case "true", "false", "null":
		return true
	}
	return strings.IndexByte(`"[{`, text[0]) >= 0 || jsontext.IsNumber(text)
}

// FromBare undoes Bare.
func FromBare(text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8, so JSON cannot hold it")
	}
	if raw := []byte(text); mayBeJSON(raw) {
		if v, err := jsontext.Parse(raw); err == nil {
			return v, nil
		}
	}
	return jsontext.Quote(text), nil
}

var escapes = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)`)

func hasHalfSurrogate(v []byte) bool {
	if !bytes.Contains(v, []byte(`\u`)) {
		return false
	}
	for _, match := range escapes.FindAllSubmatchIndex(v, -1) {
		if match[2] >= 0 {
			return true
		}
	}
	return false
}

// CheckUnicode refuses the text that JSON can escape but UTF-8 cannot spell.
func CheckUnicode(r *record.Record) error {
	for _, attr := range r.Attrs() {
		if hasHalfSurrogate(attr.Value) {
			return fmt.Errorf("%.200s: %.80s holds half a surrogate pair, which the store's UTF-8 cannot; mend the text, as jq -c . does",
				r.Key, Field(attr.Name))
		}
	}
	return nil
}

// PadEmpty spells a name for a store that allows no empty one. The empty name,
// and any made only of %, gets one % more.
func PadEmpty(name string) string {
	if strings.Trim(name, "%") == "" {
		return name + "%"
	}
	return name
}

// UnpadEmpty undoes PadEmpty.
func UnpadEmpty(name string) string {
	if strings.Trim(name, "%") == "" {
		return strings.TrimPrefix(name, "%")
	}
	return name
}
