package ingest

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
)

// Recall reads the settings of the feed's classes. It comes before the input is read, so that
// no message shows a value that they ignore. A database that cannot be read fails the write that follows.
func (o *Options) Recall(dir string) {
	view, err := db.Read(dir)
	if err != nil {
		return
	}
	classes := []string{o.Class}
	if o.ClassFrom != "" {
		classes = nil
		if feed := view.Feeds()[o.feedName()]; feed != nil {
			classes = feed.Classes
		}
	}
	for _, name := range classes {
		if info := view.Class(name); info != nil {
			o.remembered = o.remembered.With(info.Settings)
		}
	}
}

// settings returns those that this run reads its input with, and gives its classes.
func (o *Options) settings() ledger.Settings {
	return o.remembered.Without(o.Forget).With(o.Settings).With(ledger.Settings{ledger.IgnoreSetting: o.Ignore})
}

// adopt gives a class this run's settings. It returns the paths that the class
// ignores and the run did not know of, as when it is new to the feed.
func (j *Job) adopt(class *ledger.Class) (*ignore.Set, error) {
	settings := j.settings()
	class.Meta.Settings = class.Meta.Settings.Without(j.Forget).With(settings)
	return ignore.Parse(slices.DeleteFunc(slices.Clone(class.Meta.Settings[ledger.IgnoreSetting]), func(path string) bool {
		return slices.Contains(settings[ledger.IgnoreSetting], path)
	}))
}
