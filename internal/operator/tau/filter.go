package tau

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator/pi"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
	"github.com/deltapipe/deltapipe/stream"
)

// A Filter narrows a query. A record must pass every part that is given.
type Filter struct {
	Classes, Keys []string
	Shard         shard.Shard
	// Where holds sigma's arguments, and Attrs pi's.
	Where, Attrs []string
}

func (f Filter) wantsClass(class string) bool {
	return (len(f.Classes) == 0 || slices.Contains(f.Classes, class)) &&
		(len(f.Keys) == 0 || slices.ContainsFunc(f.Keys, func(key string) bool { of, _ := stream.SplitKey(key); return of == class }))
}

// before returns the output that applies f and then writes to writer.
func (f Filter) before(writer *stream.Writer, warn fault.Warn) (output, error) {
	var sink stream.Sink = writer
	var err error
	if len(f.Attrs) > 0 {
		if sink, err = pi.New(pi.Options{Args: f.Attrs}, sink, warn); err != nil {
			return nil, err
		}
	}
	if len(f.Where) > 0 {
		if sink, err = sigma.New(f.Where, sigma.Dynamic, sink, warn); err != nil {
			return nil, err
		}
	}
	out := &filtered{Filter: f, sink: sink, warn: warn, seen: map[string]bool{}}
	for _, key := range f.Keys {
		out.seen[key] = false
	}
	if len(f.Attrs)+len(f.Where)+len(f.Keys) == 0 && f.Shard.IsWhole() {
		out.direct = writer
	}
	return out, nil
}

type filtered struct {
	Filter
	sink stream.Sink
	// direct takes stored lines as they are, when choosing their classes was all there is to do.
	direct  *stream.Writer
	decoder *stream.Decoder
	warn    fault.Warn
	seen    map[string]bool // for each of Keys
}

func (f *filtered) Write(e *stream.Event) error {
	if e.Op == stream.End {
		for _, key := range f.Keys {
			if !f.seen[key] && f.Shard.IsWhole() {
				f.warn.About(fault.NoKey, key, "no record in this window has the key %s", key)
			}
		}
	}
	if !e.Op.HasKey() {
		return f.sink.Write(e)
	}
	if len(f.Keys) > 0 {
		if _, wanted := f.seen[e.Key]; !wanted {
			return nil
		}
		f.seen[e.Key] = true
	}
	if class, _ := stream.SplitKey(e.Key); len(f.Classes) > 0 && !slices.Contains(f.Classes, class) || !f.Shard.Has(e.Key) {
		return nil
	}
	return f.sink.Write(e)
}

func (f *filtered) WriteLines(lines []byte) error {
	if f.direct != nil {
		return f.direct.WriteLines(lines)
	}
	if f.decoder == nil {
		f.decoder = &stream.Decoder{}
	}
	for len(lines) > 0 {
		e, rest, err := f.decoder.DecodeFirst(lines)
		if err != nil {
			return err
		}
		if err := f.Write(e.Verbatim()); err != nil {
			return err
		}
		lines = rest
	}
	return nil
}
