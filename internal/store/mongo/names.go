package mongo

import (
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// MongoDB reads a dot in a name as a step and a leading $ as an operator, and
// BSON ends a name at NUL. Those are percent-encoded, and so is a % only where
// it would read as such a code. At the top of a document, so are the names that
// are taken, and [, which is left to tell a flat entry from a field.

const idField = "_id"

var (
	escaper = strings.NewReplacer(".", "%2E", "\x00", "%00",
		"%25", "%2525", "%2E", "%252E", "%00", "%2500", "%24", "%2524", "%5B", "%255B", "%5F", "%255F", "%40", "%2540")
	unescaper = strings.NewReplacer("%25", "%", "%2E", ".", "%00", "\x00", "%24", "$", "%5B", "[", "%5F", "_", "%40", "@")
)

// isPlain reports whether a name is surely spelled the same as a field, as an attribute and in a document.
func isPlain(name string) bool {
	for _, c := range []byte(name) {
		if c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

func escape(name string) string {
	if name != "" && !strings.ContainsAny(name, "%.$\x00") {
		return name
	}
	name = escaper.Replace(store.PadEmpty(name))
	if rest, ok := strings.CutPrefix(name, "$"); ok {
		return "%24" + rest
	}
	return name
}

func unescape(name string) string {
	if !strings.Contains(name, "%") {
		return name
	}
	return store.UnpadEmpty(unescaper.Replace(name))
}

// topName returns the name in a document of the attribute at path. A longer
// path is spelled without dots, as games[1]["opponent"].
func topName(path stream.Path) string {
	if len(path) == 0 {
		return store.ValueField
	}
	if len(path) == 1 && path[0].Position == 0 {
		switch name := path[0].Field; name {
		case idField:
			return "%5Fid"
		case store.ValueField, store.VersionField:
			return "%40" + name[1:]
		default:
			return strings.ReplaceAll(escape(name), "[", "%5B")
		}
	}
	text := path[:1].String()
	for _, step := range path[1:] {
		if step.Position > 0 {
			text += stream.Path{step}.String()
		} else {
			text += "[" + string(jsontext.Quote(step.Field)) + "]"
		}
	}
	return escape(text)
}

// fieldOf undoes topName, as far as the name that store.NewBlock takes.
func fieldOf(name string) string {
	if isPlain(name) || name == store.ValueField || name == store.VersionField {
		return name
	}
	if strings.Contains(name, "[") {
		if path, err := stream.ParsePath(unescape(name)); err == nil && topName(path) == name {
			return path.String()
		}
	}
	return stream.Path{{Field: unescape(name)}}.String()
}
