package extract

import (
	"cmp"
	"errors"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/ingest/input/jsondoc"
	"github.com/deltapipe/deltapipe/internal/ingest/input/table"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// BadRows are those of a source that give no record.
type BadRows struct {
	// Skipped counts those that --bad-rows skip has left out, and Refused the others. Each has its first error.
	Skipped, Refused        int
	FirstSkip, FirstRefusal error
	// Unknown has a hash of each that could be any record.
	Unknown []uint64
}

// mostRefused is how many rows can be bad before the snapshot is.
const mostRefused = 1000

// skips reports whether err is that of a row which reading may go on after, and notes it if so.
func (x *Extractor) skips(err error) bool {
	at, isLine := errors.AsType[*jsondoc.LineError](err)
	bad, isRow := errors.AsType[*table.BadRow](err)
	if isRow || isLine {
		x.reply.rows++
	}
	switch {
	case !isRow:
		return isLine && at.Text != "" && !x.IsNested() && x.setAside(err, []byte(at.Text)) == nil
	case !x.SkipBadRows:
		return x.setAside(err, []byte(bad.Text)) == nil
	}
	reason := bad.Reason
	if isLine {
		reason = &jsondoc.LineError{Line: at.Line, Err: reason}
	}
	if x.options.Table.Endless { // a count at its end may never come
		x.warn.Printf("%s: skipped a bad row: %v", x.name, reason)
		return true
	}
	x.bad.Skipped++
	x.bad.FirstSkip = cmp.Or(x.bad.FirstSkip, reason)
	x.bad.Unknown = append(x.bad.Unknown, xxhash.Sum64String(bad.Text))
	return true
}

// setAside notes a snapshot's bad row, whose text is nil if its id is known. It returns an error if reading must stop.
func (x *Extractor) setAside(err error, text []byte) error {
	if err == nil || !x.inSnapshot {
		return err
	}
	x.bad.Refused++
	x.bad.FirstRefusal = cmp.Or(x.bad.FirstRefusal, err)
	if x.bad.Refused > mostRefused {
		return x.bad.FirstRefusal
	}
	if text != nil {
		x.bad.Unknown = append(x.bad.Unknown, xxhash.Sum64(text))
	}
	return nil
}

// reportSkips ends the reading of a source.
func (x *Extractor) reportSkips() {
	if x.bad.Skipped > 0 {
		x.warn.Printf("%s: skipped %s; the first: %v", x.name, fault.Count(x.bad.Skipped, "bad row"), x.bad.FirstSkip)
	}
}
