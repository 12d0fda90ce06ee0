package expression

import (
	"strings"
	"unicode/utf16"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// respell replaces JSON's \/ and \uXXXX in text by what spell makes of their
// character. A surrogate pair is one character, and half of one is U+FFFD.
// Other escapes stay as they are.
func respell(text string, spell func(rune) string) string {
	var out strings.Builder
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 || i == len(text)-1 {
			return out.String() + text
		}
		out.WriteString(text[:i])
		text = text[i:]
		c, n := escaped(text)
		if n == 0 {
			n = 2
			out.WriteString(text[:n])
		} else {
			out.WriteString(spell(c))
		}
		text = text[n:]
	}
}

// escaped reads the \/ or \uXXXX that text starts with. n is 0 if there is none.
func escaped(text string) (c rune, n int) {
	if strings.HasPrefix(text, `\/`) {
		return '/', 2
	}
	for _, n := range []int{len(`\ud83d\ude00`), len(`\u00e9`)} {
		if len(text) < n || text[1] != 'u' {
			continue
		}
		if quoted, err := jsontext.Parse([]byte(`"` + text[:n] + `"`)); err == nil {
			if runes := []rune(string(jsontext.Unquote(quoted))); len(runes) == 1 && 6*utf16.RuneLen(runes[0]) == n {
				return runes[0], n
			}
		}
	}
	return 0, 0
}
