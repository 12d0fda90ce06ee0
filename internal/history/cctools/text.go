package cctools

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

func attrName(name []byte) string { return stream.Path{{Field: string(asUTF8(name))}}.String() }

func parseJSON(text []byte) ([]byte, bool) {
	v, err := jsontext.Parse(mendEscapes(text))
	return v, err == nil
}

func jsonOrText(text []byte) []byte {
	if v, ok := parseJSON(text); ok {
		return v
	}
	return jsontext.Quote(string(asUTF8(text)))
}

// mendEscapes turns the server's escapes into JSON: \' into an apostrophe, and
// the escaped bytes of a character into that character.
func mendEscapes(text []byte) []byte {
	var mended []byte
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || i+1 == len(text) {
			if mended == nil {
				return asUTF8(text)
			}
			return asUTF8(append(mended, text...))
		}
		mended, text = append(mended, text[:i]...), text[i:]
		if b, size := escapedByte(text); size > 0 {
			mended, text = append(mended, b), text[size:]
		} else if text[1] == '\'' {
			mended, text = append(mended, '\''), text[2:]
		} else {
			mended, text = append(mended, text[:2]...), text[2:]
		}
	}
}

func escapedByte(text []byte) (b byte, size int) {
	for _, prefix := range []string{`\uffffff`, `\u00`} {
		if digits, ok := bytes.CutPrefix(text, []byte(prefix)); ok && len(digits) >= 2 {
			if n, err := strconv.ParseUint(string(digits[:2]), 16, 8); err == nil && n >= utf8.RuneSelf {
				return byte(n), len(prefix) + 2
			}
		}
	}
	return 0, 0
}

// asUTF8 reads the bytes that are not UTF-8 as Latin-1, which loses none.
func asUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	var valid []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size == 1 {
			r = rune(text[0])
		}
		valid, text = utf8.AppendRune(valid, r), text[size:]
	}
	return valid
}
