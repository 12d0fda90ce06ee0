package chi

import (
	"cmp"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// A report gathers what chi warns of at the end.
type report struct {
	warn fault.Warn
	on   *record.Watch

	sawHolder    bool
	droppedClass bool // the input had records of CLASS, though --from replaces them

	doubts       []string // the keys that had no partner at some point of this instant
	lonely       int
	lonelyKey    string
	clash, where string // the first field that differed, and in which two records
}

// countLonely counts the records that have no partner at the end of an instant, once in each one's life.
func (r *report) countLonely(holders *record.Index[holder], p *partners) {
	for _, key := range r.doubts {
		if h := holders.Get(key); h != nil && !h.counted && !p.Has(h.partner) {
			h.counted, r.lonely, r.lonelyKey = true, r.lonely+1, cmp.Or(r.lonelyKey, key)
		}
	}
	r.doubts = r.doubts[:0]
}

func (r *report) noteClash(h *holder, name string) {
	if r.clash == "" {
		r.clash, r.where = name, h.Key()+" and "+h.partner
	}
}

// give names a subject in each warning, so that those from the tasks of one query count as one.
func (r *report) give(p *partners, from *source) {
	switch {
	case r.droppedClass && !r.sawHolder:
		r.warn.About(fault.Notice, "class "+p.class, "all of the input is of class %s, which is not passed on; give the records in %s another, with noam-ingest --class", p.class, from.name)
	case !r.sawHolder:
	case !p.seen && from != nil:
		r.warn.About(fault.NoClass, p.class, "%s has no record of class %s, so nothing was joined; name the class there, with tau --class or noam-ingest --class", from.name, p.class)
	case !p.seen:
		r.warn.About(fault.NoClass, p.class, "the input has no record of class %s, so nothing was joined; let tau read that class too, or use --from", p.class)
	case r.lonely > 0:
		r.warn.About(fault.NoPartner, p.class, "%s had no partner of class %s at some time, such as %s; --inner leaves such records out, and --on names the path with the partner's id",
			fault.Count(r.lonely, "record"), p.class, r.lonelyKey)
	}
	if r.clash != "" {
		r.warn.About(fault.Notice, "fields of "+p.class, "%s differ in %s, and the former's value was kept; name only the paths that you need, or put them under a new field with --as", r.where, r.clash)
	}
}
