// Package overview makes the page of "deltapipe report": one file that shows what happened to a class in a window.
//
// It asks four pipelines, and fits their answers into a fixed number of bytes:
//
//	tau | epsilon                               the changes
//	tau --at END                                the records
//	tau | psi CNT | phi SPAN CNT,MIN CNT,MAX    their count over time
//	tau | pi n=… | phi SPAN n,MIN n,MAX         each record's numbers over time
package overview

import (
	"context"
	"io"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/query/catalog"
	"github.com/deltapipe/deltapipe/stream"
)

// recordBytes is the most that the records and their changes take. It leaves room in 5 MB for the rest of the page.
const recordBytes = 4_600_000

// A Request says what a page is about.
type Request struct {
	View  *db.View
	Class string
	// Query gives the database, the window and the zone.
	Query tau.Query
}

// A source asks about one class and one window, whatever is committed meanwhile.
type source struct {
	ctx      context.Context
	query    tau.Query
	from, to stream.Time // to is not included
}

// Write writes the page.
func Write(ctx context.Context, r Request, out io.Writer, warn fault.Warn) error {
	r.Query.Classes = []string{r.Class}
	window, err := tau.Settle(r.Query)
	if err != nil {
		return err
	}
	s, first := source{ctx, r.Query, window.From, window.To}, r.View.Class(r.Class).First
	if first < s.to {
		s.from = max(s.from, first)
	}
	s.query.From, s.query.To = &s.from, &s.to

	spans := s.spans(mostSpans)
	log := newChangeLog(first, spans, recordBytes)
	if err := s.ask(flow.SinkFunc(log.take), warn, operator.Call{Name: "epsilon"}); err != nil {
		return err
	}
	p := page{Class: r.Class, Zone: r.Query.Zone.String(), From: instant(s.from), To: instant(s.to), Made: instant(r.Query.Now), Totals: log.totals}
	if p.Health, err = healthOf(r.View, r.Class, r.Query, log.outages); err != nil {
		return err
	}
	if p.Count, err = s.count(spans); err != nil {
		return err
	}
	if shard := r.View.Class(r.Class).Shard; !shard.IsWhole() {
		p.leaveOut("This database has only shard %s of the records, and the totals are that shard's.", shard)
	}
	p.Activity = log.activity(s.from)
	if err := p.addRecords(s, log, recordBytes); err != nil {
		return err
	}
	return p.write(out)
}

// ask runs tau and some operators in this process.
func (s source) ask(answer flow.Sink, warn fault.Warn, calls ...operator.Call) error {
	head, traits, err := catalog.Chain(calls, operator.Env{Out: flow.FromStream(answer), Warn: warn})
	if err != nil {
		return err
	}
	s.query.Then = traits
	return tau.Run(s.ctx, s.query, head, warn)
}
