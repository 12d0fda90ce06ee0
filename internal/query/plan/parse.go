package plan

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"
	"mvdan.cc/sh/v3/syntax"

	"github.com/deltapipe/deltapipe/internal/model/argv"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/catalog"
)

// Parse reads a pipeline that starts with tau, quoted as for a shell. Nothing in
// it is expanded. The error is a usage error with a caret.
func Parse(text string) (Pipeline, error) {
	if err := CheckText(text, "pipeline"); err != nil {
		return nil, err
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(shallowReader{strings.NewReader(text)}, "")
	if bad, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, fault.At(text, int(bad.Pos.Offset()), "%.200s", bad.Text)
	} else if err != nil {
		return nil, fault.Usage("%v", err)
	}
	p := &parser{text: text}
	switch len(file.Stmts) {
	case 0:
		return nil, fault.Usage("the pipeline is empty; write one such as 'tau | psi CNT | nu'")
	case 1:
		if err := p.statement(file.Stmts[0]); err != nil {
			return nil, err
		}
		return p.pipeline, p.pipeline.CheckSize()
	}
	return nil, p.fail(file.Stmts[1].Pos(), "expected one pipeline; join its commands with |")
}

type parser struct {
	text     string
	pipeline Pipeline
	last     operator.Definition // of the latest command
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
	if len(p.pipeline) == mostCommands {
		return p.fail(words[0].Pos(), "a pipeline can have at most %d commands; pipe the output of this command into the rest", mostCommands)
	}
	if len(words)-1 > mostWords {
		return p.fail(words[mostWords+1].Pos(), "a command can have at most %d arguments; ask for less at a time", mostWords)
	}
	texts := make([]string, len(words))
	for i, word := range words {
		if texts[i], err = p.literal(word.Parts, false); err != nil {
			return err
		}
	}
	// A name may have two words, as deltapipe export has. Any other may follow the word deltapipe.
	for len(texts) > 1 {
		if _, found := catalog.Find(texts[0] + " " + texts[1]); found {
			texts[1] = texts[0] + " " + texts[1]
		} else if texts[0] != "deltapipe" {
			break
		}
		words, texts = words[1:], texts[1:]
	}
	if p.last, err = p.find(texts[0], words[0].Pos()); err != nil {
		return err
	}
	call, err := p.call(texts[1:], words[1:])
	if err != nil {
		return err
	}
	p.pipeline = append(p.pipeline, call)
	return nil
}

// find returns the operator that a command names, if it may come next.
func (p *parser) find(name string, at syntax.Pos) (operator.Definition, error) {
	definition, found := catalog.Find(name)
	switch first, source := len(p.pipeline) == 0, definition.Role == operator.Source; {
	case first && !source:
		return definition, p.fail(at, "the pipeline must start with tau")
	case !found:
		return definition, p.fail(at, "%.50s is not one of %s; pipe the output of this command into it", name, strings.Join(catalog.Names(), ", "))
	case !first && source:
		return definition, p.fail(at, "%s reads no stream, so it can only come first", name)
	case p.last.Role == operator.Printer:
		return definition, p.fail(at, "%s writes no stream, so it can only come last", p.last.Name)
	}
	return definition, nil
}

// call reads the words after the latest command's name, as that command would.
func (p *parser) call(texts []string, words []*syntax.Word) (operator.Call, error) {
	if p.last.Form == catalog.OwnArgs {
		return operator.Call{Name: p.last.Name, Args: texts, IsUnparsed: true}, nil
	}
	var known []cli.Flag
	for _, flag := range p.last.Flags {
		known = append(known, flag.CLI())
	}
	line, err := argv.Parse(p.last.Name, known, texts)
	if bad, ok := errors.AsType[*argv.Error](err); ok {
		err = p.fail(words[bad.Word].Pos(), "%s: %s", p.last.Name, bad.Text)
	}
	if err != nil {
		return operator.Call{}, err
	}
	values, err := line.Values(known)
	if err != nil {
		return operator.Call{}, err
	}
	call := operator.Call{Name: p.last.Name, Args: line.Args}
	for _, setting := range line.Settings {
		flag, _ := p.last.Flag(setting.Name())
		if flag.Unplannable != "" {
			return call, p.fail(words[setting.Word].Pos(), "%s", flag.Unplannable)
		}
		call = call.WithFlagsOf(values, flag)
	}
	return call, nil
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
