// Package ingest is noam-ingest: it compares snapshots with a class's live records, and stores the differences.
//
// The bytes come from package source, input reads them as documents, and extract finds the records in those.
// Package events stores a log, suggest answers a run without --id, and feed is how all records reach their class.
package ingest

import (
	"fmt"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are noam-ingest's flags. Paths are as the user typed them.
type Options struct {
	Input   input.Options
	BadRows string // skip or keep
	Through string

	// Class names the class or, with ClassFrom, the feed.
	Class, ClassFrom string
	Records          string
	IDs, Ignore      []string
	Unordered, Where []string
	Duplicates       string // first or last
	Rules            partition.Rules
	Shard            shard.Shard
	// The class is to gain Settings and Ignore, and to lose Forget.
	Settings, Forget ledger.Settings

	// Started dates a full snapshot that nothing else dates.
	Started  stream.Time
	Time     *clock.Reading
	TimeFrom string
	// TimeFormat is the layout of times in the data and in file names.
	TimeFormat string
	Zone       *time.Location
	// Since and Until choose git commits by their dates. Until is the first time left out.
	Since, Until *stream.Time

	// Scope has the conditions for the records that a snapshot is complete for.
	Scope         []string
	Upsert, Patch bool
	Expire        *clock.Duration
	// MaxDrop is a percentage.
	MaxDrop *float64
	SkipBad bool
	Late    bool
	// Force stores input that looks like a mistake.
	Force bool

	// Events has the path of an event's time, or the paths of its parts.
	Events     []string
	Add, Count []string
	DeleteWhen string

	// A pipe of events, and a backfill, call Warn from two goroutines. Progress, if set, is told how many sources are done.
	Warn     fault.Warn
	Progress func(done, total int)
}

func (o *Options) makesIDs() bool { return extract.MakesIDs(o.IDs) }

func (o *Options) isLog() bool { return len(o.Events) > 0 }

// isPartial reports whether records that the input lacks stay.
func (o *Options) isPartial() bool { return o.Upsert || o.Patch || o.isLog() || o.makesIDs() }

func (o *Options) forFeed() feed.Options {
	given := ledger.Settings{ledger.IgnoreSetting: o.Ignore}
	if o.MaxDrop != nil {
		given[ledger.MaxDropSetting] = []string{fmt.Sprint(*o.MaxDrop)}
	}
	return feed.Options{
		Class: o.Class, ClassFrom: o.ClassFrom, Shard: o.Shard, Rules: o.Rules, Expire: o.Expire, Zone: o.Zone,
		Settings: o.Settings.With(given), Forget: o.Forget,
		RandomIDs: slices.Contains(o.IDs, extract.UUID), SkipBad: o.SkipBad, Warn: o.Warn,
	}
}

func (o *Options) forExtract(f *feed.Feed) extract.Options {
	x := extract.Options{
		Input: o.Input, SkipBadRows: o.BadRows == "skip", Class: o.Class, ClassFrom: o.ClassFrom, Records: o.Records,
		IDs: o.IDs, Unordered: o.Unordered, Where: o.Where, DeleteWhen: o.DeleteWhen, DeleteUnwanted: o.Upsert, Duplicates: o.Duplicates,
		Shard: o.Shard, Ignore: f.Settings[ledger.IgnoreSetting], Trusted: f.Before.Settings[ledger.IgnoreSetting],
		Time: o.Time, TimeFrom: o.TimeFrom, TimeFormat: o.TimeFormat, Zone: o.Zone, Events: o.Events, Add: o.Add,
	}
	x.Partial, x.Force = o.isPartial() || o.Expire != nil, o.Force
	x.Input.Table.KeepBadRows, x.Input.Table.SkipAsides = o.BadRows == "keep", o.BadRows == "skip"
	x.Through, x.Input.Table.Known = o.Through, f.Before.Header
	if o.Force {
		x.Trusted = x.Ignore
	}
	return x
}

// Check returns a usage error for flags that do not go together.
func (o *Options) Check() error {
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{!stream.ValidClass(o.Class), "a class is made of letters, digits, _ and -; choose another --class"},
		{o.Duplicates != "" && o.Duplicates != "first" && o.Duplicates != "last", "--duplicates takes first or last"},
		{o.Time != nil && o.TimeFrom != "", "use only one of --time and --time-from"},
		{o.BadRows != "" && o.BadRows != "skip" && o.BadRows != "keep", "--bad-rows takes skip or keep"},
		{(o.Records != "" || slices.Contains(o.IDs, extract.FieldID)) && o.Input.IsTable(), "a table's records are its rows; leave out --records and --id @field"},
		{o.Since != nil && o.Until != nil && *o.Since >= *o.Until, "--since must be before --until"},
		{len(o.Events) > 1 && slices.Contains(o.Events, extract.Arrival), "@now is a whole time; give no other --events with it"},
		{o.Upsert && o.Patch, "use only one of --upsert and --patch"},
		{o.isLog() && (o.Time != nil || o.TimeFrom != ""), "with --events each record has its own time; leave out --time and --time-from"},
		{!o.isLog() && len(o.Add)+len(o.Count) > 0, "--add and --count total events; name their time with --events PATH"},
		{o.TimeFormat != "" && !o.isLog() && (o.TimeFrom == "" || o.TimeFrom == "@mtime"), "--time-format is the layout of the times at --events PATH, --time-from PATH or --time-from @name; give one of those"},
		{o.DeleteWhen != "" && !o.isPartial(), "--delete-when needs --events, --upsert or --patch; to leave records out of a full snapshot, use --where"},
		{o.DeleteWhen != "" && o.makesIDs(), "--delete-when needs ids that come from the data; name them with --id PATH"},
		{o.MaxDrop != nil && o.isPartial(), "--max-drop guards full snapshots, and this input is partial; leave it out"},
		{len(o.IDs) > 1 && (o.makesIDs() || slices.Contains(o.IDs, extract.SingleID)), "@counter, @uuid and @single are whole ids; give no other --id with them"},
		{o.makesIDs() && !o.Shard.IsWhole(), "--shard needs ids that come from the data, so that all nodes agree on them"},
		{o.makesIDs() && len(o.Add)+len(o.Count) > 0, "a total needs events that share an id; name it with --id PATH"},
		{o.Late && (o.isPartial() || o.Expire != nil), "--late takes only full snapshots, since the history does not tell what else would have followed; " +
			"leave out --upsert, --patch, --expire, --events, @counter and @uuid, or give the older data a class of its own"},
		{len(o.Scope) > 0 && (o.isPartial() || o.Late), "--scope says which absent records a new snapshot deletes; leave out --upsert, --patch, --events, --late, @counter and @uuid"},
		{o.Late && o.Time == nil && o.TimeFrom == "", "--late needs each snapshot's time; give --time or --time-from"},
	} {
		if rule.broken {
			return fault.Usage("%s", rule.message)
		}
	}
	return o.Input.Check()
}
