// Package sigma keeps the records for which some conditions hold.
package sigma

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// A Condition is PATH=word, PATH!=word or an expression.
type Condition interface {
	Holds(r *record.Record) (bool, error)
	Selectors() []*record.Selector
	Report(warn fault.Warn)
}

var (
	// Text before the = that holds one of these is part of an expression, not a name.
	operatorPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[<>!?]|&&|\|\||^not | (and|or|matches|contains|startsWith|endsWith) | in \[`)
	})
	comparisonPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`&&|\|\||[<>]|[=!]=.*[^=]| (and|or|AND|OR) .*[=<>]|( +& *| +|\|)[\pL_@][^ =]*!?=[^=]`)
	})
)

// ParseCondition reads one argument. Its error is a usage error with a caret.
func ParseCondition(arg string) (Condition, error) {
	equals, unquoted := findEquals(arg)
	if equals <= 0 || strings.HasPrefix(arg[equals+1:], "=") {
		return expression.Compile(arg, 0)
	}
	path, negated := strings.CutSuffix(arg[:equals], "!")
	if bare := strings.TrimSuffix(unquoted, "!"); strings.ContainsAny(bare, " <>!?&|") && operatorPattern().MatchString(bare) {
		return expression.Compile(arg, 0)
	}
	path, word := strings.TrimSpace(path), strings.TrimSpace(arg[equals+1:])
	selector, err := record.ParseSelector(path)
	if err != nil {
		return nil, err
	}
	if inner, quoted := unquote(word); quoted {
		word = inner
	} else if err := refuseOperators(arg, path, word, negated); err != nil {
		return nil, err
	}
	return &literal{selector: selector, word: []byte(word), negated: negated}, nil
}

func refuseOperators(arg, path, word string, negated bool) error {
	if !strings.ContainsAny(word, "&|<>=") {
		return nil
	}
	found := comparisonPattern().FindStringIndex(word)
	if found == nil {
		return nil
	}
	if word[0] == '<' || word[0] == '>' {
		return fault.At(arg, strings.LastIndex(arg, word)-1, "write %c= for this comparison, or quote the word if it is all text", word[0])
	}
	first := strings.Trim(word[:found[0]], ` "'`)
	if !jsontext.IsNumber([]byte(first)) {
		first = string(jsontext.Quote(first))
	}
	symbol := map[bool]string{false: "==", true: "!="}[negated]
	return fault.At(arg, strings.LastIndex(arg, word)+found[0],
		"PATH=word takes one plain word; for an expression write '%s%s%s …', or quote the word if it is all text", path, symbol, first)
}

// findEquals returns the offset of the first = outside quotes, and the text
// before it without what is quoted.
func findEquals(arg string) (offset int, unquoted string) {
	var before []byte
	quote := byte(0)
	for i := 0; i < len(arg); i++ {
		switch c := arg[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '`' || c == '\'' && strings.Contains(arg[i+1:], "'"):
			quote = c
		case c == '=':
			return i, string(before)
		default:
			before = append(before, c)
		}
	}
	return -1, ""
}

func unquote(word string) (inner string, ok bool) {
	if len(word) < 2 || word[0] != word[len(word)-1] || !slices.Contains([]byte(`"'`), word[0]) {
		return "", false
	}
	if spelled, err := jsontext.Parse([]byte(word)); err == nil {
		return string(jsontext.Unquote(spelled)), true
	}
	inner = word[1 : len(word)-1]
	return inner, strings.IndexByte(inner, word[0]) < 0
}
