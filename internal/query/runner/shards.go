package runner

import (
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// A member is one of a query's databases.
type member struct {
	site plan.Site
	plan.Survey
}

// checkShards refuses a set unless it holds each record of a sharded class exactly once.
func checkShards(set []member) error {
	shared := map[string]bool{}
	for _, m := range set {
		for class, part := range m.Shards {
			if !part.IsWhole() {
				shared[class] = true
			}
		}
	}
	for _, class := range slices.Sorted(maps.Keys(shared)) {
		if err := checkClass(class, set); err != nil {
			return err
		}
	}
	return nil
}

func checkClass(class string, set []member) error {
	var sites []plan.Site
	var shards []shard.Shard
	feeds := feedsOf(class, set)
	for _, m := range set {
		part, holds := m.shardOf(class, feeds)
		if !holds {
			continue
		}
		// Those that record no shard are compared only with one that does, which names the fault better.
		clash := func(other shard.Shard) bool { return part.Overlaps(other) && (!part.IsWhole() || !other.IsWhole()) }
		if i := slices.IndexFunc(shards, clash); i >= 0 {
			return fault.Usage("%s (%s) and %s (%s) hold the same records of class %s, which would count twice; name each shard once, and no whole copy",
				sites[i], describe(shards[i]), m.site, describe(part), class)
		}
		sites, shards = append(sites, m.site), append(shards, part)
	}
	if missing := shard.Missing(shards); missing != nil {
		return fault.Usage("shard %s of class %s is missing, so the answer would be partial; give deltapipe run a --db for each shard, or read one shard alone with tau", strings.Join(missing, ", "), class)
	}
	return nil
}

func feedsOf(class string, set []member) (names []string) {
	for _, m := range set {
		for name, feed := range m.Feeds {
			if slices.Contains(feed.Classes, class) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// shardOf falls back on the class's feeds, since a shard has no class of which it got no record.
func (m member) shardOf(class string, feeds []string) (part shard.Shard, holds bool) {
	if part, holds = m.Shards[class]; holds {
		return part, true
	}
	for _, name := range feeds {
		if feed, ok := m.Feeds[name]; ok {
			return feed.Shard, true
		}
	}
	return part, false
}

func describe(part shard.Shard) string {
	if part.IsWhole() {
		return "whole"
	}
	return "shard " + part.String()
}

// sameShards reports whether two databases agree on the classes that both have.
func sameShards(a, b plan.Survey) bool {
	for class, part := range a.Shards {
		if other, ok := b.Shards[class]; ok && other != part {
			return false
		}
	}
	return true
}
