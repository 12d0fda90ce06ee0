package tau

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/pi"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
	"github.com/deltapipe/deltapipe/stream"
)

// A Filter narrows a query. A record must pass every part that is given.
type Filter struct {
	Classes classglob.List
	Keys    []string
	Shard   shard.Shard
	// Where holds sigma's arguments, and Attrs pi's.
	Where, Attrs []string
	// Then are the traits of the operators that read tau's output in this process, in order.
	// tau may leave out whatever they do not read.
	Then []operator.Traits
}

func (f Filter) wantsClass(class string) bool {
	return f.Classes.Has(class) &&
		(len(f.Keys) == 0 || slices.ContainsFunc(f.Keys, func(key string) bool { of, _ := stream.SplitKey(key); return of == class }))
}

// An output takes the events of the records that were chosen by key, and applies the rest of a Filter.
type output struct {
	Filter
	// sink takes lines, and typed the same as events.
	sink  stream.Sink
	typed flow.Sink
	typer flow.Typer
	// selection is the operator for Where, and readers are the traits of all that the events go through.
	selection flow.Sink
	readers   []operator.Traits
	warn      fault.Warn
	seen      map[string]bool // for each of Keys
}

// before returns the output that writes to sink.
func (f Filter) before(sink stream.Sink, warn fault.Warn) (*output, error) {
	out := &output{Filter: f, sink: sink, readers: f.Then, warn: warn, seen: map[string]bool{}}
	for _, key := range f.Keys {
		out.seen[key] = false
	}
	if err := out.prepend(pi.Definition, f.Attrs); err != nil {
		return nil, err
	}
	err := out.prepend(sigma.Definition, f.Where)
	if len(f.Where) > 0 {
		out.selection = flow.ToStream(out.sink)
	}
	out.typed = flow.ToStream(out.sink)
	return out, err
}

func (o *output) prepend(definition operator.Definition, args []string) error {
	if len(args) == 0 {
		return nil
	}
	op, err := definition.New(operator.Call{Name: definition.Name, Args: args}, operator.Env{Out: o.sink, Warn: o.warn, Then: o.readers})
	o.sink, o.readers = op.Sink, append([]operator.Traits{op.Traits}, o.readers...)
	return err
}

// direct returns the writer that can take stored lines as they are, if choosing their classes is all there is to do.
func (o *output) direct() *stream.Writer {
	if writer, ok := o.sink.(*stream.Writer); ok && len(o.Keys) == 0 && o.Shard.IsWhole() {
		return writer
	}
	return nil
}

func (o *output) Write(line *stream.Event) error {
	if writer := o.direct(); writer != nil {
		return writer.Write(line)
	}
	return o.typer.Give(line, o)
}

func (o *output) Take(e *flow.Event) error {
	if len(o.Keys) > 0 {
		o.noteKey(e)
	}
	return o.typed.Take(e)
}

func (o *output) noteKey(e *flow.Event) {
	if e.Op.IsWhole() {
		o.seen[e.Key] = true
	}
	for i := 0; e.Op == stream.End && o.Shard.IsWhole() && i < len(o.Keys); i++ {
		if key := o.Keys[i]; !o.seen[key] {
			o.warn.About(fault.NoKey, key, "no record in this window has the key %s", key)
		}
	}
}

// choosing returns a sink for a history that cannot choose records by their keys itself.
func (o *output) choosing() stream.Sink {
	return stream.SinkFunc(func(e *stream.Event) error {
		_, named := o.seen[e.Key]
		if class, _ := stream.SplitKey(e.Key); e.Op.HasKey() && (len(o.Keys) > 0 && !named || !o.wantsClass(class) || !o.Shard.Has(e.Key)) {
			return nil
		}
		return o.Write(e)
	})
}
