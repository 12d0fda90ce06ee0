package partition

import (
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// An Operator writes the history that it reads under another partition.
type Operator struct {
	// Warn, if set, is told at the end of the rules that selected nothing.
	Warn fault.Warn

	rules  Rules
	watch  *watch
	live   record.Table
	mirror *record.Mirror
	out    stream.Sink
}

// NewOperator returns an Operator that writes to out.
func NewOperator(rules Rules, out stream.Sink) *Operator {
	return &Operator{rules: rules, watch: newWatch(rules), live: record.Table{}, mirror: record.NewMirror(out), out: out}
}

func (o *Operator) Write(e *stream.Event) error {
	if e.Op == stream.End && o.Warn != nil {
		o.watch.report(o.Warn)
	}
	if !e.Op.HasKey() {
		return o.out.Write(e)
	}
	r := o.live.Apply(e)
	if r == nil || e.Op == stream.Delete {
		return o.mirror.Delete(e.Time, e.Key)
	}
	if err := o.watch.see(e, r); err != nil {
		return err
	}
	attrs, err := o.rules.Repartition(r)
	if err != nil {
		return err
	}
	return o.mirror.Follow(e, e.Key, attrs)
}

// Repartition returns the attributes that r has under these rules.
func (rules Rules) Repartition(r *record.Record) ([]stream.Attr, error) {
	if class, _ := stream.SplitKey(r.Key); rules.ByField(class) {
		return r.Fields()
	}
	whole, err := r.Value()
	if err != nil {
		return nil, err
	}
	return rules.Split(r.Key, whole)
}
