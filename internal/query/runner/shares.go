package runner

import (
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// A member is one of a query's databases.
type member struct {
	site plan.Site
	plan.Survey
}

// checkWhole refuses a query of one database that holds only a shard of a class.
func checkWhole(tau operator.Call) error {
	view, err := db.Read(operator.DB(tau.Value("db")))
	if err != nil {
		return nil //nolint:nilerr // tau reports it, or finds a cctools history there
	}
	return checkShares([]member{{Survey: plan.SurveyShards(view, tau.Values("class"))}})
}

// checkShares refuses a set unless it holds each record of a shared class exactly once.
func checkShares(set []member) error {
	shared := map[string]bool{}
	for _, m := range set {
		for class, share := range m.Shares {
			if !share.IsWhole() {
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
	var shares []shard.Shard
	feeds := feedsOf(class, set)
	for _, m := range set {
		share, holds := m.shareOf(class, feeds)
		if !holds {
			continue
		}
		// Those that record no share are compared only with one that does, which names the fault better.
		clash := func(other shard.Shard) bool { return share.Overlaps(other) && (!share.IsWhole() || !other.IsWhole()) }
		if i := slices.IndexFunc(shares, clash); i >= 0 {
			return fault.Usage("%s (%s) and %s (%s) hold the same records of class %s, which would count twice; name each share once, and no whole copy",
				sites[i], describe(shares[i]), m.site, describe(share), class)
		}
		sites, shares = append(sites, m.site), append(shares, share)
	}
	if missing := shard.Missing(shares); missing != nil {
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

// shareOf falls back on the class's feeds, since a share has no class of which it got no record.
func (m member) shareOf(class string, feeds []string) (share shard.Shard, holds bool) {
	if share, holds = m.Shares[class]; holds {
		return share, true
	}
	for _, name := range feeds {
		if feed, ok := m.Feeds[name]; ok {
			return feed.Share, true
		}
	}
	return share, false
}

func describe(share shard.Shard) string {
	if share.IsWhole() {
		return "whole"
	}
	return "share " + share.String()
}

// sameShares reports whether two databases agree on the classes that both have.
func sameShares(a, b plan.Survey) bool {
	for class, share := range a.Shares {
		if other, ok := b.Shares[class]; ok && other != share {
			return false
		}
	}
	return true
}
