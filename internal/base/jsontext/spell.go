package jsontext

import (
	"bytes"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

var shortEscape = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendString appends s as a JSON string, escaping only what JSON requires.
// Bytes that are not UTF-8 become U+FFFD.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	plain := skipOrdinary(unsafe.Slice(unsafe.StringData(s), len(s)), 0)
	dst = append(dst, s[:plain]...)
	for _, r := range s[plain:] {
		dst = appendRune(dst, r)
	}
	return append(dst, '"')
}

// Quote returns s as a JSON string.
func Quote(s string) []byte { return AppendString(make([]byte, 0, len(s)+2), s) }

func appendRune(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	switch {
	case r < utf8.RuneSelf && shortEscape[r] != 0:
		return append(dst, '\\', shortEscape[r])
	case r < ' ' || utf16.IsSurrogate(r):
		return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
	}
	return utf8.AppendRune(dst, r)
}

// Unquote returns the text of a valid JSON string. The result may share
// quoted's memory.
func Unquote(quoted []byte) []byte {
	body := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(body, '\\') < 0 {
		return body
	}
	return AppendUnquoted(make([]byte, 0, len(body)), quoted)
}

// AppendUnquoted appends the text of a valid JSON string.
func AppendUnquoted(dst, quoted []byte) []byte {
	return appendDecoded(dst, quoted[1:len(quoted)-1], utf8.AppendRune)
}

// AppendRespelled appends a valid JSON string with the escapes that
// AppendString would choose. Half a surrogate pair stays as it is.
func AppendRespelled(dst, quoted []byte) []byte {
	return append(appendDecoded(append(dst, '"'), quoted[1:len(quoted)-1], appendRune), '"')
}

func appendDecoded(dst, body []byte, appendEscaped func([]byte, rune) []byte) []byte {
	for {
		i := bytes.IndexByte(body, '\\')
		if i < 0 {
			return append(dst, body...)
		}
		r, size := decodeEscape(body[i:])
		dst = appendEscaped(append(dst, body[:i]...), r)
		body = body[i+size:]
	}
}

func decodeEscape(text []byte) (r rune, size int) {
	if text[1] != 'u' {
		return rune(unescaped[text[1]]), 2
	}
	r = hexRune(text[2:6])
	if len(text) >= 12 && text[6] == '\\' && text[7] == 'u' {
		if pair := utf16.DecodeRune(r, hexRune(text[8:12])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func hexRune(digits []byte) (r rune) {
	for _, c := range digits {
		r = r<<4 | hexDigit(c)
	}
	return r
}

func hexDigit(c byte) rune {
	switch lower := c | 0x20; {
	case isDigit(c):
		return rune(c - '0')
	case 'a' <= lower && lower <= 'f':
		return rune(lower-'a') + 10
	}
	return -1
}

// AppendCompact appends valid JSON without the white space outside its strings.
func AppendCompact(dst, text []byte) []byte {
	dst = slices.Grow(dst, len(text))
	out, n := dst[len(dst):len(dst)+len(text)], 0
	for i := 0; i < len(text); {
		c := text[i]
		if c == '"' {
			end := skipString(text, i)
			n, i = n+copy(out[n:], text[i:end]), end
			continue
		}
		if out[n] = c; c > ' ' {
			n++
		}
		i++
	}
	return dst[:len(dst)+n]
}
