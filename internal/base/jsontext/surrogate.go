package jsontext

import (
	"bytes"
	"fmt"
	"unicode/utf16"
)

// HasHalfPair reports whether valid JSON escapes half a surrogate pair, as text does that
// JavaScript has cut inside an emoji. UTF-8 cannot hold one, so Unquote makes it U+FFFD.
func HasHalfPair(text []byte) bool {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return false
		}
		r, size := decodeEscape(text[i:])
		if utf16.IsSurrogate(r) {
			return true
		}
		text = text[i+size:]
	}
}

// CheckName refuses a JSON string that is to be an id or a name, if Unquote would make it the same as another.
func CheckName(quoted []byte) error {
	if HasHalfPair(quoted) {
		return fmt.Errorf("%.80s holds half a surrogate pair, which an id or a name cannot; mend the text, which was probably cut inside an emoji", quoted)
	}
	return nil
}

// CheckNames is CheckName for every field name in a value that is valid and has no white space outside strings.
func CheckNames(v []byte) error {
	if !HasHalfPair(v) {
		return nil
	}
	for {
		start := bytes.IndexByte(v, '"')
		if start < 0 {
			return nil
		}
		end := skipString(v, start)
		if end < len(v) && v[end] == ':' {
			if err := CheckName(v[start:end]); err != nil {
				return err
			}
		}
		v = v[end:]
	}
}
