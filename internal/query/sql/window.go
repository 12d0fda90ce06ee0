package sql

import (
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/operator"
)

// A window is the time that a query is about, in tau's spellings. The zero window is the whole history.
type window struct {
	moment   string
	from, to string // to may be a duration
}

func (w window) tau() operator.Call {
	tau := operator.Call{Name: "tau"}
	if w.moment != "" {
		return tau.With("at", w.moment)
	}
	tau.Args = slices.DeleteFunc([]string{w.from, w.to}, func(arg string) bool { return arg == "" })
	return tau
}

// A bound is a part of WHERE such as time >= '2024-02-01'.
type bound struct {
	operator, time string
	ofDay          bool  // it is about date(time)
	computed       *node // if set, it gives the time, as now() - INTERVAL 7 DAY does
}

var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}

// boundOf reports whether n compares the stream's time with a constant.
func boundOf(n *node) (b bound, ok bool) {
	if n.Kind != expression.Binary || mirrored[n.Text] == "" {
		return b, false
	}
	now := pathNode(expression.TimePath)
	for i, side := range n.Args {
		other := n.Args[1-i]
		b = bound{operator: n.Text, time: other.Text, ofDay: side.Equal(dayOf(now))}
		if i == 1 {
			b.operator = mirrored[n.Text]
		}
		isConstant := other.Kind <= expression.String || other.Kind == expression.Path && (other.Text == "now" || strings.HasPrefix(other.Text, "now-"))
		if !isConstant && !other.Has(expression.Path) {
			isConstant, b.computed = true, other
		}
		if isConstant && (b.ofDay || side.Equal(now)) {
			return b, true
		}
	}
	return b, false
}

// narrow makes the bounds in WHERE the window. As conditions they would be judged only at the polls.
func (c *compiler) narrow() error {
	if c.bounds == nil {
		return nil
	}
	if c.window != (window{}) {
		return c.failAt("WHERE", "AT and WHERE both say when; keep one of them")
	}
	for _, b := range c.bounds {
		if b.computed != nil {
			b.time = c.evaluate(b.computed)
		}
		t, err := clock.Parse(b.time, c.options.Zone, c.options.Now)
		if err != nil {
			return c.failAt("WHERE", "compare time with a time in quotes, such as '2024-01-31 08:30:00' or 'now-7d'")
		}
		next := t + 1
		if b.ofDay {
			next = clock.Duration{Days: 1}.Add(t, 1, c.options.Zone)
		} else if c.spans != "" && b.operator != ">=" && b.operator != "<" {
			return c.failAt("WHERE", "spans need a window with its start and without its end; write time >= … AND time < …")
		}
		w, after := c.window, next.In(c.options.Zone).Format(time.RFC3339Nano)
		switch {
		case b.operator == "==" && !b.ofDay && len(c.bounds) == 1:
			w.moment = b.time
		case b.operator == "==" && len(c.bounds) == 1:
			w.from, w.to = b.time, after
		case b.operator[0] == '>' && w.from == "":
			w.from = map[string]string{">=": b.time, ">": after}[b.operator]
		case b.operator[0] == '<' && w.to == "":
			w.to = map[string]string{"<": b.time, "<=": after}[b.operator]
		default:
			return c.failAt("WHERE", "time takes one lower and one upper bound, or one moment")
		}
		c.window = w
	}
	if c.window.from == "" && c.window.to != "" {
		c.window.from = c.start()
	}
	return nil
}

// evaluate returns the text of a constant, or "".
func (c *compiler) evaluate(tree *node) string {
	x, err := expression.New(tree)
	if err != nil {
		return ""
	}
	x.SetZone(c.options.Zone)
	v, _ := x.Eval(nil) // a failure gives no value
	return strings.Trim(string(v.JSON()), `"`)
}

// start returns when the classes that the query reads begin, or the window's end if that is earlier.
func (c *compiler) start() string {
	if c.options.Classes == nil {
		return "0"
	}
	first, _ := clock.Parse(c.window.to, c.options.Zone, c.options.Now)
	for _, class := range c.options.Classes {
		if c.classes == nil || slices.Contains(c.classes, class.Name) {
			first = min(first, class.First)
		}
	}
	return first.In(c.options.Zone).Format(time.RFC3339Nano)
}

func (p *parser) time() (string, error) {
	if p.peek().is("TIMESTAMP", "TIMESTAMPTZ", "DATE") {
		p.next()
	}
	t := p.next()
	if _, err := clock.Parse(t.text, time.UTC, 0); err != nil || t.kind == wordToken && p.peek().is(":") {
		return "", p.fail(t, "expected a time in quotes, such as '2024-01-31 08:30:00' or 'now-7d'")
	}
	return t.text, nil
}

// duration reads 15 MINUTES, or 15m as the operators do.
func (p *parser) duration() (string, error) {
	t := p.next()
	text := t.text
	if unit := unitOf(p.peek().text); unit != "" {
		p.next()
		text = unit + text
	}
	if _, err := clock.ParseDuration(text); err != nil {
		return "", p.fail(t, "expected a length of time above zero, such as 15 MINUTES; the units are SECONDS to YEARS, and DAYS and longer ones are whole")
	}
	return text, nil
}
