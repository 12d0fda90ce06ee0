package condition

import (
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// Parse reads one argument. Its error is a usage error with a caret.
func Parse(arg string) (*Condition, error) {
	s, isShorthand := split(arg)
	if !isShorthand {
		return parseExpression(arg)
	}
	text, quoted := unquote(s.right)
	if !quoted && strings.HasPrefix(s.right, "prev(") && strings.HasSuffix(s.right, ")") { // as in x!=prev(x)
		return nil, fault.At(arg, s.rightAt, "%s; or quote the word if it is all text", expression.PrevOnlyInPi)
	}
	if !quoted {
		text = s.right
		if at := operatorIn(text); at >= 0 {
			return s.parseCompound(at)
		}
		if s.negated && strings.ContainsAny(text, `"'`) { // as in id!="z" and up
			if c, err := parseExpression(arg); err == nil && goesOn(c.expr.Tree()) {
				return c, nil
			}
		}
	}
	return s.parseWord(spelledWord(s.left, s.right, text, s.negated))
}

func parseExpression(arg string) (*Condition, error) {
	expr, err := expression.Compile(arg, 0)
	if err != nil {
		return nil, err
	}
	return &Condition{expr: expr}, nil
}

// goesOn reports whether a tree is a != to a constant and then more, as in id!="z" and up, or id!="a"+"b".
func goesOn(tree *expression.Node) bool {
	first := tree
	for joinsTests(first) {
		first = first.Args[0]
	}
	if first.Kind != expression.Binary || first.Text != "!=" || first.Args[1].Has(expression.Path) {
		return false
	}
	return first != tree || first.Args[1].Kind == expression.Binary && first.Args[1].Args[0].Kind == expression.String
}

func joinsTests(n *expression.Node) bool {
	return n.Kind == expression.Conditional || n.Kind == expression.Binary && (n.Text == "&&" || n.Text == "||")
}

// parseWord gives the shorthand its second reading, if its left side is an expression too.
func (s sides) parseWord(w *word) (*Condition, error) {
	if s.left == expression.TimePath {
		return ofClock(w)
	}
	field, badPath := record.ParseSelector(s.left)
	c := &Condition{field: field, word: w}
	_, notAPath := stream.ParsePath(s.left)
	if notAPath == nil && readsAsPath(s.left) {
		return c, nil
	}
	left, err := expression.Compile(s.left, 0)
	if err != nil || isPath(left, s.left) {
		if err != nil && strings.Contains(s.left, "prev(") && strings.Contains(err.Error(), expression.PrevOnlyInPi) {
			return nil, err
		}
		if err != nil && strings.Contains(s.left, "(") {
			c.flaw, _, _ = strings.Cut(err.Error(), "\n")
		}
		return c, badPath
	}
	if whole, err := expression.Compile(s.arg, 0); err == nil {
		c.expr = whole
	} else if left.Tree().Has(expression.Path) {
		c.expr, c.leftOnly = left, true
	} else {
		return c, badPath
	}
	readsPaths := c.expr.Tree().Has(expression.Path)
	if notAPath == nil && (!readsPaths || joinsTests(c.expr.Tree())) { // 2024!=null and 2024!=65 and over are about a field
		c.expr = nil
	}
	c.mayBeAbsent = readsPaths && !left.Tree().Has(expression.Constant) && !strings.ContainsAny(s.left, "([{\"'`")
	return c, nil
}

// ofClock returns @time=word, which compares times, unless a record has a field of that name.
func ofClock(w *word) (*Condition, error) {
	symbol := "=="
	if w.negated {
		symbol = "!="
	}
	c, err := FromTree(expression.NewNode(expression.Binary, symbol, expression.NewPath(w.left), expression.NewNode(expression.String, string(w.text))))
	if err != nil {
		return nil, err
	}
	c.word, c.field = w, c.expr.Selectors()[0]
	return c, nil
}

// readsAsPath reports whether an expression reads a path as that path. It does not so read -n, 0 or null.
func readsAsPath(path string) bool {
	if expression.NewPath(path).Text == path {
		return true
	}
	x, err := expression.Compile(path, 0)
	return err == nil && isPath(x, path)
}

func isPath(x *expression.Expr, text string) bool {
	return x.Tree().Kind == expression.Path && x.Tree().Text == text
}

// parseCompound reads an argument whose unquoted word holds an operator, at the given offset.
// That is an expression if it starts with a != whose meaning is plain. In type!=queue && n>1
// it is not, since an expression would take queue for a path.
func (s sides) parseCompound(at int) (*Condition, error) {
	first := strings.TrimSpace(s.right[:at])
	if first == "" && strings.ContainsAny(s.right[:1], "<>") {
		return nil, fault.At(s.arg, s.rightAt-1, "write %c= for this comparison, or quote the word if it is all text", s.right[0])
	}
	left := s.left
	leftExpr, err := expression.Compile(left, 0)
	if err != nil {
		left = expression.NewPath(stream.Path{{Field: left}}.String()).Text
	}
	symbol, otherwise := "==", ""
	if s.negated {
		symbol = "!="
		if err == nil && (leftExpr.Tree().Kind != expression.Path || !isPlainWord(first)) {
			return parseExpression(s.arg)
		}
		if c, err := parseExpression(s.arg); err == nil && goesOn(c.expr.Tree()) {
			return c, nil
		} else if err == nil {
			otherwise = "; to compare with the value of " + first + ", put the condition in parentheses"
		}
	}
	if first = strings.Trim(first, `"'`); !jsontext.IsNumber([]byte(first)) && first != "true" && first != "false" && first != "null" {
		first = string(jsontext.Quote(first))
	}
	cure := left + symbol + first
	if strings.HasPrefix(s.arg, cure) {
		return parseExpression(s.arg)
	}
	return nil, fault.At(s.arg, s.rightAt+at,
		"PATH=word takes one plain word; for an expression write '%s …', or quote the word if it is all text%s", cure, otherwise)
}

// isPlainWord reports whether text is more likely a word without its quotes than a value in an expression.
func isPlainWord(text string) bool {
	if strings.ContainsAny(text, "\"'`([") {
		return false
	}
	x, err := expression.Compile(text, 0)
	return err != nil || x.Tree().Has(expression.Path)
}
