// Package ingest compares snapshots and events with a class's live records,
// and writes the differences to a ledger.Book.
package ingest

import (
	"cmp"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are noam-ingest's flags. Paths are as the user typed them.
type Options struct {
	Input input.Options

	// Class names the class or, with ClassFrom, the feed.
	Class, ClassFrom string
	Records          string
	IDs, Ignore      []string
	Unordered, Where []string
	Duplicates       string // first or last
	Rules            partition.Rules
	Shard            shard.Shard

	Time     *stream.Time
	TimeFrom string
	// TimeFormat is the layout of times in the data and in file names.
	TimeFormat string
	Zone       *time.Location
	// TimeIsNow tells that Time was read from this machine's clock.
	TimeIsNow bool
	// TimeAgain is Time's second moment, if that is a local time that the clocks repeat.
	TimeAgain *stream.Time
	// Since and Until choose git commits by their dates. Until is the first time left out.
	Since, Until *stream.Time

	Upsert, Patch bool
	Expire        *clock.Duration
	// MaxDrop is a percentage.
	MaxDrop *float64
	SkipBad bool
	Late    bool
	// Force stores input that looks like a mistake.
	Force bool

	// The class is to gain Settings and Ignore, and to lose Forget. Recall finds what it has remembered.
	Settings, Forget, remembered ledger.Settings

	Events     string
	Add, Count []string
	// EventsRest are the paths of the rest of an event's time, if Events has only a part such as the date.
	EventsRest []string
	DeleteWhen string
}

// The ids that do not come from a path.
const (
	fieldID   = "@field"
	singleID  = "@single"
	counterID = "@counter"
	uuidID    = "@uuid"
)

func (o *Options) makesIDs() bool {
	return slices.Contains(o.IDs, counterID) || slices.Contains(o.IDs, uuidID)
}

// isNested reports whether the records lie inside a document, which must then be JSON.
func (o *Options) isNested() bool { return o.Records != "" || slices.Contains(o.IDs, fieldID) }

// isPartial reports whether records that the input lacks stay.
func (o *Options) isPartial() bool { return o.Upsert || o.Patch || o.Events != "" || o.makesIDs() }

func (o *Options) check() error {
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{!stream.ValidClass(o.Class), "a class is made of letters, digits, _ and -; choose another --class"},
		{o.Duplicates != "" && o.Duplicates != "first" && o.Duplicates != "last", "--duplicates takes first or last"},
		{o.Time != nil && o.TimeFrom != "", "use only one of --time and --time-from"},
		{o.isNested() && o.Input.IsTable(), "a table's records are its rows; leave out --records and --id @field"},
		{o.Since != nil && o.Until != nil && *o.Since >= *o.Until, "--since must be before --until"},
		{o.Upsert && o.Patch, "use only one of --upsert and --patch"},
		{o.Events != "" && (o.Time != nil || o.TimeFrom != ""), "with --events each record has its own time; leave out --time and --time-from"},
		{o.Events == "" && len(o.Add)+len(o.Count) > 0, "--add and --count total events; name their time with --events PATH"},
		{o.TimeFormat != "" && o.Events == "" && (o.TimeFrom == "" || o.TimeFrom == "@mtime"), "--time-format is the layout of the times at --events PATH, --time-from PATH or --time-from @name; give one of those"},
		{o.DeleteWhen != "" && !o.isPartial(), "--delete-when needs --events, --upsert or --patch; to leave records out of a full snapshot, use --where"},
		{o.DeleteWhen != "" && o.makesIDs(), "--delete-when needs ids that come from the data; name them with --id PATH"},
		{o.MaxDrop != nil && o.isPartial(), "--max-drop guards full snapshots, and this input is partial; leave it out"},
		{len(o.IDs) > 1 && (o.makesIDs() || slices.Contains(o.IDs, singleID)), "@counter, @uuid and @single are whole ids; give no other --id with them"},
		{o.makesIDs() && !o.Shard.IsWhole(), "--shard needs ids that come from the data, so that all nodes agree on them"},
		{o.makesIDs() && len(o.Add)+len(o.Count) > 0, "a total needs events that share an id; name it with --id PATH"},
	} {
		if rule.broken {
			return fault.Usage("%s", rule.message)
		}
	}
	return cmp.Or(o.checkLate(), o.Input.Check())
}
