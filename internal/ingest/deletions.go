package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/model/droplimit"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// fewestTypical is how many records a class needs for a sweeping change to be suspect.
const fewestTypical = 10

// planDeletions finds the records that a full snapshot deletes, unless there is reason to doubt it.
func (r *run) planDeletions(c *change, s *extract.Snapshot, t stream.Time) error {
	if err := r.checkScope(c, s); err != nil || c.known == c.Len() {
		return err
	}
	if c.known == 0 && c.rows > 0 && !r.Force && !r.sharesAField(c, s) {
		return fmt.Errorf("it has none of the ids and none of the fields of class %s, so it is another feed or an error; "+
			"give it a --class of its own, or replace the records with --force", c.Name)
	}
	// A new bad row may be any of the absent records. One that was there before is none that the last poll had.
	before := c.Meta.LatestOf(r.ScopeText()).BadRows
	hasNew := slices.ContainsFunc(s.Bad.Unknown, func(hash uint64) bool {
		_, found := slices.BinarySearch(before, hash)
		return !found
	})
	if hasNew {
		return nil
	}
	covered := c.known
	for key := range c.All() {
		if s.Has(key) {
			continue
		}
		if in, err := r.inScope(c, key); err != nil {
			return err
		} else if !in {
			continue
		}
		covered++
		if r.Expire == nil || c.HasExpired(key, t) {
			c.absent = append(c.absent, key)
		}
	}
	slices.Sort(c.absent)
	return r.checkDrop(droplimit.Share{Class: c.Name, Absent: len(c.absent), Of: covered}, s)
}

func (r *run) checkDrop(dropped droplimit.Share, s *extract.Snapshot) error {
	limit, err := droplimit.ParseLimit(r.feed.Settings.Value(ledger.MaxDropSetting))
	switch hasLimit := err == nil; {
	case r.Force && r.MaxDrop == nil:
	case hasLimit && dropped.Check(limit) != nil:
		return fmt.Errorf("it would delete %s, which is more than --max-drop %g%%; if that is right, store it once with --force and no --max-drop", dropped, *limit)
	case !hasLimit && !s.Whole && dropped.Of >= fewestTypical && 2*dropped.Absent > dropped.Of:
		return fmt.Errorf("it would delete %s, and lines from a pipe may have been cut short; give it as a file, or add --force", dropped)
	}
	return nil
}

func (r *run) sharesAField(c *change, s *extract.Snapshot) bool {
	fields := map[string]bool{}
	for _, row := range s.Of(c.Name) {
		for step := range value.Children(row.Value) {
			fields[step.Field] = true
		}
	}
	// Many feeds call their id the same. But in a class of a few records, each may have fields of its own.
	if c.Len() >= fewestTypical && len(fields) > len(r.IDs) {
		for _, id := range r.IDs {
			delete(fields, id)
		}
	}
	hasFields := false
	for key := range c.All() {
		stored, _ := c.Value(key) // it was within the limits when it was stored
		for step := range value.Children(stored) {
			if fields[step.Field] {
				return true
			}
			hasFields = hasFields || !slices.Contains(r.IDs, step.Field)
		}
	}
	return !hasFields || len(fields) == 0 // nothing tells them apart
}

// ScopeText returns all the conditions of --scope.
func (o *Options) ScopeText() string { return strings.Join(o.Scope, "\n") }

func (r *run) inScope(c *change, key string) (bool, error) {
	if r.scope == nil {
		return true, nil
	}
	stored, err := c.Value(key)
	if err != nil {
		return false, err
	}
	return r.scope(key, stored)
}

// checkScope refuses a --scope that covers none of the snapshot's own records, since it would never delete one.
func (r *run) checkScope(c *change, s *extract.Snapshot) error {
	if r.scope == nil || c.rows == 0 || r.Force {
		return nil
	}
	for key, row := range s.Of(c.Name) {
		if in, err := r.scope(key, row.Value); err != nil {
			return err
		} else if in {
			return r.checkNewScope(c, s)
		}
	}
	return fmt.Errorf("none of its records of class %s is within --scope, which sees them as they are stored; correct the condition, or add --force", c.Name)
}

// checkNewScope catches ids that are unique only within a scope, as a pid is on its host. Later, a record is free to move between scopes.
func (r *run) checkNewScope(c *change, s *extract.Snapshot) error {
	// A window of time is new at each poll, and records move into it.
	if !c.Meta.IsNewScope(r.ScopeText()) || strings.ContainsAny(r.ScopeText(), "<>") {
		return nil
	}
	for key, row := range s.Of(c.Name) {
		if !c.Has(key) {
			continue
		}
		was, err := r.inScope(c, key)
		if err != nil {
			return err
		}
		if is, _ := r.scope(key, row.Value); is && !was {
			return fmt.Errorf("it would replace %s, which is outside --scope; if each scope has ids of its own, add an --id for the field that tells them apart, "+
				"and if the record has moved, add --force once", key)
		}
	}
	return nil
}
