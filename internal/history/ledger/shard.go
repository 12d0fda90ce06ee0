package ledger

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/shard"
)

// Claim records the shard that a writer brings. It refuses one that would
// delete the class's records, or add those of another database. A class that
// records no shard takes any that has all its live records, so that a copy made
// with tau --shard can go on as that shard.
func (c *Class) Claim(part shard.Shard) error {
	if !c.Meta.Shard.IsWhole() || part.IsWhole() {
		return checkSame("class", c.Name, c.Meta.Shard, part)
	}
	for key := range c.All() {
		if !part.Has(key) {
			return fault.Usage("class %s holds records outside shard %v; leave out --shard, or give the shard a database of its own with --db", c.Name, part)
		}
	}
	c.Meta.Shard = part
	return nil
}

// Claim records the shard of a feed with several classes, and refuses another.
func (f *Feed) Claim(name string, part shard.Shard) error {
	if !f.Shard.IsWhole() || part.IsWhole() {
		return checkSame("feed", name, f.Shard, part)
	}
	f.Shard = part
	return nil
}

func checkSame(kind, name string, held, brought shard.Shard) error {
	if held.IsWhole() || held == brought {
		return nil
	}
	return fault.Usage("this database holds shard %v of %s %s; give --shard %[1]v, or name another database with --db", held, kind, name)
}

// checkShard keeps out a record that would count twice in a set of shards.
func (c *Class) checkShard(key string) error {
	if !c.Meta.Shard.Has(key) {
		return fmt.Errorf("%.80s is outside shard %v, which this database holds of class %s; write it to the database of its own shard", key, c.Meta.Shard, c.Name)
	}
	return nil
}
