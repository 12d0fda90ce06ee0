package stream

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// A Decoder turns single lines into events, whatever their order. Most
// programs want a Reader. The zero value is ready to use.
type Decoder struct {
	event      Event
	keys       [1 << 14][2]string
	keyTags    [1 << 14][2]uint8 // bits of their hashes, so that a miss touches no key
	names      [1 << 10]nameEntry[string]
	shortNames [1 << 10]nameEntry[shortName]
	compact    []byte
}

// Decode checks one line and returns its event, which is valid until the next
// call and shares line's memory.
func (d *Decoder) Decode(line []byte) (*Event, error) {
	line = bytes.TrimSuffix(line, []byte("\n"))
	if d.decodeUsual(line) == len(line) {
		return &d.event, nil
	}
	if err := d.decodeAny(line); err != nil {
		return nil, err
	}
	return &d.event, nil
}

// DecodeFirst is Decode for the first line of text. It also returns the lines after it.
func (d *Decoder) DecodeFirst(text []byte) (e *Event, rest []byte, err error) {
	if n := d.decodeUsual(text); n != unusual && hasAt(text, n, "\n") {
		return &d.event, text[n+1:], nil
	}
	line, rest, _ := bytes.Cut(text, []byte("\n"))
	e, err = d.Decode(line)
	return e, rest, err
}

func (e *Event) reset() {
	e.Op, e.Key, e.source.line, e.verbatim = 0, "", nil, false
	e.Set, e.Unset, e.Extra = e.Set[:0], e.Unset[:0], e.Extra[:0]
}

// decodeAny reads a line with its fields in any order and spacing.
func (d *Decoder) decodeAny(line []byte) error {
	e := &d.event
	e.reset()
	if trimmed := bytes.TrimSpace(line); len(trimmed) == 0 || trimmed[0] != '{' {
		return errors.New("the line is not a JSON object")
	}
	// A value may use all of MaxDepth, so the line is checked field by field.
	timed := false
	end, err := scanMembers(line, jsontext.SkipSpace(line, 0), func(name string, start int) (int, error) {
		if name == "set" && bytes.HasPrefix(line[start:], []byte("{")) {
			return d.decodeSet(line, start)
		}
		value, end, err := d.scanValue(line, start)
		if err != nil {
			return 0, err
		}
		timed = timed || name == "t"
		return end, e.setField(name, value)
	})
	d.compact = d.compact[:0]
	switch {
	case err != nil:
		return err
	case jsontext.SkipSpace(line, end) < len(line):
		return errors.New("more text follows the object; write one event a line")
	case e.Op == 0:
		return errors.New(`the line has no "op", so this is not a stream; noam-ingest --stdout makes one from plain JSON`)
	case !timed:
		return errors.New(`the line has no "t"; give it a time in Unix seconds`)
	}
	return e.settle()
}

func (d *Decoder) decodeSet(line []byte, start int) (int, error) {
	d.event.Set = d.event.Set[:0]
	return scanMembers(line, start, func(name string, start int) (int, error) {
		name, err := attrName(name)
		if err != nil {
			return 0, err
		}
		value, end, err := d.scanValue(line, start)
		d.event.Set = append(d.event.Set, Attr{name, value})
		return end, err
	})
}

func (d *Decoder) scanValue(line []byte, start int) (value []byte, end int, err error) {
	end, spaced, err := jsontext.Scan(line, start)
	if err != nil {
		return nil, 0, err
	}
	if !spaced {
		return line[start:end:end], end, nil
	}
	from := len(d.compact)
	d.compact = jsontext.AppendCompact(d.compact, line[start:end])
	return slices.Clip(d.compact[from:]), end, nil
}

// scanMembers walks the object at text[i]. visit reads one value and returns its end.
func scanMembers(text []byte, i int, visit func(name string, start int) (int, error)) (int, error) {
	skip := func(c byte) bool {
		if i = jsontext.SkipSpace(text, i); i < len(text) && text[i] == c {
			i = jsontext.SkipSpace(text, i+1)
			return true
		}
		return false
	}
	expected := func(what string) error {
		return &jsontext.SyntaxError{Offset: i, Reason: "expected " + what, Truncated: i >= len(text)}
	}
	if skip('{'); skip('}') {
		return i, nil
	}
	for {
		if i >= len(text) || text[i] != '"' {
			return 0, expected("a field name in double quotes")
		}
		end, _, err := jsontext.Scan(text, i)
		if err != nil {
			return 0, err
		}
		if err := jsontext.CheckName(text[i:end]); err != nil {
			return 0, err
		}
		name := string(jsontext.Unquote(text[i:end]))
		if i = end; !skip(':') {
			return 0, expected("':'")
		}
		if i, err = visit(name, i); err != nil {
			return 0, err
		}
		if skip('}') {
			return i, nil
		}
		if !skip(',') {
			return 0, expected("',' or '}'")
		}
	}
}

func attrName(text string) (string, error) {
	path, err := ParsePath(text)
	if err != nil {
		return "", fmt.Errorf("the attribute name %w", err)
	}
	return path.String(), nil
}

func (e *Event) setField(name string, value []byte) (err error) {
	text := ""
	if value[0] == '"' {
		text = string(jsontext.Unquote(value))
	}
	null := string(value) == "null"
	switch name {
	case "t":
		e.Time, err = ParseSeconds(value)
	case "op":
		if e.Op = Op(max(0, slices.Index(opNames[:], text))); e.Op == 0 {
			err = fmt.Errorf("the op %.40s is not one of begin, state, create, update, delete, tick, span, end", value)
		}
	case "key":
		e.Key, err = text, jsontext.CheckName(value)
	case "set":
		if !null {
			err = errors.New(`"set" must be an object of attributes`)
		}
	case "unset":
		if !null {
			err = e.setUnset(value)
		}
	default:
		e.Extra = append(e.Extra, Attr{name, value})
	}
	return err
}

func (e *Event) setUnset(list []byte) error {
	e.Unset = e.Unset[:0]
	if string(list) == "[]" {
		return nil
	}
	for i := 1; i < len(list); {
		if list[0] != '[' || list[i] != '"' {
			break
		}
		end, _, _ := jsontext.Scan(list, i)
		name, err := attrName(string(jsontext.Unquote(list[i:end])))
		if err := cmp.Or(jsontext.CheckName(list[i:end]), err); err != nil {
			return err
		}
		e.Unset = append(e.Unset, name)
		if i = end + 1; i == len(list) {
			return nil
		}
	}
	return errors.New(`"unset" must be an array of attribute names`)
}

// settle drops the fields that mean nothing for e's op, and checks the rest.
func (e *Event) settle() error {
	if e.Op != Update {
		e.Unset = e.Unset[:0]
		if !e.Op.IsWhole() {
			e.Set = e.Set[:0]
		}
	}
	if e.Op.HasKey() {
		return CheckKey(e.Key)
	}
	e.Key = ""
	if spelled := e.Field("v"); e.Op == Begin && spelled != nil {
		version, err := strconv.ParseFloat(string(spelled), 64)
		if err != nil || version < 1 {
			return fmt.Errorf(`"v" must be a format version, not %.40s`, spelled)
		}
		if version > Version {
			return fmt.Errorf("the stream has format version %s, and this program reads up to version %d; upgrade deltapipe", spelled, Version)
		}
		e.Extra = slices.DeleteFunc(e.Extra, func(field Attr) bool { return field.Name == "v" })
	}
	return nil
}
