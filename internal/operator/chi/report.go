package chi

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A report gathers the signs that a join is a mistake.
type report struct {
	warn fault.Warn

	sawHolder, paired bool
	others            []string // some classes among which CLASS was looked for in vain
	clashed           bool
}

// noteOther takes a record that might have been a partner, had it been of CLASS.
func (r *report) noteOther(key string) {
	const enough = 20
	if class, _ := stream.SplitKey(key); len(r.others) < enough && !slices.Contains(r.others, class) {
		r.others = append(r.others, class)
	}
}

// noteClash tells of the first field that differs. That is fatal for a path
// that was asked for by name, since the record's own value would pass for the partner's.
func (r *report) noteClash(holder, partner string, p *partners, name string) error {
	if r.clashed {
		return nil
	}
	r.clashed = true
	text := fmt.Sprintf("%s and %s differ in %s; put the partner's under a new field with --as, or in SQL write its class before it", holder, partner, name)
	return r.warn.Doubt(fault.Clash, p.class, text, len(p.fields) > 0)
}

// give doubts a join that joined nothing. A class may be empty on a quiet day, so that is fatal only with a near miss.
func (r *report) give(p *partners, from *file) error {
	if r.paired {
		r.warn.Clear(fault.NoPartner, p.class)
	}
	if p.seen {
		r.warn.Clear(fault.NoClass, p.class)
	}
	nearest := fault.Suggest(p.class, r.others)
	switch {
	case !r.sawHolder || r.paired:
		return nil
	case p.seen:
		return r.warn.Doubt(fault.NoPartner, p.class, "no record had a partner of class "+p.class+"; --on names the path with the partner's id, or is PATH=PATH", false)
	case from != nil:
		return r.warn.Doubt(fault.NoClass, p.class, fmt.Sprintf("%s has no record of class %s; name the class there, with tau --class or noam-ingest --class", from.name, p.class), from.hasOthers)
	}
	return r.warn.Doubt(fault.NoClass, p.class, "the input has no record of class "+p.class+"; let tau read that class too, or use --from"+nearest, nearest != "")
}

func errMadeEarlier(key string) error {
	return fmt.Errorf("%s was made before the window, so its partner at that time is unknown; let tau read the history from its start, and select with sigma afterwards", key)
}
