package phi

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
)

// doubts gathers the evidence that a source's results only look right.
type doubts struct {
	// A user who asks for the cure as well knows the difference, and is not warned.
	ofMean, ofIncrease bool
	// restarted is the least key whose INC fell below zero after a restart.
	restarted string

	coverage fault.Coverage
	// averaged is the number of records that have a PAVG in the span, quiet ones included.
	averaged int
	// The record that is being written: its life in the span, and whether it has a PAVG.
	recordLife life
	hasMean    bool
}

func newDoubts(s *reduction.Source) doubts {
	return doubts{ofMean: s.Uses("PAVG") && !s.Uses("SPANAVG", "INTEGRAL", "DUR"), ofIncrease: s.Uses("INC") && !s.Uses("GROWTH")}
}

// examine looks at one result of a record.
func (d *doubts) examine(key string, r *outcome) {
	d.recordLife.extend(r.life)
	d.hasMean = d.hasMean || r.numbers > 0
	if d.ofIncrease && r.halved && (d.restarted == "" || key < d.restarted) && r.increase().Cmp(number.Number{}) < 0 {
		d.restarted = key
	}
}

// finishRecord follows a record's results for a span. A quiet record is not
// written, but it exists throughout, so it only needs to stay counted.
func (d *doubts) finishRecord(s *series, span stretch) {
	if s.covered {
		d.averaged--
	}
	if s.covered = d.ofMean && d.hasMean && d.recordLife.lived > 0; s.covered {
		d.averaged++
		d.coverage.AddLife(int64(d.recordLife.born), int64(span.end-span.known-d.recordLife.lived))
	}
	d.recordLife, d.hasMean = life{}, false
}

func (d *doubts) finishSpan(span stretch) {
	d.coverage.AddSpan(int64(span.known), int64(span.end), d.averaged)
}

func (o *reducer) report() {
	if o.options.Whole && !o.wroteSpan {
		o.warn.Printf("the window holds no whole span of %s, so there is no result; widen the window or shorten the span", o.options.Duration)
	}
	for _, s := range o.sources {
		s.Report(o.warn)
		if s.Uses("SUM") && !o.sawSpan {
			o.warn.Printf("%s,SUM adds up changes, not polls; use GROWTH or INC for a counter's total, or SPANAVG or PAVG for a level", s.Text)
		}
		if s.restarted != "" {
			o.warn.About(fault.Restart, s.Text, "%s,INC is below zero after a fall of more than half; for a level that is right, and adding GROWTH silences this; "+
				"for a counter that restarts, use %[1]s,GROWTH; see %[2]s", s.Text, s.restarted)
		}
		if s.coverage.Spanned > 0 {
			text := fmt.Sprintf("the records existed for under four fifths of their spans, so %s,PAVG does not add up over them; "+
				"use %[1]s,SPANAVG, or add %[1]s,DUR if you want the mean while each existed", s.Text)
			o.warn(fault.Warning{Code: fault.PartLives, Subject: s.Text, Text: text, Coverage: &s.coverage})
		}
	}
}
