package chi

import (
	"cmp"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// A report gathers what chi warns of at the end.
type report struct {
	warn fault.Warn

	sawHolder    bool
	droppedClass bool // the input had records of CLASS, though --from replaces them

	candidates   []string // the keys that had no partner at some point of this instant
	unpaired     int
	unpairedKey  string
	clash, where string // the first field that differed, and in which two records
}

// countUnpaired counts the records that have no partner at the end of an instant, once in each one's life.
func (r *report) countUnpaired(holders map[string]*holder, p *partners) {
	for _, key := range r.candidates {
		if h := holders[key]; h != nil && !h.counted && !p.Has(h.partner) {
			h.counted, r.unpaired, r.unpairedKey = true, r.unpaired+1, cmp.Or(r.unpairedKey, key)
		}
	}
	r.candidates = r.candidates[:0]
}

func (r *report) noteClash(h *holder, name string) {
	if r.clash == "" {
		r.clash, r.where = name, h.Key+" and "+h.partner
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
	case r.unpaired > 0:
		r.warn.About(fault.NoPartner, p.class, "%s had no partner of class %s at some time, such as %s; --inner leaves such records out, and --on names the path with the partner's id",
			fault.Count(r.unpaired, "record"), p.class, r.unpairedKey)
	}
	if r.clash != "" {
		r.warn.About(fault.Notice, "fields of "+p.class, "%s differ in %s, and the former's value was kept; name only the paths that you need, or put them under a new field with --as", r.where, r.clash)
	}
}
