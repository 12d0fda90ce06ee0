package tabular

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// isUnsafe tells the characters that drive a terminal, break a line or reorder text.
func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || '\u202A' <= r && r <= '\u202E' || '\u2066' <= r && r <= '\u2069'
}

// isPlain reports whether the inside of a JSON string surely goes into tsv and csv as it is.
func isPlain(text []byte) bool {
	if len(text) > 0 && (text[0] == ' ' || isFormulaSign(text[0])) {
		return false
	}
	if len(text) < 8 {
		word := uint64('a' * eachByte)
		for _, c := range text {
			word = word<<8 | uint64(c)
		}
		return needsCare(word) == 0
	}
	care := needsCare(binary.LittleEndian.Uint64(text[len(text)-8:]))
	for ; len(text) > 8; text = text[8:] {
		care |= needsCare(binary.LittleEndian.Uint64(text))
	}
	return care == 0
}

const eachByte = 0x0101010101010101

// needsCare is 0 unless one of eight bytes is one that tsv or csv may have to escape or quote. In JSON, a quote comes with a backslash.
// Each term sets the top bit of a byte: one below a space, one beyond ~, or one that an XOR has made 0.
func needsCare(word uint64) uint64 {
	special := ((word ^ '\\'*eachByte) - eachByte) | ((word ^ ','*eachByte) - eachByte) | ((word ^ ';'*eachByte) - eachByte)
	return (word | (word - ' '*eachByte) | (word + eachByte) | special) & (0x80 * eachByte)
}

// appendEscaped appends text with each character in special replaced, and any
// other unsafe one spelled \uXXXX.
func appendEscaped(dst, text []byte, special *[utf8.RuneSelf]string) []byte {
	dst = slices.Grow(dst, len(text)+len(" |\n")) // at once, so that a long cell is not copied as it grows
	plain := 0
	for plain < len(text) && text[plain]-' ' <= '~'-' ' && special[text[plain]&0x7F] == "" {
		plain++
	}
	dst = append(dst, text[:plain]...)
	for i := plain; i < len(text); {
		r, size := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text[i:])
		}
		switch {
		case r < utf8.RuneSelf && special[r] != "":
			dst = append(dst, special[r]...)
		case (r < ' ' || r > '~') && isUnsafe(r):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = append(dst, text[i:i+size]...)
		}
		i += size
	}
	return dst
}

var (
	noEscapes       = [utf8.RuneSelf]string{}
	tsvEscapes      = [utf8.RuneSelf]string{'\t': `\t`, '\n': `\n`, '\r': `\r`, '\\': `\\`}
	csvEscapes      = [utf8.RuneSelf]string{'\t': "\t", '\n': "\n", '\r': "\r"}
	markdownEscapes = [utf8.RuneSelf]string{
		'\t': `\t`, '\n': "<br>", '\r': `\r`, '\\': `\\`, '|': `\|`, '`': "\\`", '*': `\*`, '~': `\~`,
		'[': `\[`, ']': `\]`, '<': "&lt;", '>': "&gt;", '&': "&amp;",
	}
)

// appendPrintable appends JSON, which stays the same value.
func appendPrintable(dst, v []byte) []byte { return appendEscaped(dst, v, &noEscapes) }

func appendTSV(dst, v []byte, raw bool) []byte {
	if value.KindOf(v) != value.String {
		return appendPrintable(dst, v)
	}
	text := jsontext.Unquote(v)
	if !raw && runsAsFormula(text) {
		dst = append(dst, '\'')
	}
	return appendEscaped(dst, text, &tsvEscapes)
}

func appendMarkdown(dst, v []byte) []byte {
	if value.KindOf(v) == value.String {
		v = jsontext.Unquote(v)
	}
	escapes := markdownEscapes
	if bytes.HasPrefix(v, []byte("_")) || bytes.Contains(v, []byte(" _")) { // inside a word it is only itself
		escapes['_'] = `\_`
	}
	return appendEscaped(dst, v, &escapes)
}

func appendCSV(dst, v []byte, raw bool) []byte {
	text := v
	if value.KindOf(v) == value.String {
		if text = jsontext.Unquote(v); !raw && startsLikeFormula(text) {
			text = append([]byte{'\''}, text...)
		}
	}
	if !raw && bytes.ContainsFunc(text, isUnsafe) {
		text = appendEscaped(nil, text, &csvEscapes)
	}
	// A semicolon or tab would start a new cell in a spreadsheet set to another separator.
	if !bytes.ContainsAny(text, ",;\t\"\r\n") {
		return append(dst, text...)
	}
	dst = append(slices.Grow(dst, len(text)+bytes.Count(text, []byte(`"`))+len(`"",`)), '"')
	for _, c := range text {
		dst = append(dst, c)
		if c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
