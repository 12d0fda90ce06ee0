package expression

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// operand reads what has no operator. The one before it decides what quotes and brackets mean.
func (p *parser) operand(after string) *Node {
	word, rest := p.word(), p.rest()
	at := p.at
	if literal := p.literal(after == "matches"); literal != nil {
		return literal
	}
	switch {
	case p.accept("("):
		inner := p.expression(loosest)
		p.expect(")")
		return inner
	case p.accept("{"):
		return p.object(at)
	case p.accept("#"):
		if word = p.word(); word == "index" || word == "acc" {
			p.at += len(word)
			return nodeAt(at, Element, "#"+word)
		}
		return nodeAt(at, Element, "#")
	case strings.HasPrefix(rest, ".") && stream.BareNameLen(rest[1:]) > 0: // .name is #.name
		return nodeAt(at, Element, "#")
	case word != "" && strings.HasPrefix(strings.TrimLeft(rest[len(word):], " "), "("):
		return p.call()
	case word != "" || strings.HasPrefix(rest, "@") || opensPath(rest, after):
		return p.path()
	case p.accept("["):
		return nodeAt(at, List, "", p.list("]")...)
	}
	p.operator = after
	return p.unexpected("a path, a value or a function")
}

// opensPath tells the path ["Max Temp"] from the list ["ann"].
func opensPath(rest, after string) bool {
	step, end, err := stream.ScanStep(rest, 0, true)
	if err != nil || step.Position != 0 || rest[0] != '[' {
		return false
	}
	_, _, err = stream.ScanStep(rest, end, false)
	return err == nil || !slices.Contains(beforeList, after)
}

func (p *parser) path() *Node {
	at := p.at
	p.accept("@")
	for start := p.at; ; {
		step, end, err := stream.ScanStep(p.arg, p.at, p.at == start)
		switch {
		case err != nil && p.at == start:
			return p.fail("expected a field name")
		case err != nil: // a[i] and a[1:2] are suffixes
			return nodeAt(at, Path, p.arg[at:p.at])
		case step.Position == stream.AnyPosition:
			return p.fail("[*] cannot be used here; write any(%s, .name == 1) or all(…)", p.arg[at:p.at])
		}
		p.at = end
	}
}

// suffixes reads .name, [i] and [i:j].
func (p *parser) suffixes(n *Node) *Node {
	for {
		rest := p.rest()
		at := p.at
		name, dotted := strings.CutPrefix(strings.TrimPrefix(rest, "?"), ".") // every path is as forgiving as ?. asks for
		name = name[:stream.BareNameLen(name)]
		switch {
		case dotted && name != "" && (rest[0] == '.' || name[0]-'0' > 9):
			p.at += strings.IndexByte(rest, '.') + 1 + len(name)
			n = nodeAt(at, Member, "", n, NewNode(String, name))
		case p.accept("["):
			n = nodeAt(at, Member, "", n, p.position(":"))
			if p.accept(":") {
				n.Kind, n.Args = Slice, append(n.Args, p.position("]"))
			}
			p.expect("]")
		default:
			return n
		}
	}
}

// position returns null for an open end of a slice.
func (p *parser) position(before string) *Node {
	if strings.HasPrefix(p.rest(), before) {
		return NewNode(Constant, "null")
	}
	return p.expression(loosest)
}

func (p *parser) call(piped ...*Node) *Node {
	name := p.word()
	at := p.at
	if err := CheckFunction(name); err != nil && name != "" {
		return p.fail("%v", err)
	}
	p.at += len(name)
	if name == "" || !p.accept("(") {
		p.at = at
		return p.unexpected("a function, as in x | lower(); for either of two tests, write ||")
	}
	return nodeAt(at, Call, name, append(piped, p.list(")")...)...)
}

// list reads expressions with commas between them, and the bracket that closes them.
func (p *parser) list(closing string) (all []*Node) {
	for !p.accept(closing) {
		all = append(all, p.expression(loosest))
		if !p.accept(",") {
			p.expect(closing)
			break
		}
	}
	return all
}

func (p *parser) object(at int) *Node {
	if strings.IndexAny(p.rest(), ".#") == 0 { // the braces around a predicate
		inner := p.expression(loosest)
		p.expect("}")
		return inner
	}
	object := nodeAt(at, Object, "")
	for !p.accept("}") {
		computed := strings.HasPrefix(p.rest(), "(")
		name := p.operand("")
		if !computed && (name.Kind == Path || name.Kind == Constant) {
			name.Kind = String
		}
		p.expect(":")
		object.Args = append(object.Args, name, p.expression(loosest))
		if !p.accept(",") {
			p.expect("}")
			break
		}
	}
	return object
}
