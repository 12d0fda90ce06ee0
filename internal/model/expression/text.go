package expression

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func toString(s *site) datum {
	text, _ := s.x.spelled(s.args[0])
	return s.fromText(borrow(text))
}

// toBool reads what SQL's CAST does.
func toBool(s *site) datum {
	if n, isNumber := s.args[0].number(); isNumber {
		return truth(!n.IsZero())
	}
	switch text, _ := s.x.spelled(s.args[0]); strings.ToLower(strings.TrimSpace(string(text))) {
	case "true", "t", "yes", "y":
		return truth(true)
	case "false", "f", "no", "n":
		return truth(false)
	}
	return s.misfit("")
}

// trimmer returns a function that cuts off white space, or the characters of its second argument.
func trimmer(cut func(text, characters string) string, cutIf func(string, func(rune) bool) string) function {
	return takes(1, 2, func(s *site) datum {
		if len(s.args) == 1 {
			return s.fromText(cutIf(s.text(0), unicode.IsSpace))
		}
		s.spend(product(s.args[0].Size()/scanBytes, s.args[1].Size()/scanBytes))
		return s.fromText(cut(s.text(0), s.text(1)))
	})
}

// characters are a text that is cut by position.
type characters struct {
	text  string
	count int
}

func (s *site) characters() characters {
	s.spend(s.args[0].Size())
	text := s.text(0)
	return characters{text, utf8.RuneCountInString(text)}
}

// offset returns how many bytes the first n characters take.
func (c characters) offset(n int) int {
	if c.count == len(c.text) {
		return n
	}
	for at := range c.text {
		if n == 0 {
			return at
		}
		n--
	}
	return len(c.text)
}

// part returns those of the characters that follow position start, through position end.
func (s *site) part(c characters, start, end int) datum {
	end = max(0, min(end, c.count))
	return s.fromText(c.text[c.offset(max(0, min(start, end))):c.offset(end)])
}

// substr counts a negative start from the end, and a negative length backwards, as DuckDB does.
func substr(s *site) datum {
	characters, start := s.characters(), s.integerOr(1, 1)-1
	if start < -1 {
		start += characters.count + 1
	}
	if len(s.args) == 2 {
		return s.part(characters, start, characters.count)
	}
	end := start + s.integerOr(2, 0)
	return s.part(characters, min(start, end), max(start, end))
}

// leftPart takes a negative length for how many characters to leave out. So does rightPart.
func leftPart(s *site) datum {
	characters, n := s.characters(), s.integerOr(1, 0)
	if n < 0 {
		n += characters.count
	}
	return s.part(characters, 0, n)
}

func rightPart(s *site) datum {
	characters, n := s.characters(), s.integerOr(1, 0)
	if n < 0 {
		n += characters.count
	}
	return s.part(characters, characters.count-n, characters.count)
}

func splitPart(s *site) datum {
	text, separator, position := s.text(0), s.text(1), s.integerOr(2, 0)
	if position < 0 {
		position += strings.Count(text, separator) + 2
	}
	for part := range strings.SplitSeq(text, separator) {
		position--
		if position == 0 {
			return s.fromText(part)
		}
	}
	return s.fromText("")
}

func split(s *site) datum {
	text, separator := s.text(0), s.text(1)
	s.spend(product(strings.Count(text, separator), keptCost))
	list := listing{site: s}
	for _, part := range strings.SplitN(text, separator, s.integerOr(2, -1)) {
		list.add(datum{Value: value.FromText(part)})
	}
	return list.close()
}

func join(s *site) datum {
	var joined []byte
	separator, before := s.secondOr(""), ""
	for element := range elements(s.array(0)) {
		s.spend(stepCost + len(before))
		if text, _ := s.x.spelled(element); !element.IsMissing() {
			joined, before = append(append(joined, before...), text...), separator
		}
	}
	return s.fromText(string(joined))
}

func replace(s *site) datum {
	text, old, replacement := s.text(0), s.text(1), s.text(2)
	s.spend(product(strings.Count(text, old), len(replacement)))
	return s.fromText(strings.Replace(text, old, replacement, s.integerOr(3, -1)))
}

func repeat(s *site) datum {
	text, times := s.text(0), max(0, s.integerOr(1, 0))
	s.spend(product(len(text), times))
	return datum{Value: value.FromText(strings.Repeat(text, times))}
}

func indexOf(s *site) datum {
	before, _, found := strings.Cut(s.text(0), s.text(1))
	if !found {
		return datum{}
	}
	return whole(utf8.RuneCountInString(before) + 1)
}

func fromJSON(s *site) datum {
	json, err := jsontext.Parse([]byte(s.text(0)))
	if err != nil {
		return s.misfit("")
	}
	s.spend(len(json))
	return datum{Value: value.Of(json)}
}

func fromBase64(s *site) datum {
	decoded, err := base64.StdEncoding.DecodeString(s.text(0))
	if err != nil {
		return s.misfit("")
	}
	return s.fromText(strings.ToValidUTF8(string(decoded), "\ufffd"))
}
