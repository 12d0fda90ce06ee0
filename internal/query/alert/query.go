package alert

import (
	"context"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/query/catalog"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// allClasses names the one group of a pipeline that combines records.
const allClasses = "*"

// A query is a pipeline, with what its traits say of it as a whole.
type query struct {
	// text tells one pipeline from another, wherever the database is.
	text string
	// source is tau's query, and window its arguments.
	source tau.Query
	window []string
	calls  plan.Pipeline
	traits []operator.Traits

	// byClass is set if it treats each record apart, so that each class can go by its own clock.
	byClass bool
	// isBounded is set if no operator needs all of the window.
	isBounded                                   bool
	looksBack, waitsForEnd, onlyAdds, seesTicks bool
}

func newQuery(p plan.Pipeline) (q *query, err error) {
	if last, _ := catalog.Find(p[len(p)-1].Name); last.Role == operator.Printer {
		return nil, fault.Usage("the command gets each record as JSON, so leave out %s; pi chooses its fields", last.Name)
	}
	if p[0].Has("at") || len(p[0].Args) > 1 {
		return nil, fault.Usage("an alert has no end, so its tau takes no --at or TO")
	}
	if err := p.Check(); err != nil {
		return nil, err
	}
	q = &query{text: append(plan.Pipeline{p[0].Without("db")}, p[1:]...).String(), byClass: true, isBounded: true}
	p = p.Optimize()
	q.window, q.calls, q.traits = p[0].Args, p[1:], p[1:].Traits()
	for i, t := range q.traits {
		// Records that are only added pile up in an operator that combines or remembers them.
		pilesUp := t.Memory.OnlyAdds && slices.ContainsFunc(q.traits[i+1:], func(t operator.Traits) bool { return !isPlain(t) })
		q.traits[i].Memory.IsBounded = t.IsInstantaneous() || t.Memory.IsBounded && !pilesUp
		q.isBounded = q.isBounded && q.traits[i].Memory.IsBounded
		q.byClass = q.byClass && t.ByKey
		q.looksBack = q.looksBack || len(t.Memory.Lengths) > 0
		q.waitsForEnd = q.waitsForEnd || t.Memory.WaitsForEnd
		q.onlyAdds = t.Memory.OnlyAdds || q.onlyAdds && isPlain(t)
		q.seesTicks = q.seesTicks || t.Memory.CountsTicks
	}
	q.onlyAdds = q.onlyAdds && !q.waitsForEnd
	q.source, err = tau.QueryOf(p[0], clock.Now())
	return q, err
}

// isPlain reports whether an operator looks at one record and one instant at a time.
func isPlain(t operator.Traits) bool { return t.ByKey && t.IsInstantaneous() }

// groups returns the classes that are read together, by the name of their cursor.
func (q *query) groups(classes []string) map[string][]string {
	groups := map[string][]string{}
	for _, class := range classes {
		name := q.groupOf(class)
		groups[name] = append(groups[name], class)
	}
	return groups
}

// groupOf takes a class, or the key of a result.
func (q *query) groupOf(key string) string {
	if !q.byClass {
		return allClasses
	}
	class, _ := stream.SplitKey(key)
	return class
}

// between limits a query of tau to the time from one instant through another.
func (q *query) between(source tau.Query, from, through stream.Time) tau.Query {
	source.From, source.To, source.Now, source.Then = &from, new(through+1), through, q.traits
	return source
}

// check finds mistakes such as a mistyped path, on the present records of all classes.
// Later runs cannot judge that, since each reads only a part of the data.
func (q *query) check(ctx context.Context, view *db.View, warn fault.Warn) error {
	whole := q.source
	whole.From = nil
	w, err := tau.Settle(whole)
	if err != nil {
		return err
	}
	p := past{view, q.source.Among(view.Classes()), q}
	from, err := p.since(w.End, w.Begin, stream.MaxTime)
	if err != nil {
		return err
	}
	nowhere := stream.SinkFunc(func(*stream.Event) error { return nil })
	doubts := func(w fault.Warning) {
		if w.Doubt != nil {
			warn(w)
		}
	}
	operators, _, err := catalog.Chain(q.calls, operator.Env{Out: nowhere, Warn: doubts})
	if err != nil {
		return err
	}
	return tau.Run(ctx, q.between(q.source, from, w.End), operators, doubts)
}
