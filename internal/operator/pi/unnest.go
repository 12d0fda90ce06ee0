package pi

import (
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// An unnester stands before the projector, and makes a record of each element of a list.
type unnester struct {
	name string // of the field that gets the element
	list *expression.Expr
	// passes tells which other fields each element's record has.
	passes func(name string) bool

	tracker *rows.Tracker[[]flow.Written]
	settler flow.Settler
	out     flow.Sink
	mirror  *flow.Mirror
	warn    fault.Warn
	values  []value.Value
	attrs   []flow.Attr
}

// parseUnnest reads NAME=EXPR, or the name of a field whose elements take its place.
func parseUnnest(arg string) (u *unnester, err error) {
	name, equals := arg, record.IndexOutsidePath(arg, '=')
	if equals >= 0 {
		name = arg[:equals]
	}
	field, err := record.ParseField(name)
	if err != nil {
		return nil, fault.At(arg, 0, "expected a top-level field, or NAME=EXPR as in tag=meta.tags")
	}
	u = &unnester{name: field.String()}
	if equals < 0 {
		arg = u.name
	}
	if u.list, err = expression.Compile(arg, equals+1); err != nil {
		return nil, err
	}
	if u.list.Timed() {
		return nil, fault.Usage("--unnest cannot read @time; compute the list in a pi before this one")
	}
	return u, nil
}

// connect leaves out the fields that the projector has no use for. With --keep
// that is only the list itself, since its copies would grow with its square.
func (u *unnester) connect(p *projector) {
	isRead, inputs := record.Affecting(p.table.Watch().Selectors()), u.list.Selectors()
	whole := ""
	if len(inputs) == 1 {
		whole = inputs[0].Path().String()
	}
	u.passes = func(name string) bool { return name != u.name && (p.keepsRest && name != whole || isRead(name)) }
	u.tracker = rows.NewTracker[[]flow.Written](rows.Columns{Paths: inputs, Fields: true})
	u.tracker.Table.Watch().Also(u.list.Check)
	u.out, u.mirror, u.warn = p, flow.NewMirror(p), p.warn
}

func (u *unnester) Take(e *flow.Event) error {
	if err := u.settler.Next(e, u.settle); err != nil {
		return err
	}
	if e.Op.HasKey() {
		return u.tracker.Take(e)
	}
	line := e.Line()
	if err := u.tracker.Table.Watch().Check(line, u.warn); err != nil {
		return err
	}
	if e.Op == stream.Begin {
		zone, err := clock.ChooseZone("", line.Zone())
		if err != nil {
			return err
		}
		u.list.SetZone(zone)
		line.Extra = record.Declare(operator.WithoutSums(line.Extra), u.name)
		operator.Fold(line)
	}
	return u.out.Take(flow.Keyless(line))
}

func (u *unnester) settle(cause *flow.Event) error {
	return u.tracker.Settle(false, func(r *rows.Row[[]flow.Written], op stream.Op) (err error) {
		count := 0
		if op != stream.Delete {
			if count, err = u.write(r, cause); err != nil {
				return err
			}
		}
		for i := count; i < len(r.State); i++ {
			if err := u.mirror.Delete(&r.State[i], cause.Time); err != nil {
				return err
			}
		}
		r.State = r.State[:count]
		return nil
	})
}

// write returns how many elements a record has. A value that is no list is its own only element.
func (u *unnester) write(r *rows.Row[[]flow.Written], cause *flow.Event) (count int, err error) {
	inputs := len(u.list.Inputs())
	u.values = u.values[:0]
	for _, cell := range r.Cells[:inputs] {
		u.values = append(u.values, cell.Value)
	}
	u.list.Key = r.Key
	list, err := u.list.Eval(u.values)
	if err != nil || list.IsMissing() {
		return 0, err
	}
	text := list.JSON()
	if list.Kind() != value.Array {
		text = value.List([][]byte{text})
	}
	u.attrs = slices.DeleteFunc(append(u.attrs[:0], r.Cells[inputs:]...), func(attr flow.Attr) bool { return !u.passes(attr.Name) })
	u.attrs = append(u.attrs, flow.Attr{Name: u.name})
	for _, element := range value.Children(text) {
		if count == len(r.State) {
			r.State = append(r.State, flow.Written{Record: flow.Record{Key: r.Key + ":" + strconv.Itoa(count+1)}})
		}
		u.attrs[len(u.attrs)-1].Value = value.Of(element)
		if err := u.mirror.Follow(&r.State[count], cause, r.State[count].Key, u.attrs); err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}
