package condition

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// sides is an argument cut at its = or !=.
type sides struct {
	arg         string
	left, right string // without the spaces around them
	rightAt     int
	negated     bool
}

func (s sides) symbol() string {
	if s.negated {
		return "!="
	}
	return "="
}

// testOperators are those that no name on the left of the shorthand may hold.
var testOperators = []string{"<", ">", "!", "?", "&&", "||", " and ", " or ", " matches ", " contains ", " startsWith ", " endsWith ", " in ["}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// split finds the shorthand's = or !=. It must be the argument's first test,
// and stand outside quotes and brackets.
func split(arg string) (s sides, ok bool) {
	depth := 0
	for i := 0; i < len(arg) && !strings.HasPrefix(arg, "not "); i++ {
		switch rest := arg[i:]; {
		case startsWithAny(rest, "=", "!="):
			_, right, _ := strings.Cut(rest, "=")
			enclosed := depth > 0 && strings.ContainsAny(right, ")]}")
			s = sides{arg: arg, left: strings.TrimSpace(arg[:i]), right: strings.TrimSpace(right), negated: rest[0] == '!'}
			s.rightAt = len(arg) - len(strings.TrimLeftFunc(right, unicode.IsSpace))
			return s, arg[0] != '=' && !strings.HasPrefix(right, "=") && !enclosed
		case startsWithAny(rest, testOperators...):
			return s, false
		case startsWithAny(rest, `"`, "`") || rest[0] == '\'' && strings.Contains(rest[1:], "'"): // a lone ' is an apostrophe
			i += quotedLen(rest) - 1
		case startsWithAny(rest, "(", "[", "{"):
			depth++
		case startsWithAny(rest, ")", "]", "}"):
			depth--
		}
	}
	return s, false
}

// quotedLen returns the length of the quoted text that text starts with.
func quotedLen(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case text[0]:
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

// operatorIn returns where an unquoted word goes on as if it were an expression, or -1.
// A URL's ?a=b&c=d and base64's closing == are only text.
func operatorIn(word string) int {
	lastSign, lastText := strings.LastIndexAny(word, "=<>"), len(strings.TrimRight(word, "="))
	for i := range len(word) {
		switch rest := word[i:]; {
		case startsWithAny(rest, "&&", "||", "<", ">"),
			startsWithAny(rest, "==", "!=") && i+2 < lastText,
			startsWithAny(rest, " and ", " or ", " AND ", " OR ") && i < lastSign,
			rest[0] == '|' && startsWithShorthand(rest[1:]):
			return i
		case rest[0] == ' ' && (i == 0 || word[i-1] != ' '):
			if next := strings.TrimPrefix(strings.TrimLeft(rest, " "), "&"); startsWithShorthand(strings.TrimLeft(next, " ")) {
				return i
			}
		}
	}
	return -1
}

// startsWithShorthand reports whether text starts with a name, one =, and a word.
func startsWithShorthand(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	end := strings.IndexAny(text, " =")
	return (unicode.IsLetter(first) || first == '_' || first == '@') &&
		end > 0 && text[end] == '=' && end+1 < len(text) && text[end+1] != '='
}

// unquote returns the text of a word that is all in quotes. Double quotes take JSON's escapes.
func unquote(word string) (inner string, ok bool) {
	if len(word) < 2 || word[0] != word[len(word)-1] || !startsWithAny(word, `"`, "'") {
		return "", false
	}
	if spelled, err := jsontext.Parse([]byte(word)); err == nil {
		return string(jsontext.Unquote(spelled)), true
	}
	inner = word[1 : len(word)-1]
	return inner, strings.IndexByte(inner, word[0]) < 0
}
