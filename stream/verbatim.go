package stream

// Verbatim lets a Writer copy the line that e was read from, instead of spelling
// it again. The Writer does so only while that line still says what e says, so
// it is safe to change e before or after. It returns e.
func (e *Event) Verbatim() *Event {
	e.verbatim = true
	return e
}

// A source is the line that an event was read from, if that line is laid out as
// a Writer would lay it out, with what it says before its attributes.
type source struct {
	line []byte
	time Time
	op   Op
	key  string
	rest int // the offset of what follows the key, or the op if there is no key
}

// isUnchanged reports whether e still says what its line does. It may say no of
// an unchanged event, which is then merely spelled again.
func (e *Event) isUnchanged() bool {
	from := &e.source
	if e.Key != from.key || e.Time != from.time || e.Op != from.op || len(e.Unset)+len(e.Extra) > 0 || from.line == nil {
		return false
	}
	rest := from.line[from.rest:]
	if len(e.Set) == 0 {
		return string(rest) == `}` || string(rest) == `,"set":{}}`
	}
	return holdsAttrs(rest, e.Set)
}

// holdsAttrs reports whether text, the end of a line from ,"set": on, holds just
// these attributes. A value counts only if it is still the line's own memory.
// Names are compared four bytes at a time, because a call for each would cost
// more than all the rest.
func holdsAttrs(text []byte, attrs []Attr) bool {
	at := uint(len(`,"set":{"`))
	for i := range attrs {
		name, value := attrs[i].Name, attrs[i].Value
		end := at + uint(len(name))
		start := end + uint(len(`":`))
		if at > end || end > start || start >= uint(len(text)) || len(value) == 0 || &text[start] != &value[0] {
			return false
		}
		spelled := text[at:end]
		if n := len(name); n < 4 {
			for j := range n {
				if spelled[j] != name[j] {
					return false
				}
			}
		} else {
			for j := n - 4; j > 0; j -= 4 {
				if four(spelled[j:j+4]) != four(name[j:j+4]) {
					return false
				}
			}
			if four(spelled) != four(name) {
				return false
			}
		}
		at = start + uint(len(value)+len(`,"`))
	}
	return at == uint(len(text)) // two braces follow the last value
}

func four[Text string | []byte](text Text) uint32 {
	return uint32(text[3])<<24 | uint32(text[2])<<16 | uint32(text[1])<<8 | uint32(text[0])
}
