package extract

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/stream"
)

// onlyValue returns what a file's first document has at --time-from, if the
// whole file names that field just once. No other document, record or repeated
// field can then hold a time, so this is the one that timeOf would find. Most
// feeds are like that, and need not be parsed twice. For any other it returns nil.
func (x *Extractor) onlyValue(o source.Source, text *bytes.Buffer) []byte {
	path := x.timeFrom.Path()
	fields := make([]string, len(path))
	for i, step := range path {
		if fields[i] = step.Field; step.Field == "" || stream.BareNameLen(step.Field) < len(step.Field) {
			return nil
		}
	}
	var v []byte
	name := strings.Join(fields, ".")
	_, _ = x.open(o, jsondoc.SplitNone, false, func(in *input.Reader) error {
		text.Reset()
		if in.JSON == nil {
			return nil
		}
		// Documents around records have few fields. If a file has several, they are pages, and the first will do for the order.
		_, err := text.ReadFrom(io.LimitReader(in.JSON, 1<<10))
		if v = firstValue(text.Bytes(), name); err != nil || v != nil && x.IsNested() {
			return err
		}
		_, err = text.ReadFrom(io.LimitReader(in.JSON, stream.MaxLine))
		v = nil
		if err == nil && text.Len() < stream.MaxLine && namesOnce(text.Bytes(), fields[len(fields)-1]) {
			v = firstValue(text.Bytes(), name)
		}
		return err
	})
	return v
}

// firstValue reads a path in the object that text starts with, which may be cut short after the value.
func firstValue(text []byte, path string) []byte {
	text = bytes.TrimSpace(text)
	found := gjson.GetBytes(text, path)
	v, err := jsontext.Parse([]byte(found.Raw))
	if err != nil || text[0] != '{' || found.Index+len(found.Raw) >= len(text) {
		return nil
	}
	return v
}

// namesOnce reports whether just one string in JSON text ends in name, and no \u escape could spell another.
func namesOnce(text []byte, name string) bool {
	units := utf16.Encode([]rune(name))
	for after := range bytes.SplitSeq(text, []byte(`\u`)) {
		if unit, err := strconv.ParseUint(string(after[:min(4, len(after))]), 16, 16); err == nil && slices.Contains(units, uint16(unit)) {
			return false
		}
	}
	return bytes.Count(text, []byte(name+`"`)) == 1
}
