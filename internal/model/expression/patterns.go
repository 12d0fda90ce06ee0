package expression

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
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
	size  int
	globs []glob // its alternatives, if they are that simple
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
	p.globs = globsOf(tree)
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

// A patternCache is bounded, since patterns can come from the data.
type patternCache struct {
	compiled map[string]*pattern
	size     int
	latest   *pattern
	lowered  []byte // for a glob
}

// pattern returns a compiled pattern, and pays for one search of a subject of that length.
func (s *site) pattern(text string, length int) *pattern {
	cache := &s.patterns
	if cache.latest == nil || cache.latest.String() != text {
		cache.latest = s.findPattern(text)
	}
	s.spend(product(length/scanBytes+1, cache.latest.size))
	return cache.latest
}

func (s *site) findPattern(text string) *pattern {
	cache := &s.patterns
	if p := cache.compiled[text]; p != nil {
		return p
	}
	p, err := compilePattern(strings.Clone(text))
	if err != nil {
		s.x.refuse("%v", err)
	}
	s.spend(instructionCost * (p.size + len(text)))
	cache.size += p.size + len(text)
	if cache.compiled == nil || cache.size > mostPatternSize/4 {
		*cache = patternCache{compiled: map[string]*pattern{}}
	}
	cache.compiled[p.String()] = &p
	return &p
}

func (s *site) matches(subject, text []byte) bool {
	p := s.pattern(borrow(text), len(subject))
	for i := range p.globs {
		matches, isKnown := p.globs[i].match(subject, &s.patterns.lowered)
		if !isKnown {
			return p.Match(subject)
		}
		if matches {
			return true
		}
	}
	return p.globs == nil && p.Match(subject)
}

// regexpExtract gives the first match or one of its groups, and "" if there is none, as DuckDB does.
func regexpExtract(s *site) datum {
	text, group := s.text(0), s.integerOr(2, 0)
	p := s.pattern(s.text(1), len(text))
	if !s.unfit && (group < 0 || group > p.NumSubexp()) {
		s.x.refuse("the pattern has no group %d", group)
	}
	if found := p.FindStringSubmatchIndex(text); found != nil && !s.unfit && found[2*group] >= 0 {
		return s.fromText(text[found[2*group]:found[2*group+1]])
	}
	return s.fromText("")
}

// groupReferences spells SQL's \1 as the library's ${1}.
var groupReferences = strings.NewReplacer("$", "$$", `\\`, `\`, `\0`, "${0}", `\1`, "${1}", `\2`, "${2}", `\3`, "${3}",
	`\4`, "${4}", `\5`, "${5}", `\6`, "${6}", `\7`, "${7}", `\8`, "${8}", `\9`, "${9}")

// regexpReplace replaces the first match, or with the flag g all of them. The flag i ignores letter case.
func regexpReplace(s *site) datum {
	text, source, template, flags := s.text(0), s.text(1), s.text(2), ""
	if strings.ContainsAny(template, `$\`) {
		template = groupReferences.Replace(template)
	}
	if len(s.args) == 4 {
		flags = s.text(3)
	}
	if strings.Trim(flags, "gi") != "" {
		s.x.refuse("the flags of regexp_replace are g and i")
	}
	if strings.Contains(flags, "i") {
		source = "(?i)" + source
	}
	p := s.pattern(source, len(text))
	if strings.Contains(flags, "g") {
		s.spend(product(len(text)+1, len(template)))
		return s.fromText(p.ReplaceAllString(text, template))
	}
	match := p.FindStringSubmatchIndex(text)
	if match == nil {
		return s.fromText(text)
	}
	s.spend(product(match[1]-match[0], strings.Count(template, "{")))
	return s.fromText(text[:match[0]] + string(p.ExpandString(nil, template, text, match)) + text[match[1]:])
}
