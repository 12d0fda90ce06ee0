package expression

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A rewriter replaces what expr would misread, which is paths, bare dates and
// long numbers, by variables.
type rewriter struct {
	arg       string
	at        int
	variables map[string]*Node

	text    []rune
	origins []int // the offset in arg of each rune of text
	tokens  int
	last    string
	operand bool   // the last token ended a value
	open    []byte // brackets
}

var (
	operatorWords = []string{"and", "or", "not", "in", "matches", "contains", "startsWith", "endsWith"}
	literalWords  = map[string]string{"true": "true", "false": "false", "null": "nil", "nil": "nil"}
	// After these operators, ["ann"] is a list and not a path.
	beforeList = []string{"in", "==", "!=", "??"}

	datePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d)?)?`)
	})
)

func (r *rewriter) emit(token string, length int, operand bool) {
	for _, c := range token {
		r.text, r.origins = append(r.text, c), append(r.origins, r.at)
	}
	if r.at += length; strings.TrimSpace(token) != "" {
		r.last, r.operand, r.tokens = token, operand, r.tokens+1
	}
}

// variable puts a name in the place of a path or a number.
func (r *rewriter) variable(kind Kind, text string) {
	name := fmt.Sprintf("_variable%d_", len(r.variables))
	r.variables[name] = &Node{Kind: kind, Text: text}
	r.emit(name, len(text), true)
}

func (r *rewriter) origin(position int) int {
	if position < 0 || position >= len(r.origins) {
		return len(r.arg)
	}
	return r.origins[position]
}

// restore puts the user's paths back into a message from expr.
func (r *rewriter) restore(message string) string {
	for name, n := range r.variables {
		message = strings.ReplaceAll(message, name, n.Text)
	}
	return message
}

func (r *rewriter) run() error {
	if len(r.arg)-r.at > mostBytes {
		return fault.Usage("bad expression: it is longer than the limit of %d KiB", mostBytes>>10)
	}
	for r.at < len(r.arg) {
		if r.tokens > mostTokens {
			return fault.At(r.arg, r.at, "bad expression: it has more than %d parts", mostNodes)
		} else if len(r.open) > mostBrackets {
			return fault.At(r.arg, r.at, "bad expression: its brackets are nested more than %d deep", mostBrackets)
		}
		if err := r.token(r.arg[r.at:]); err != nil {
			return err
		}
	}
	return nil
}

func (r *rewriter) token(rest string) error {
	switch c := rest[0]; {
	case c == '"' || c == '\'' || c == '`':
		r.quoted(rest)
	case c-'0' <= 9 && r.number(rest):
	case c == '#':
		n := 1 + stream.BareNameLen(rest[1:])
		if strings.HasPrefix(rest, "#-") {
			n = 1
		}
		r.emit(rest[:n], n, true)
	case strings.HasPrefix(rest, ".."):
		r.emit("..", 2, false)
	case strings.HasPrefix(rest, "?.") && stream.BareNameLen(rest[2:]) > 0 && rest[2]-'0' > 9:
		r.at++ // every path is as forgiving as ?. asks for
	case c == '.':
		return r.member(rest)
	case c == '@' || c == '[' && r.opensPath(rest) || c != '-' && stream.BareNameLen(rest) > 0:
		return r.word(rest)
	default:
		return r.punctuation(rest)
	}
	return nil
}

func (r *rewriter) quoted(rest string) {
	n := 1
	for n < len(rest) && rest[n] != rest[0] {
		if rest[n] == '\\' && rest[0] != '`' {
			n++
		}
		n++
	}
	n = min(n+1, len(rest))
	token := rest[:n]
	if r.last == "matches" && n >= 2 && rest[n-1] == rest[0] && !strings.Contains(token, `\\`) {
		// So that "\d" means what it does in a regular expression, which has no \u of its own.
		token = strconv.Quote(respell(rest[1:n-1], func(c rune) string { return fmt.Sprintf(`\x{%x}`, c) }))
	} else if rest[0] != '`' {
		token = respell(token, func(c rune) string { return fmt.Sprintf(`\U%08x`, c) })
	}
	r.emit(token, n, true)
}

