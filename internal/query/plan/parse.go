package plan

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// operatorFlags lists each operator's flags, with = after those that take a value.
var operatorFlags = map[string][]string{
	"tau":   {"db=", "at=", "follow", "f", "class=", "key=", "where=", "attrs=", "shard=", "tz="},
	"sigma": {"static", "always", "ever"},
	"pi":    {"keep", "drop="},
	"phi":   {"align", "tz="},
	"psi":   {"by=", "as=", "partial=", "combine"},
	"nu":    {"format=", "no-header", "epoch", "raw", "all", "sort=", "top=", "reverse", "tz="},
}

// Parse reads a pipeline that starts with tau, quoted as for a shell. Nothing in
// it is expanded. The error is a usage error with a caret.
func Parse(text string) (Pipeline, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if bad, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, fault.At(text, int(bad.Pos.Offset()), "%s", bad.Text)
	} else if err != nil {
		return nil, fault.Usage("%v", err)
	}
	p := &parser{text: text}
	switch len(file.Stmts) {
	case 0:
		return nil, fault.Usage("the pipeline is empty; write one such as 'tau | psi CNT | nu'")
	case 1:
		err := p.statement(file.Stmts[0])
		return p.pipeline, err
	}
	return nil, p.fail(file.Stmts[1].Pos(), "expected one pipeline; join its commands with |")
}

type parser struct {
	text     string
	pipeline Pipeline
}

func (p *parser) fail(at syntax.Pos, format string, args ...any) error {
	return fault.At(p.text, int(at.Offset()), format, args...)
}

func (p *parser) statement(s *syntax.Stmt) error {
	if len(s.Redirs) > 0 {
		return p.fail(s.Redirs[0].OpPos, "a pipeline takes no redirection; quote a condition that holds < or >, or redirect the whole command")
	}
	if !s.Negated && !s.Background {
		if pipe, ok := s.Cmd.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
			if err := p.statement(pipe.X); err != nil {
				return err
			}
			return p.statement(pipe.Y)
		} else if ok {
			return p.fail(pipe.OpPos, "only | can join commands here; quote a condition that holds %s", pipe.Op)
		}
		if call, ok := s.Cmd.(*syntax.CallExpr); ok && len(call.Assigns) == 0 {
			return p.command(call.Args)
		}
	}
	return p.fail(s.Pos(), "expected an operator with its arguments")
}

func (p *parser) command(words []*syntax.Word) (err error) {
	texts := make([]string, len(words))
	for i, word := range words {
		if texts[i], err = p.literal(word.Parts, false); err != nil {
			return err
		}
	}
	if texts[0] == "deltapipe" && len(texts) > 1 {
		words, texts = words[1:], texts[1:]
	}
	if err := p.checkPlace(texts[0], words[0].Pos()); err != nil {
		return err
	}
	stage := Stage{Name: texts[0]}
	for i := 1; i < len(texts); i++ {
		if texts[i] == "--" {
			stage.Args = append(stage.Args, texts[i+1:]...)
			break
		}
		if !isFlag(texts[i]) {
			stage.Args = append(stage.Args, texts[i])
			continue
		}
		var used int
		if stage, used, err = p.flag(stage, texts[i:], words[i].Pos()); err != nil {
			return err
		}
		i += used - 1
	}
	p.pipeline = append(p.pipeline, stage)
	return nil
}

func (p *parser) checkPlace(name string, at syntax.Pos) error {
	switch first := len(p.pipeline) == 0; {
	case first && name != "tau":
		return p.fail(at, "the pipeline must start with tau, which is what gets split")
	case operatorFlags[name] == nil:
		return p.fail(at, "%s is not one of %s; pipe the output of this command into it", name, strings.Join(slices.Sorted(maps.Keys(operatorFlags)), ", "))
	case !first && name == "tau":
		return p.fail(at, "tau reads no stream, so it can only come first")
	case !first && p.pipeline[len(p.pipeline)-1].Name == "nu":
		return p.fail(at, "nu prints a table, so it can only come last")
	}
	return nil
}

// flag adds the flag that words start with, and returns how many of them it took.
func (p *parser) flag(stage Stage, words []string, at syntax.Pos) (_ Stage, used int, err error) {
	name, value, attached := strings.Cut(strings.TrimPrefix(words[0][1:], "-"), "=")
	known := operatorFlags[stage.Name]
	switch takesValue := slices.Contains(known, name+"="); {
	case takesValue && attached:
		return stage.With(name, value), 1, nil
	case takesValue && len(words) > 1:
		return stage.With(name, words[1]), 2, nil
	case takesValue:
		return stage, 0, p.fail(at, "--%s needs a value", name)
	case !slices.Contains(known, name):
		return stage, 0, p.fail(at, "%s has no flag --%s; see %[1]s --help", stage.Name, name)
	case name == "follow" || name == "f":
		return stage, 0, p.fail(at, "a followed stream has no end, so it cannot be split; run the pipeline by itself")
	}
	switch on, err := strconv.ParseBool(value); {
	case !attached || on:
		return stage.WithSwitch(name), 1, nil
	case err != nil:
		return stage, 0, p.fail(at, "--%s takes no value", name)
	}
	return stage.Without(name), 1, nil
}

// literal removes the quotes from a word, and refuses what a shell would expand.
func (p *parser) literal(parts []syntax.WordPart, quoted bool) (string, error) {
	var text strings.Builder
	for i, part := range parts {
		expands := false
		switch part := part.(type) {
		case *syntax.Lit:
			expands = i == 0 && !quoted && strings.HasPrefix(part.Value, "~")
			text.WriteString(unescape(part.Value, quoted))
		case *syntax.SglQuoted:
			expands = part.Dollar
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			inner, err := p.literal(part.Parts, true)
			if err != nil {
				return "", err
			}
			text.WriteString(inner)
		default:
			expands = true
		}
		if expands {
			return "", p.fail(part.Pos(), "nothing is expanded inside the pipeline; put text in single quotes, or let your own shell expand it")
		}
	}
	return text.String(), nil
}

func unescape(text string, quoted bool) string {
	var plain []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}
