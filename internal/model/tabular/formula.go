package tabular

import (
	"bytes"
	"regexp"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// startsLikeFormula is the wide rule, for csv: any text that a spreadsheet might not keep as text.
func startsLikeFormula(text []byte) bool {
	if len(text) > 0 && (text[0] == '\t' || text[0] == '\r') {
		return true
	}
	text = bytes.TrimLeft(text, " \n")
	return len(text) > 0 && isFormulaSign(text[0]) && !jsontext.IsNumber(text)
}

// runsAsFormula is the narrow rule, for tsv, which also feeds awk: -v, @name and +47 22 00 00 00 pass.
func runsAsFormula(text []byte) bool {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '"') { // a spreadsheet strips the quotes from a cell
		text = text[1:]
	}
	if len(text) < 2 || !isFormulaSign(text[0]) {
		return false
	}
	return text[0] == '=' || !jsontext.IsNumber(text) && computes().Match(text[1:])
}

func isFormulaSign(c byte) bool { return c == '=' || c == '+' || c == '-' || c == '@' }

// computes matches a call of a function, a link to another program or sheet, or an operator between two operands.
var computes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\pL[\w.]*\s*\(|\|.*!|!\$?\w|[\w)"]\s*[+*^&]\s*[\w("$]`)
})
