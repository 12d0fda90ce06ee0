package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A Failure is a feed whose last polls have failed.
type Failure struct {
	Class  string `json:"class"`
	Since  string `json:"since"`
	Last   string `json:"last"`
	Polls  int    `json:"polls"`
	Reason string `json:"reason"`

	since stream.Time
	fed   []string // the classes, of those that exist
}

func (f Failure) String() string {
	return fmt.Sprintf("%s failed since %s: %s", fault.Count(f.Polls, "poll"), f.Since, strings.ReplaceAll(f.Reason, "\n", " "))
}

// Failures returns those of the feeds of some classes, or of all if none is named.
func Failures(view *db.View, named []string, zone *time.Location) (failures []Failure) {
	for _, name := range slices.Sorted(maps.Keys(view.Feeds())) {
		feed := view.Feeds()[name]
		classes := append([]string{ledger.FeedLabel(name)}, feed.Classes...)
		if len(named) > 0 && !slices.ContainsFunc(classes, func(class string) bool { return slices.Contains(named, class) }) {
			continue
		}
		label := classes[0]
		classes = slices.DeleteFunc(classes, func(class string) bool { return view.Class(class) == nil })
		for _, scope := range slices.Sorted(maps.Keys(feed.Failures)) {
			f := feed.Failures[scope]
			// noam-ingest may have taken the feed over.
			if !slices.ContainsFunc(classes, func(class string) bool { return view.Class(class).Latest[scope].Time > f.Last }) {
				failures = append(failures, Failure{label, clock.Format(f.First, zone), clock.Format(f.Last, zone), f.Count, f.Reason, f.First, classes})
			}
		}
	}
	return failures
}

// A Late is a class that has not been fed lately. Its JSON form is a line of fresh --json.
type Late struct {
	Class string `json:"class"`
	// Last is empty if no poll has ever worked.
	Last     string    `json:"last,omitempty"`
	Failures []Failure `json:"failures,omitempty"`

	age stream.Time
}

func (l Late) String() string {
	text := fmt.Sprintf("class %s, last at %s, %s ago", l.Class, l.Last, clock.Describe(l.age))
	if l.Last == "" {
		text = fmt.Sprintf("class %s, never", l.Class)
	}
	for _, f := range l.Failures {
		text += "; " + f.String()
	}
	return text
}

// LateClasses returns the classes that were last fed before a time, or one of whose scopes has
// failed ever since. A feed that has never worked is late too.
func LateClasses(view *db.View, classes []string, failures []Failure, before stream.Time, zone *time.Location) (late []Late) {
	for _, class := range classes {
		last := view.Class(class).LastFed()
		own := slices.DeleteFunc(slices.Clone(failures), func(f Failure) bool { return !slices.Contains(f.fed, class) })
		if last < before || slices.ContainsFunc(own, func(f Failure) bool { return f.since < before }) {
			late = append(late, Late{class, clock.Format(last, zone), own, clock.Now() - last})
		}
	}
	for _, f := range failures {
		if len(f.fed) == 0 {
			late = append(late, Late{Class: f.Class, Failures: []Failure{f}})
		}
	}
	slices.SortStableFunc(late, func(a, b Late) int { return cmp.Compare(a.Class, b.Class) })
	return late
}
