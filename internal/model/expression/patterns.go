package expression

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
)

const (
	mostPatternBytes = 32 << 10
	mostPatternSize  = 100_000
	instructionCost  = 256
)

// A pattern is a regular expression, with about the number of its instructions.
// Matching may run each of them for each byte.
type pattern struct {
	*regexp.Regexp
	size int
}

var errLargePattern = fmt.Errorf("the pattern is over the limit of %d bytes, or of %d parts with its repeats written out", mostPatternBytes, mostPatternSize)

func compilePattern(text string) (p pattern, err error) {
	if len(text) > mostPatternBytes {
		return p, errLargePattern
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok && bad.Code == syntax.ErrLarge {
		return p, errLargePattern
	} else if err != nil {
		return p, err
	}
	if p.size = sizeOf(tree); p.size > mostPatternSize {
		return p, errLargePattern
	}
	p.Regexp, err = regexp.Compile(text)
	return p, err
}

func sizeOf(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += sizeOf(sub)
	}
	return size * max(1, re.Min, re.Max)
}

func (s *site) matcher() func(subject, text []byte) bool {
	compiled, held := map[string]pattern{}, 0
	return func(subject, text []byte) bool {
		p, known := compiled[string(text)]
		if !known {
			var err error
			if p, err = compilePattern(string(text)); err != nil {
				s.x.refuse("%v", err)
			}
			s.spend(instructionCost * (p.size + len(text)))
			held += p.size + len(text)
			if held > mostPatternSize/4 { // patterns can come from the data
				clear(compiled)
				held = 0
			}
			compiled[string(text)] = p
		}
		s.spend(product(len(subject)/scanBytes+1, p.size))
		return p.Match(subject)
	}
}
