package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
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

// Failures returns those of the feeds of the chosen classes.
func Failures(view *db.View, chosen classglob.List, zone *time.Location) (failures []Failure) {
	for _, name := range slices.Sorted(maps.Keys(view.Feeds())) {
		feed := view.Feeds()[name]
		classes := append([]string{ledger.FeedLabel(name)}, feed.Classes...)
		if !slices.ContainsFunc(classes, chosen.Has) {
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

// A Freshness tells when a class was last fed. Its JSON form is a line of fresh --json.
type Freshness struct {
	Class string `json:"class"`
	// Last is empty if no poll has ever worked.
	Last     string    `json:"last,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	IsLate   bool      `json:"-"`

	age stream.Time
}

func (l Freshness) String() string {
	text := fmt.Sprintf("class %s, last at %s, %s ago", l.Class, l.Last, clock.Describe(l.age))
	if l.Last == "" {
		text = fmt.Sprintf("class %s, never", l.Class)
	}
	for _, f := range l.Failures {
		text += "; " + f.String()
	}
	return text
}

// FreshnessOf takes a class for late if it was last fed before a time, or one of its scopes has
// failed ever since. A feed that has never worked is late too.
func FreshnessOf(view *db.View, classes []string, failures []Failure, before stream.Time, zone *time.Location) (all []Freshness) {
	for _, class := range classes {
		last, own := view.Class(class).LastFed(), failuresOf(class, failures)
		isLate := last < before || slices.ContainsFunc(own, func(f Failure) bool { return f.since < before })
		all = append(all, Freshness{class, clock.Format(last, zone), own, isLate, clock.Now() - last})
	}
	for _, class := range neverFed(failures) {
		all = append(all, Freshness{Class: class, Failures: failuresOf(class, failures), IsLate: true})
	}
	slices.SortFunc(all, func(a, b Freshness) int { return cmp.Compare(a.Class, b.Class) })
	return all
}

func failuresOf(class string, failures []Failure) []Failure {
	return slices.DeleteFunc(slices.Clone(failures), func(f Failure) bool {
		return !slices.Contains(f.fed, class) && (len(f.fed) > 0 || f.Class != class)
	})
}

// neverFed returns the classes that do not exist yet, since all their polls have failed.
func neverFed(failures []Failure) (classes []string) {
	for _, f := range failures {
		if len(f.fed) == 0 && !slices.Contains(classes, f.Class) {
			classes = append(classes, f.Class)
		}
	}
	return classes
}

func failedPolls(failures []Failure) value.Value {
	total := 0
	for _, f := range failures {
		total += f.Polls
	}
	return value.Int(int64(total))
}

// FreshnessTable has a row for each class, late or not.
func FreshnessTable(all []Freshness) Table {
	table := Table{Subject: "fresh", Columns: []Column{
		{Name: "class"}, {Name: "late"}, {Name: "last", IsTime: true}, {Name: "age_seconds"}, {Name: "failed_polls"}, {Name: "reason", IsProse: true},
	}}
	for _, f := range all {
		var age value.Value
		if f.Last != "" {
			age = value.Int(int64(f.age / stream.Second))
		}
		var reasons []string
		for _, failure := range f.Failures {
			reasons = append(reasons, failure.Reason)
		}
		late := value.Of(strconv.AppendBool(nil, f.IsLate))
		table.Rows = append(table.Rows, []value.Value{Text(f.Class), late, Text(f.Last), age, failedPolls(f.Failures), Text(strings.Join(reasons, "; "))})
	}
	return table
}