// number reads a date or a number, unless the digits start a name such as 5xx.
func (r *rewriter) number(rest string) bool {
	if date := datePattern().FindString(rest); date != "" {
		r.emit(strconv.Quote(date), len(date), true)
		return true
	}
	n, ok := jsontext.ScanNumber([]byte(rest), 0)
	if !ok {
		n = len(rest) - len(strings.TrimLeft(rest, "0123456789"))
	}
	if next := rest[n:]; stream.BareNameLen(next) > 0 && next[0] != '-' {
		return false
	}
	if n > mostDigits && ok {
		r.variable(Constant, rest[:n])
	} else {
		r.emit(rest[:n], n, true)
	}
	return true
}

// member reads .name after a value, or at the start of a predicate's body.
func (r *rewriter) member(rest string) error {
	n := stream.BareNameLen(rest[1:])
	switch {
	case n == 0 || !r.operand && rest[1]-'0' <= 9:
		r.emit(".", 1, false)
	case r.operand:
		r.emit("["+strconv.Quote(rest[1:1+n])+"]", 1+n, true)
	case slices.Contains(r.open, '('):
		r.emit("#["+strconv.Quote(rest[1:1+n])+"]", 1+n, true)
	default:
		return fault.At(r.arg, r.at, "a path has no leading dot; write %s", rest[1:1+n])
	}
	return nil
}

// opensPath tells the path ["Max Temp"] from the list ["ann"].
func (r *rewriter) opensPath(rest string) bool {
	step, end, err := stream.ScanStep(rest, 0, true)
	if r.operand || err != nil || step.Position != 0 {
		return false
	}
	_, _, err = stream.ScanStep(rest, end, false)
	return err == nil || !slices.Contains(beforeList, r.last)
}

func (r *rewriter) word(rest string) error {
	n := stream.BareNameLen(rest)
	word, after := rest[:n], strings.TrimLeft(rest[n:], " ")
	switch {
	case slices.Contains(operatorWords, word) && (r.operand || word == "not" || r.last == "not"):
		r.emit(word, n, false)
	case literalWords[word] != "":
		r.emit(literalWords[word], n, true)
	case n > 0 && strings.HasPrefix(after, "("):
		if err := checkFunction(word); err != nil {
			return fault.At(r.arg, r.at, "%v", err)
		}
		r.emit(word, n, false)
	case n > 0 && strings.HasPrefix(after, ":") && (r.last == "{" || r.last == ",") && slices.Contains(r.open[max(0, len(r.open)-1):], '{'):
		r.emit(strconv.Quote(word), n, true)
	default:
		return r.path(rest)
	}
	return nil
}

func (r *rewriter) path(rest string) error {
	start := len(rest) - len(strings.TrimPrefix(rest, "@"))
	end := start
	for end < len(rest) {
		step, next, err := stream.ScanStep(rest, end, end == start)
		if err != nil {
			break // a[i] and a[1:2] are left to expr
		}
		if step.Position == stream.AnyPosition {
			return fault.At(r.arg, r.at+end, "[*] cannot be used here; write any(%s, .name == 1) or all(…)", rest[:end])
		}
		end = next
	}
	if end == start {
		return fault.At(r.arg, r.at+end, "expected a field name")
	}
	r.variable(Path, rest[:end])
	return nil
}

func (r *rewriter) punctuation(rest string) error {
	for _, pair := range []string{"==", "!=", "<=", ">=", "??"} {
		if strings.HasPrefix(rest, pair) {
			r.emit(pair, 2, false)
			return nil
		}
	}
	closes := strings.IndexByte(")]}", rest[0]) >= 0
	switch c := rest[0]; {
	case c == '=':
		return fault.At(r.arg, r.at, `inside an expression, compare with == and quote text, as in type=="queue"`)
	case c == '$' || c == ';':
		return fault.At(r.arg, r.at, `unexpected %c; write a name that holds it as ["name"]`, c)
	case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*"):
		return fault.At(r.arg, r.at, "unexpected %s; the default for a missing value is written x ?? 0", rest[:2])
	case c == '(' || c == '[' || c == '{':
		r.open = append(r.open, c)
	case closes && len(r.open) > 0:
		r.open = r.open[:len(r.open)-1]
	}
	_, n := utf8.DecodeRuneInString(rest)
	r.emit(rest[:n], n, closes)
	return nil
}
