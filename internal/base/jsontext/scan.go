// Package jsontext checks and spells JSON without building values.
//
// It exists because every stream line and snapshot passes through it. One
// pass checks syntax, UTF-8 and depth, and gives the offset of a fault.
package jsontext

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// MaxDepth is the deepest nesting that the product accepts.
const MaxDepth = 256

// A SyntaxError says where text stops being acceptable JSON.
type SyntaxError struct {
	Offset int
	Reason string
	// Truncated is set when more text could still have made it valid.
	Truncated bool
}

func (e *SyntaxError) Error() string { return e.Reason }

// Scan checks the value that starts at text[start], and returns its end.
// spaced tells whether it holds white space outside strings.
// The error is a *SyntaxError.
func Scan(text []byte, start int) (end int, spaced bool, err error) {
	s := scanner{text: text}
	end = s.value(start, 0)
	if s.err != nil {
		return 0, false, s.err
	}
	return end, s.spaced, nil
}

// Parse checks that text is exactly one value, and returns it without white
// space. The result may share text's memory.
func Parse(text []byte) ([]byte, error) {
	start := SkipSpace(text, 0)
	end, spaced, err := Scan(text, start)
	if err != nil {
		return nil, err
	}
	if rest := SkipSpace(text, end); rest < len(text) {
		return nil, &SyntaxError{Offset: rest, Reason: "more text follows the value"}
	}
	if spaced {
		return AppendCompact(nil, text[start:end]), nil
	}
	return text[start:end], nil
}

// SkipSpace returns the first offset from i on that is not white space.
func SkipSpace(text []byte, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }
func isDigit(c byte) bool { return c-'0' <= 9 }

// Each method of scanner takes an offset and returns the next, or failed.
type scanner struct {
	text   []byte
	spaced bool
	lax    bool // NaN and Infinity are values
	err    *SyntaxError
}

const failed = -1

func (s *scanner) fail(i int, reason string) int {
	s.err = &SyntaxError{Offset: i, Reason: reason}
	return failed
}

func (s *scanner) expected(i int, what string) int {
	if i >= len(s.text) {
		s.err = &SyntaxError{Offset: len(s.text), Reason: "the JSON is cut short", Truncated: true}
		return failed
	}
	found, _ := utf8.DecodeRune(s.text[i:])
	return s.fail(i, fmt.Sprintf("expected %s, found %q", what, found))
}

func (s *scanner) space(i int) int {
	for i < len(s.text) && isSpace(s.text[i]) {
		s.spaced = true
		i++
	}
	return i
}

func (s *scanner) at(i int, c byte) bool { return i < len(s.text) && s.text[i] == c }

func (s *scanner) value(i, depth int) int {
	if i >= len(s.text) {
		return s.expected(i, "a value")
	}
	switch c := s.text[i]; c {
	case '"':
		return s.string(i)
	case '{', '[':
		if depth == MaxDepth {
			return s.fail(i, fmt.Sprintf("nesting is deeper than the limit of %d levels", MaxDepth))
		}
		return s.container(i, depth+1)
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	}
	end, ok := ScanNumber(s.text, i)
	switch {
	case ok:
		return end
	case s.lax && nonFiniteAt(s.text[i:]) != "":
		return s.word(i, nonFiniteAt(s.text[i:]))
	case end == i:
		return s.expected(i, "a value")
	case end < len(s.text) && isDigit(s.text[end]):
		return s.fail(i, "a number cannot start with 0; quote it to make it text")
	}
	return s.expected(end, "a digit")
}

func (s *scanner) word(i int, word string) int {
	for n := range len(word) {
		if !s.at(i+n, word[n]) {
			return s.expected(i+n, word)
		}
	}
	return i + len(word)
}

func (s *scanner) container(i, depth int) int {
	text := s.text
	closer, separators := byte(']'), "',' or ']'"
	if s.text[i] == '{' {
		closer, separators = '}', "',' or '}'"
	}
	if i = s.space(i + 1); s.at(i, closer) {
		return i + 1
	}
	for {
		if closer == '}' {
			// Most names are plain, and have their colon right behind them.
			if end := skipOrdinary(text, i+1); end+1 < len(text) && text[i] == '"' && text[end] == '"' && text[end+1] == ':' {
				i = s.space(end + 2)
			} else if i = s.fieldName(i); i == failed {
				return failed
			}
		}
		// Many values are plain integers, which need no call.
		if end := skipDigits(text, i); end > i && end < len(text) && text[end] == ',' && (text[i] != '0' || end == i+1) {
			i = s.space(end + 1)
			continue
		}
		if i = s.value(i, depth); i == failed {
			return failed
		}
		if i = s.space(i); s.at(i, closer) {
			return i + 1
		}
		if !s.at(i, ',') {
			return s.expected(i, separators)
		}
		i = s.space(i + 1)
	}
}

func (s *scanner) fieldName(i int) int {
	if !s.at(i, '"') {
		return s.expected(i, "a field name in double quotes")
	}
	if i = s.string(i); i == failed {
		return failed
	}
	if i = s.space(i); !s.at(i, ':') {
		return s.expected(i, "':'")
	}
	return s.space(i + 1)
}

// ordinary marks the ASCII bytes that stand for themselves in a string.
var ordinary = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func (s *scanner) string(i int) int {
	text := s.text
	for i++; ; {
		switch i = skipOrdinary(text, i); {
		case i >= len(text):
			return s.expected(i, "'\"'")
		case text[i] == '"':
			return i + 1
		case text[i] == '\\':
			if i = s.escape(i + 1); i == failed {
				return failed
			}
		case text[i] < ' ':
			return s.fail(i, fmt.Sprintf("a string holds the control character %q, which must be escaped", text[i]))
		case !utf8.FullRune(text[i:]):
			return s.expected(len(text), "")
		default:
			r, size := utf8.DecodeRune(text[i:])
			if r == utf8.RuneError && size == 1 {
				return s.fail(i, fmt.Sprintf("byte 0x%02X is not UTF-8; convert the text with iconv", text[i]))
			}
			i += size
		}
	}
}

func (s *scanner) escape(i int) int {
	if i < len(s.text) && unescaped[s.text[i]] != 0 {
		return i + 1
	}
	if !s.at(i, 'u') {
		return s.expected(i, `one of "\/bfnrtu after a backslash`)
	}
	for n := i + 1; n <= i+4; n++ {
		if n >= len(s.text) || hexDigit(s.text[n]) < 0 {
			return s.expected(n, "a hexadecimal digit")
		}
	}
	return i + 5
}

// ScanNumber returns the end of the JSON number at text[i], or else the
// offset at which it goes wrong.
func ScanNumber(text []byte, i int) (end int, ok bool) {
	if i < len(text) && text[i] == '-' {
		i++
	}
	end = skipDigits(text, i)
	if end == i {
		return i, false
	}
	if text[i] == '0' && end > i+1 {
		return i + 1, false
	}
	if end < len(text) && text[end] == '.' {
		i = end + 1
		if end = skipDigits(text, i); end == i {
			return i, false
		}
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		if i = end + 1; i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		if end = skipDigits(text, i); end == i {
			return i, false
		}
	}
	return end, true
}

// IsNumber reports whether all of text is one JSON number.
func IsNumber(text []byte) bool {
	end, ok := ScanNumber(text, 0)
	return ok && end == len(text)
}

func skipDigits(text []byte, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

// Offset returns where an error from Scan or Parse lies.
func Offset(err error) int {
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		return syntax.Offset
	}
	return 0
}
