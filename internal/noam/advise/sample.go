package advise

import (
	"bytes"
	"hash/crc64"

	"github.com/deltapipe/deltapipe/stream"
)

const (
	// sampleBudget is the memory, by estimate, for studying the live records of all classes.
	sampleBudget = 48 << 20
	// leastSample keeps a sample large enough to be typical, whatever memory that takes.
	leastSample = 1000
)

// A census counts all the records of a history, and chooses those that are studied.
type census struct {
	live    map[string]struct{}
	classes map[string]*headcount
}

type headcount struct {
	records, live, mostLive int
	memory                  int // to study all its records, each as it first was
	oneIn                   int // the share of its keys that is studied
}

func newCensus() *census { return &census{map[string]struct{}{}, map[string]*headcount{}} }

func (c *census) isLive(key string) bool {
	_, live := c.live[key]
	return live
}

func (c *census) count(e *stream.Event) {
	name, _ := stream.SplitKey(e.Key)
	switch {
	case e.Op == stream.Delete && c.isLive(e.Key):
		delete(c.live, e.Key)
		c.classes[name].live--
	case e.Op.IsWhole() && !c.isLive(e.Key):
		if c.classes[name] == nil {
			c.classes[name] = &headcount{}
		}
		h := c.classes[name]
		c.live[e.Key] = struct{}{}
		h.records, h.live, h.memory = h.records+1, h.live+1, h.memory+memoryFor(e.Set)
		h.mostLive = max(h.mostLive, h.live)
	}
}

// memoryFor estimates what the trials hold of one record. Commas stand for its leaves.
func memoryFor(attrs []stream.Attr) int {
	const perRecord, perLeaf, perByte = 2000, 400, 6
	memory := perRecord
	for _, attr := range attrs {
		memory += perLeaf*(1+bytes.Count(attr.Value, []byte(","))) + perByte*len(attr.Value)
	}
	return memory
}

// choose settles the share of each class that is studied, once all are counted.
func (c *census) choose() {
	for _, h := range c.classes {
		affordable := max(leastSample, sampleBudget/len(c.classes)/(h.memory/h.records))
		h.oneIn = (h.mostLive + affordable - 1) / affordable
	}
}

var keyHash = crc64.MakeTable(crc64.ECMA)

// sample returns a sink that passes on the whole history of the chosen keys. They
// are the same in every run, and have nothing to do with the shares of --shard.
func (c *census) sample(out stream.Sink) stream.Sink {
	return stream.SinkFunc(func(e *stream.Event) error {
		name, _ := stream.SplitKey(e.Key)
		if h := c.classes[name]; h != nil && h.oneIn > 1 {
			mixed := crc64.Checksum([]byte(e.Key), keyHash) * 0x9E3779B97F4A7C15 >> 32
			if mixed%uint64(h.oneIn) != 0 {
				return nil
			}
		}
		return out.Write(e)
	})
}
