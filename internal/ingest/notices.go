package ingest

import (
	"fmt"
	"strings"
	"sync"

	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// notices say how the input is being read, so one of each kind serves a whole run.
// They wait here because the input is read ahead, on another goroutine.
type notices struct {
	lock    sync.Mutex
	kinds   map[string]bool
	waiting []fault.Warning
}

func (n *notices) add(kind, text string) {
	n.lock.Lock()
	defer n.lock.Unlock()
	if n.kinds == nil {
		n.kinds = map[string]bool{}
	}
	if !n.kinds[kind] {
		sort, _, _ := strings.Cut(kind, " in ") // those about different files are counted together
		n.kinds[kind], n.waiting = true, append(n.waiting, fault.Warning{Code: fault.Notice, Kind: sort, Text: text})
	}
}

func (n *notices) tell(warn fault.Warn) {
	n.lock.Lock()
	defer n.lock.Unlock()
	for _, warning := range n.waiting {
		warn(warning)
	}
	n.waiting = nil
}

// badRows counts what --bad-rows has skipped in the origin that is being read.
type badRows struct {
	count int
	first error
}

// inputOptions starts the reading of an origin.
func (x *extractor) inputOptions(o Origin, endless bool) input.Options {
	x.current, x.badRows = x.Input, badRows{}
	x.current.Endless = endless
	x.current.Notice = func(kind, text string) { x.notices.add(kind, o.Name+": "+text) }
	x.current.Skipped = func(err error) {
		if endless { // a count at its end may never come
			x.warn.Printf("%s: skipped a bad row: %v", o.Name, err)
		} else if x.badRows.count++; x.badRows.count == 1 {
			x.badRows.first = err
		}
	}
	return x.current
}

// noteBadRows ends the reading of an origin.
func (x *extractor) noteBadRows(o Origin) {
	if x.badRows.count == 0 {
		return
	}
	outcome := ""
	if !x.isPartial() {
		outcome = ", so the snapshot deletes nothing"
	}
	x.notices.add("bad rows in "+o.Name, fmt.Sprintf("%s: skipped %s%s; the first: %v", o.Name, fault.Count(x.badRows.count, "bad row"), outcome, x.badRows.first))
}
