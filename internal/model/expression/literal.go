package expression

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

var (
	literalWords = map[string]string{"true": "true", "false": "false", "null": "null", "nil": "null"}

	// dateOrNumber has the date as its first group.
	dateOrNumber = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?)|(?:\d*\.)?\d+(?:[eE][-+]?\d+)?)`)
	})
)

// literal reads a constant or a string, if one comes next. A bare date is a string.
func (p *parser) literal(isPattern bool) *Node {
	word, rest := p.word(), p.rest()
	at := p.at
	if literalWords[word] != "" {
		p.at += len(word)
		return nodeAt(at, Constant, literalWords[word])
	}
	if rest != "" && strings.IndexByte("\"'`", rest[0]) >= 0 {
		return nodeAt(at, String, p.quoted(isPattern))
	}
	found := dateOrNumber().FindStringSubmatch(rest)
	if found == nil {
		return nil
	}
	if found[1] != "" {
		p.at += len(found[1])
		return nodeAt(at, String, found[1])
	}
	if next := rest[len(found[0]):]; stream.BareNameLen(next) > 0 && next[0] != '-' { // a name such as 5xx
		return nil
	}
	p.at += len(found[0])
	digits := strings.TrimLeft(found[0], "0")
	if digits == "" || digits[0]-'0' > 9 {
		digits = "0" + digits
	}
	return nodeAt(at, Constant, digits)
}

// quoted reads a string. In a pattern, "\d" needs only one backslash, unless it has two somewhere.
func (p *parser) quoted(isPattern bool) string {
	quote, end := p.arg[p.at], p.at+1
	for ; end < len(p.arg) && p.arg[end] != quote; end++ {
		if p.arg[end] == '\\' && quote != '`' {
			end++
		}
	}
	if end >= len(p.arg) {
		p.fail("bad expression: this quote is never closed")
		return ""
	}
	rest := p.arg[p.at+1 : end]
	p.at = end + 1
	if quote == '`' {
		return rest
	}
	isPattern = isPattern && !strings.Contains(rest, `\\`)
	var text strings.Builder
	for {
		plain, _, found := strings.Cut(rest, `\`)
		text.WriteString(plain)
		if !found {
			return text.String()
		}
		rest = rest[len(plain):]
		c, n := escaped(rest)
		switch {
		case isPattern && (n == 0 || rest[1] != 'u'):
			text.WriteByte('\\')
			n = 1
		case isPattern: // which has no \u of its own
			fmt.Fprintf(&text, `\x{%x}`, c)
		case n == 0:
			p.at = end - len(rest)
			p.fail("bad expression: invalid escape; in `backquotes`, a backslash is plain")
			return ""
		default:
			text.WriteRune(c)
		}
		rest = rest[n:]
	}
}

// escaped reads the escape of JSON or Go that text starts with. n is 0 if it is
// invalid. A surrogate pair is one character, and half of one is U+FFFD.
func escaped(text string) (c rune, n int) {
	if strings.IndexByte(`/"'`, text[1]) >= 0 {
		return rune(text[1]), 2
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
	c, _, tail, err := strconv.UnquoteChar(text, 0)
	if err != nil {
		return 0, 0
	}
	return c, len(text) - len(tail)
}
