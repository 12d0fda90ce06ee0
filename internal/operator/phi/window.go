package phi

import "github.com/deltapipe/deltapipe/internal/operator/reduction"

// A window holds what a lane did in each step of the open spans. It gives their
// total in constant time on average, however many they are: the older panes each
// hold the total from there to the last of them, and the newer have one running
// total. When the older are used up, the newer take their place.
//
// Bags stay apart, since each of those totals would be a copy.
type window struct {
	panes []pane
	older int
	newer sheet
	// entries are those of the current step.
	entries []entry
}

type pane struct {
	step int
	sheet
	entries []entry // by source
}

// An entry is a source's first stay in a step. One that was carried is a sample of a span that starts there.
type entry struct {
	reduction.Stay
	isSet bool
}

func (o *reducer) windowOf(l *lane) *window {
	if l.window == nil {
		l.window = &window{newer: o.newSheet()}
	}
	return l.window
}

func (o *reducer) noteEntry(l *lane, of *source, stay *reduction.Stay) {
	w := o.windowOf(l)
	if w.entries == nil {
		w.entries = make([]entry, len(o.sources))
	}
	if e := &w.entries[of.index]; !e.isSet {
		e.Stay, e.isSet = *stay, true
		e.Value = stay.Value.Clone()
	}
}

// shelve moves the current step into the windows, given the first step of the oldest open span.
func (o *reducer) shelve(first int) {
	for _, t := range o.active {
		for l := t.first; l != nil; l = l.sibling() {
			o.push(l, o.step.number, first)
		}
	}
}

// push moves a lane's sheet into its window, and drops the steps before the first.
func (o *reducer) push(l *lane, step, first int) {
	w := o.windowOf(l)
	for len(w.panes) > 0 && w.panes[0].step < first {
		if w.older == 0 {
			for i := len(w.panes) - 2; i > 0; i-- {
				o.merge(&w.panes[i].sheet, &w.panes[i+1].sheet)
			}
			w.older = len(w.panes)
			w.newer.reset()
		}
		o.recycle(w.panes[0].sheet)
		w.panes, w.older = w.panes[1:], w.older-1
	}
	if l.life.exists {
		o.merge(&w.newer, &l.sheet)
		w.panes = append(w.panes, pane{step, l.sheet, w.entries})
		l.sheet, w.entries = o.newSheet(), nil
	}
}

// merge adds a later sheet to one, less its bags.
func (o *reducer) merge(into, later *sheet) {
	into.life.extend(later.life)
	for i, tally := range into.tallies {
		if !o.isBag[i] {
			tally.Merge(later.tallies[i])
		}
	}
}

// sheetOf returns what a lane did in the span that ends now. It is valid until the next call.
func (o *reducer) sheetOf(l *lane) *sheet {
	w, total := l.window, &o.total
	if w == nil || len(w.panes) == 0 {
		return &l.sheet
	}
	if total.tallies == nil {
		*total = o.newSheet()
	}
	total.reset()
	for _, of := range o.sources {
		if first := w.panes[0].entries[of.index].Stay; first.Carried {
			first.Carried, first.Length = false, 0
			o.addAlone(total, of, first)
		}
	}
	if w.older > 0 {
		o.merge(total, &w.panes[0].sheet)
	}
	o.merge(total, &w.newer)
	for i, tally := range total.tallies {
		for n := 0; o.isBag[i] && n < len(w.panes); n++ {
			tally.Merge(w.panes[n].tallies[i])
		}
	}
	return total
}
