package condition

import (
	"regexp"
	"slices"
	"strings"
)

// A slip is another reading of a word, by the rules of a shell, of SQL or of an expression.
// Any text may be a value, so it counts only if it would have matched and the word never did.
type slip struct {
	meant func(text []byte) bool
	cure  string
}

// slipIn returns nil for a word that has no other reading.
func slipIn(left, word string) *slip {
	oneOf := func(texts ...string) func([]byte) bool {
		return func(text []byte) bool { return slices.Contains(texts, string(text)) }
	}
	parts := strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune(",|&", r) })
	switch bare := strings.Trim(word, `"'`); {
	case word == "nil" || word == "NULL":
		return &slip{oneOf("null"), "for a missing value, write null"}
	case bare != word:
		return &slip{oneOf(bare), "the word has a quote at only one end"}
	case len(parts) > 1 && strings.Contains(word, "="):
		return &slip{oneOf(parts[0]), "give each condition as an argument of its own"}
	case len(parts) > 1:
		return &slip{oneOf(parts...), "for any of several values, write '" + left + ` in ["a","b"]'`}
	case strings.Contains(word, "*") || strings.HasPrefix(word, "%") || strings.HasSuffix(word, "%") && word[0]-'0' > 9:
		pattern := strings.NewReplacer(`\*`, ".*", "%", ".*").Replace(regexp.QuoteMeta(word))
		if compiled, err := regexp.Compile("^" + pattern + "$"); err == nil && strings.Trim(word, "*%") != "" {
			return &slip{compiled.Match, "for a pattern, write '" + left + ` matches "REGEXP"'`}
		}
	}
	return nil
}
