package extract

import (
	"errors"
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A filter judges records as the input has them, for --where or --delete-when.
type filter struct {
	all   condition.All
	watch *record.Watch
	held  bool // for some record
}

// newFilter returns nil if there are no conditions.
func (o *Options) newFilter(flag string, args ...string) (*filter, error) {
	if len(args) == 0 {
		return nil, nil
	}
	all, err := condition.ParseAll(args)
	if err != nil {
		return nil, err
	}
	times := all.NewClock()
	if times.Timed {
		return nil, fault.Usage("%s cannot read %s, since a record has none until it is stored; name the path of its time", flag, expression.TimePath)
	}
	return &filter{all: all, watch: record.NewWatch(all.Selectors()...)}, times.Next(flow.Keyless(stream.NewBegin(0, clock.ZoneName(o.Zone), false)), nil)
}

func (f *filter) holds(key string, v []byte) (bool, error) {
	r, e := record.Record{Key: key}, stream.Event{Op: stream.Create, Key: key, Set: record.Fields(v)}
	f.watch.Touched(&e)
	r.Apply(&e)
	holds, err := f.all.Holds(&r)
	f.held = f.held || holds
	return holds, err
}

// report tells of a path that no record had only if that looks like a mistake, since a flag such as deleted is often absent.
func (f *filter) report(warn fault.Warn, mustHold bool) {
	if f == nil {
		return
	}
	if err := f.all.Check(func(fault.Warning) {}); err != nil { // the records are stored by now
		warn.Printf("%v", err)
	}
	f.watch.Report(func(w fault.Warning) {
		if w.Code != fault.NoPath || mustHold && !f.held || strings.Contains(w.Text, "did you mean") {
			warn(w)
		}
	})
}

// sift is identify for a record that --where may leave out. Such a record needs no id, but has its key if it has one.
func (x *Extractor) sift(f found) (it Record, wanted bool, err error) {
	it, err = x.identify(f)
	if x.where != nil {
		if wanted, err := x.where.holds(it.Key, f.value); err != nil {
			return it, false, fmt.Errorf("%v: --where: %w", f, err)
		} else if !wanted {
			return it, false, nil
		}
	}
	if err == nil && x.deleteWhen != nil {
		if it.Gone, err = x.deleteWhen.holds(it.Key, f.value); err != nil {
			err = fmt.Errorf("%v: --delete-when: %w", f, err)
		}
	}
	return it, true, err
}

func (x *Extractor) parseFilters() error {
	var whereErr, deleteErr error
	x.where, whereErr = x.newFilter("--where", x.Where...)
	if x.DeleteWhen != "" {
		x.deleteWhen, deleteErr = x.newFilter("--delete-when", x.DeleteWhen)
	}
	return errors.Join(whereErr, deleteErr)
}
