package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/report"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

const mostOutages = 200

// health is the state of the feed when the page is made, and its outages in the window.
// It has no failure's reason, which may name a private address, since pages get published.
type health struct {
	// State is failing, stopped, working, or written if the class does not go stale.
	State   string  `json:"state"`
	LastFed instant `json:"lastFed"`
	// Usual is the time between polls, or 0.
	Usual       instant `json:"usual"`
	FailedPolls int     `json:"failedPolls"`
	// Outages are the longest, the longest first. OutageCount and Unobserved cover them all.
	Outages     []outage `json:"outages"`
	OutageCount int      `json:"outageCount"`
	Unobserved  instant  `json:"unobserved"`
}

// An outage is unobserved time.
type outage struct {
	From instant `json:"from"`
	To   instant `json:"to"`
}

func healthOf(view *db.View, class string, q tau.Query, outages []outage) (health, error) {
	outages = slices.DeleteFunc(outages, func(o outage) bool { return o.From == o.To })
	h := health{State: "written", LastFed: instant(view.Class(class).LastFed()), OutageCount: len(outages)}
	for _, o := range outages {
		h.Unobserved += o.To - o.From
	}
	slices.SortStableFunc(outages, func(a, b outage) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	h.Outages = append([]outage{}, outages[:min(len(outages), mostOutages)]...)

	pauses, err := view.Pauses(class, q.Stale, view.Class(class).Clock, stream.MaxTime)
	if n := len(pauses); n > 0 && pauses[n-1].To == stream.MaxTime {
		h.State, h.Usual = "working", instant(pauses[n-1].Usual)
		if pauses[n-1].Has(q.Now) {
			h.State = "stopped"
		}
	}
	for _, failure := range report.Failures(view, []string{class}, time.UTC) {
		h.State, h.FailedPolls = "failing", h.FailedPolls+failure.Polls
	}
	return h, err
}
