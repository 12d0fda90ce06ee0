package ledger

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/shard"
)

// Claim records the share that a writer brings. It refuses one that would
// delete the class's records, or add those of another database. A class that
// records no share takes any that has all its live records, so that a copy made
// with tau --shard can go on as that share.
func (c *Class) Claim(share shard.Shard) error {
	if !c.Meta.Share.IsWhole() || share.IsWhole() {
		return checkSame("class", c.Name, c.Meta.Share, share)
	}
	for key := range c.All() {
		if !share.Has(key) {
			return fault.Usage("class %s holds records outside share %v; leave out --shard, or give the share a database of its own with --db", c.Name, share)
		}
	}
	c.Meta.Share = share
	return nil
}

// Claim records the share of a feed with several classes, and refuses another.
func (f *Feed) Claim(name string, share shard.Shard) error {
	if !f.Share.IsWhole() || share.IsWhole() {
		return checkSame("feed", name, f.Share, share)
	}
	f.Share = share
	return nil
}

func checkSame(kind, name string, held, brought shard.Shard) error {
	if held.IsWhole() || held == brought {
		return nil
	}
	return fault.Usage("this database holds share %v of %s %s; give --shard %[1]v, or name another database with --db", held, kind, name)
}

// checkShare keeps out a record that would count twice in a set of shares.
func (c *Class) checkShare(key string) error {
	if !c.Meta.Share.Has(key) {
		return fmt.Errorf("%.80s is outside share %v, which this database holds of class %s; write it to the database of its own share", key, c.Meta.Share, c.Name)
	}
	return nil
}
