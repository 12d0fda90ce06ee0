package column

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// A numbering gives each distinct field and shape its place in a table.
type numbering struct {
	shapes    map[string]int32
	fields    [extraRole + 1][2]map[string]int
	signature []byte
	listed    []int
	// after[0] is the field that the last line started with, and after[f+1] the one that last followed field f.
	after []int
}

// Parse is the first half of Encode, and also gives take each line. It stops at a bad one.
func (e *Encoder) Parse(text []byte, take func(*stream.Event)) error {
	e.text, e.isParsed = text, len(text) > 0 && len(text) <= encoding.MostText
	e.head, e.lines, e.values, e.texts, e.uses, e.wholes = head{text: len(text)}, e.lines[:0], e.values[:0], e.texts[:0], nil, nil
	e.keyText, e.keyLengths = e.keyText[:0], e.keyLengths[:0]
	e.keyNumbers.Clear()
	n := numbering{shapes: map[string]int32{}, after: []int{0}}
	for len(text) > 0 {
		event, rest, err := e.decoder.DecodeFirst(text)
		e.isParsed = e.isParsed && err == nil && len(e.lines) < MostLines
		if err != nil {
			return err
		}
		if e.isParsed {
			first := int32(len(e.values))
			e.lines = append(doubled(e.lines), line{event.Time, e.numberKey(event.Key), e.shapeOf(event, &n), first})
		}
		take(event)
		text = rest
	}
	e.head.lines = len(e.lines)
	return nil
}

func (e *Encoder) numberKey(key string) int32 {
	number, isNew := e.keyNumbers.Add(cmp.Or(key, "none")) // which no key is
	if isNew {
		*number = int32(len(e.keyLengths))
		e.keyText, e.keyLengths = append(e.keyText, key...), append(doubled(e.keyLengths), int64(len(key)))
	}
	return *number
}

// shapeOf also collects the event's values.
func (e *Encoder) shapeOf(event *stream.Event, n *numbering) int32 {
	n.signature, n.listed = append(n.signature[:0], byte(event.Op)), n.listed[:0]
	for _, attr := range event.Set {
		e.list(n, setRole, event.Op, attr)
	}
	for _, name := range event.Unset {
		e.list(n, unsetRole, event.Op, stream.Attr{Name: name})
	}
	for _, attr := range event.Extra {
		e.list(n, extraRole, event.Op, attr)
	}
	number, known := n.shapes[string(n.signature)]
	if !known {
		number = int32(len(e.head.shapes))
		n.shapes[string(n.signature)], e.head.shapes = number, append(e.head.shapes, shape{event.Op, slices.Clone(n.listed)})
	}
	return number
}

// list adds a field to the line's shape.
func (e *Encoder) list(n *numbering, r role, op stream.Op, attr stream.Attr) {
	before, isWhole := 0, op != stream.Update
	if len(n.listed) > 0 {
		before = n.listed[len(n.listed)-1] + 1
	}
	number := n.after[before]
	if number >= len(e.head.fields) || e.head.fields[number] != (field{role: r, name: attr.Name}) || e.wholes[number] != isWhole {
		number = e.numberField(n, field{role: r, name: attr.Name}, isWhole)
		n.after[before] = number
	}
	if r != unsetRole {
		e.values = append(doubled(e.values), encoding.NewCell(attr.Value, &e.texts)) // now, while the text is in the processor's cache
		e.uses[number]++
	}
	n.signature, n.listed = binary.AppendUvarint(n.signature, uint64(number)), append(n.listed, number)
}

// numberField keeps the fields of whole records apart from those of updates, so that a reader can take either alone.
func (e *Encoder) numberField(n *numbering, f field, isWhole bool) int {
	table := &n.fields[f.role][0]
	if isWhole {
		table = &n.fields[f.role][1]
	}
	number, known := (*table)[f.name]
	if !known {
		if *table == nil {
			*table = map[string]int{}
		}
		number = len(e.head.fields)
		(*table)[f.name], e.head.fields = number, append(e.head.fields, f)
		e.uses, e.wholes, n.after = append(e.uses, 0), append(e.wholes, isWhole), append(n.after, 0)
	}
	return number
}
