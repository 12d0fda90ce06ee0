package sql

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword, path, number or bare text; only its place tells which
	stringToken           // in single quotes
	quotedToken           // in double quotes: a name, or text where a name cannot stand
	symbolToken
)

type token struct {
	kind        tokenKind
	text        string // without its quotes
	offset, end int
}

// is reports whether t is one of the given keywords or symbols.
func (t token) is(texts ...string) bool {
	for _, text := range texts {
		if (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text) {
			return true
		}
	}
	return false
}

func (t token) isName() bool { return t.kind == wordToken || t.kind == quotedToken }

// closing returns the place of the parenthesis that closes the first token, or else of the end.
func closing(tokens []token) int {
	depth := 0
	for i, t := range tokens {
		if t.is("(") {
			depth++
		} else if t.is(")") {
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return len(tokens) - 1
}

const longName = "this is longer than the limit of %d bytes for a name; text goes in 'single quotes'"

func lex(query string) (tokens []token, err error) {
	for i := 0; ; {
		rest := strings.TrimLeftFunc(query[i:], unicode.IsSpace)
		i = len(query) - len(rest)
		t, n, table := token{offset: i}, 0, 0 // table is the length of the t in t.* or t."name"
		if rest != "" && unicode.IsLetter(rune(rest[0])) {
			table = stream.BareNameLen(rest)
		}
		switch {
		case rest == "":
			return append(tokens, t), nil
		case strings.HasPrefix(rest, "--"):
			comment, _, _ := strings.Cut(rest, "\n")
			i += len(comment)
			continue
		case strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
			i += len("/**/") + strings.Index(rest[2:], "*/")
			continue
		case strings.HasPrefix(rest, "/*"):
			return nil, fault.At(query, i, "this comment is never closed")
		case rest[0] == '\'' || rest[0] == '"':
			if t.text, n = unquote(rest); n == 0 {
				return nil, fault.At(query, i, "this quote is never closed; inside quotes, write the quote twice")
			}
			if t.kind = stringToken; rest[0] == '"' {
				t.kind = quotedToken
			}
		case table > 0 && strings.HasPrefix(rest[table:], ".*"):
			t.kind, t.text, n = symbolToken, ".*", table+len(".*")
		case table > 0 && strings.HasPrefix(rest[table:], `."`):
			name, length := unquote(rest[table+1:])
			if length == 0 {
				return nil, fault.At(query, i+table+1, "this quote is never closed; inside quotes, write the quote twice")
			}
			t.kind, t.text, n = wordToken, rest[:table+1]+fieldNamed(name), table+1+length
		case rest[0] == '[' || rest[0] == '@' || rest[0] != '-' && stream.BareNameLen(rest) > 0:
			if n, err = wordLen(rest); err != nil {
				return nil, fault.InPath(query, i, err)
			}
			if n > mostNameBytes {
				return nil, fault.At(query, i, longName, mostNameBytes)
			}
			t.kind, t.text = wordToken, rest[:n]
		default:
			n = symbolLen(rest)
			t.kind, t.text = symbolToken, rest[:n]
		}
		t.end = i + n
		tokens, i = append(tokens, t), t.end
	}
}

// unquote returns the text in the quotes that rest starts with, and the length with them.
func unquote(rest string) (text string, length int) {
	quote := rest[:1]
	for i := 1; i < len(rest); i++ {
		if strings.HasPrefix(rest[i:], quote+quote) {
			i++
		} else if rest[i] == rest[0] {
			return strings.ReplaceAll(rest[1:i], quote+quote, quote), i + 1
		}
	}
	return "", 0
}

func wordLen(rest string) (end int, err error) {
	end = len(rest) - len(strings.TrimPrefix(rest, "@"))
	for first := true; first || end < len(rest) && (rest[end] == '.' || rest[end] == '['); first = false {
		step, next, err := stream.ScanStep(rest, end, first)
		if err != nil {
			return 0, err
		}
		if step.Position == stream.AnyPosition {
			return 0, &stream.PathError{Offset: end, Reason: "[*] cannot be used here; name one position, such as [1]"}
		}
		end = next
	}
	return end, nil
}

func symbolLen(rest string) int {
	for _, pair := range []string{"==", "!=", "<>", "<=", ">=", "||", "::"} {
		if strings.HasPrefix(rest, pair) {
			return 2
		}
	}
	_, n := utf8.DecodeRuneInString(rest)
	return n
}
