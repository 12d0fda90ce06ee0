package condition

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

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
	_, quoted := unquote(s.right)
	if !quoted && strings.HasPrefix(s.right, "prev(") && strings.HasSuffix(s.right, ")") { // as in x!=prev(x)
		return nil, fault.At(arg, s.rightAt, "%s; or quote the word if it is all text", expression.PrevOnlyInPi)
	}
	if !quoted {
		if at := operatorIn(s.right); at >= 0 {
			return s.parseCompound(at)
		}
		if s.negated && strings.ContainsAny(s.right, `"'`) { // as in id!="z" and up
			if c, err := parseExpression(arg); err == nil && goesOn(c.Tree()) {
				return c, nil
			}
		}
	}
	return s.parseWord()
}

func parseExpression(arg string) (*Condition, error) {
	expr, err := expression.Compile(arg, 0)
	if err != nil {
		return nil, err
	}
	return &Condition{Expr: expr}, nil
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

// parseWord reads the shorthand. Its left side is a path, something computed, or else the name of a field.
func (s sides) parseWord() (*Condition, error) {
	field := &expression.Node{Kind: expression.Path, Text: s.left}
	_, badPath := record.ParseSelector(s.left)
	canBeField := badPath == nil && !startsWithAny(s.left, "(", "[")
	left, err := expression.Compile(s.left, 0)
	if err != nil {
		return s.parseName(field, badPath, err)
	}
	tree := left.Tree()
	whole, notWhole := parseExpression(s.arg)
	if tree.Kind == expression.Path && tree.Text == s.left {
		return s.compare(tree)
	}
	if !tree.Has(expression.Path) && !strings.Contains(s.left, "(") && (notWhole != nil || len(whole.Inputs()) == 0 || joinsTests(whole.Tree())) { // 2024!=65 and over
		return s.parseName(field, badPath, nil)
	}
	c := whole
	if notWhole != nil || tree.Has(expression.Path) && isName(s.right) && whole.Tree().Args[1].Kind == expression.Path {
		if c, err = s.compare(tree); err != nil {
			return nil, err
		}
	}
	if canBeField {
		c = s.withName(c, tree)
	}
	return c, nil
}

// parseName reads a left side that is no expression, for the given reason.
func (s sides) parseName(field *expression.Node, badPath, notComputed error) (*Condition, error) {
	if badPath != nil {
		return nil, badPath
	}
	c, err := s.compare(field)
	if err != nil {
		return nil, fault.At(s.arg, 0, "%v", err)
	}
	function := s.left[:stream.BareNameLen(s.left)]
	if notComputed == nil || function == "" || !strings.HasPrefix(s.left[len(function):], "(") {
		return c, nil
	}
	// Only the records can tell size(kb) from a function that we lack.
	c.word.flaw, _, _ = strings.Cut(notComputed.Error(), "\n")
	isSlip := func(known string) bool { return levenshtein.ComputeDistance(function, known) <= 1 }
	if slices.ContainsFunc(expression.Functions(), isSlip) && function[0] >= 'a' {
		return nil, fault.At(s.arg, 0, "%s (a field of that name is written %s)", c.word.flaw, stream.Path{{Field: s.left}})
	}
	return c, nil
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
		if c, err := parseExpression(s.arg); err == nil && goesOn(c.Tree()) {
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
