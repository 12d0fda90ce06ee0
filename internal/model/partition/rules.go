// Package partition splits records into attributes by NoAM's rules:
//
//	rules, err := partition.Parse("/Game/*/rounds[*]", "ETF")
//	attrs, err := rules.Split("Game:7", value)
package partition

import (
	"fmt"
	"os"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Rules is a sequence of rules, the strongest first. No rules at all means ETF.
type Rules []Rule

// A Rule selects the places of a record that become attributes.
type Rule struct {
	text      string
	class, id name
	steps     []step
	leaves    bool // ends in //*!
}

// A name is a literal or *.
type name struct {
	text     string
	wildcard bool
}

func (n name) matches(text string) bool { return n.wildcard || n.text == text }

type step struct {
	stream.Step
	anyField bool
}

func (s step) matches(actual stream.Step) bool {
	if s.anyField {
		return actual.Position == 0
	}
	return value.Matches(s.Step, actual)
}

var strategies = map[string]string{"EAO": "/*/*", "ETF": "/*/*/*", "EAV": "/*/*//*!"}

// String returns the rule as it was written, with a strategy's name spelled out.
func (r Rule) String() string { return r.text }

// Strings returns what Parse would read back as these rules.
func (rules Rules) Strings() []string {
	var texts []string
	for _, rule := range rules {
		texts = append(texts, rule.text)
	}
	return texts
}

// Parse reads one rule from each text. Its error is a usage error with a caret.
func Parse(texts ...string) (Rules, error) {
	var rules Rules
	for _, text := range texts {
		rule, err := parseRule(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// Load reads the rules given as arguments, and then those of a file if one is named.
func Load(texts []string, file string) (Rules, error) {
	rules, err := Parse(texts...)
	if err != nil || file == "" {
		return rules, err
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the rules: %w", err)
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(content), "\uFEFF"), "\n") {
		if line = strings.TrimSpace(withoutComment(line)); line == "" {
			continue
		}
		rule, err := parseRule(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		rules = append(rules, rule)
	}
	if len(rules) == 0 {
		return nil, fault.Usage("%s holds no rules; write one a line, such as ETF", file)
	}
	return rules, nil
}

func withoutComment(line string) string {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == '\\' && quoted:
			i++
		case line[i] == '"':
			quoted = !quoted
		case line[i] == '#' && !quoted:
			return line[:i]
		}
	}
	return line
}

type parser struct {
	text string
	at   int
}

func (p *parser) skip(literal string) bool {
	found := strings.HasPrefix(p.text[p.at:], literal)
	if found {
		p.at += len(literal)
	}
	return found
}

func (p *parser) fail(reason string) error { return fault.At(p.text, p.at, "bad rule: %s", reason) }

func parseRule(text string) (rule Rule, err error) {
	if spelled, ok := strategies[strings.ToUpper(text)]; ok {
		text = spelled
	}
	rule.text = text
	p := &parser{text: text}
	if !p.skip("/") {
		return rule, p.fail("expected EAO, ETF, EAV or /Class/*/field")
	}
	if rule.class, err = p.name("a class or *"); err != nil {
		return rule, err
	}
	if !p.skip("/") {
		return rule, p.fail("expected /* after the class, which stands for the record's id")
	}
	if rule.id, err = p.name("* for the record's id"); err != nil {
		return rule, err
	}
	for p.at < len(text) {
		if p.skip("//") {
			if rule.leaves = p.skip("*!"); !rule.leaves {
				return rule, p.fail("expected *! after //, which selects every leaf")
			}
			if p.at < len(text) {
				return rule, p.fail("nothing can follow //*!")
			}
			break
		}
		next, err := p.step()
		if err != nil {
			return rule, err
		}
		rule.steps = append(rule.steps, next)
	}
	return rule, nil
}

func (p *parser) step() (step, error) {
	separated := p.skip("/") || p.skip(".")
	if strings.HasPrefix(p.text[p.at:], "[") {
		bracket, end, err := stream.ScanStep(p.text, p.at, true)
		p.at = end
		return step{Step: bracket}, fault.InPath(p.text, 0, err)
	}
	if !separated {
		return step{}, p.fail(`expected / or [; write a name with other characters than letters, digits, _ and - as ["name"]`)
	}
	field, err := p.name(`a field name, a "quoted name" or *`)
	return step{stream.Step{Field: field.text}, field.wildcard}, err
}

func (p *parser) name(expected string) (name, error) {
	if p.skip("*") {
		return name{wildcard: true}, nil
	}
	rest := p.text[p.at:]
	if strings.HasPrefix(rest, `"`) {
		end, _, err := jsontext.Scan([]byte(rest), 0)
		if err != nil {
			return name{}, p.fail("expected a whole JSON string")
		}
		p.at += end
		return name{text: string(jsontext.Unquote([]byte(rest[:end])))}, nil
	}
	n := stream.BareNameLen(rest)
	if n == 0 {
		return name{}, p.fail("expected " + expected)
	}
	p.at += n
	return name{text: rest[:n]}, nil
}

// RuleFor spells the rule that selects a pattern in every record of a class.
func RuleFor(class string, pattern stream.Path) string {
	text := "/" + class + "/*"
	for _, s := range pattern {
		if s.Position == 0 {
			text += "/"
		}
		text += stream.Path{s}.String()
	}
	return text
}
