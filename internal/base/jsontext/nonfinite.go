package jsontext

import "bytes"

// nonFinite are the words that Python writes for the numbers that JSON lacks.
var nonFinite = []string{"NaN", "Infinity", "-Infinity"}

// ScanNonFinite is Scan for a value that may hold a bare NaN, Infinity or -Infinity.
func ScanNonFinite(text []byte) (end int, err error) {
	s := scanner{text: text, lax: true}
	if end = s.value(0, 0); s.err != nil {
		return 0, s.err
	}
	return end, nil
}

// nonFiniteAt returns the word that text starts with, or that it would if it went on.
func nonFiniteAt(text []byte) string {
	for _, word := range nonFinite {
		if n := min(len(text), len(word)); string(text[:n]) == word[:n] {
			return word
		}
	}
	return ""
}

// NullNonFinite returns a copy of a value that ScanNonFinite accepted, with null for each
// of those words, and without white space outside strings.
func NullNonFinite(text []byte) []byte {
	nulled := make([]byte, 0, len(text)+bytes.Count(text, []byte("NaN")))
	for {
		i := bytes.IndexAny(text, "\"NI- \t\r\n")
		if i < 0 {
			return append(nulled, text...)
		}
		if word := nonFiniteAt(text[i:]); word != "" {
			nulled, text = append(append(nulled, text[:i]...), "null"...), text[i+len(word):]
			continue
		}
		if isSpace(text[i]) {
			nulled, text = append(nulled, text[:i]...), text[SkipSpace(text, i):]
			continue
		}
		end := i + 1
		if text[i] == '"' {
			end = Skip(text, i)
		}
		nulled, text = append(nulled, text[:end]...), text[end:]
	}
}
