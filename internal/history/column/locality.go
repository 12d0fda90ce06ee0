package column

import (
	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// Where the records are too many for the processor's cache, a query mostly waits for memory:
// to look up each key, and then for each operator's state. So a batch looks up its keys together,
// and gives the rows of a stretch in the order of their numbers, which is how that state is laid out.
const manyRecords = 1 << 14

// A fate is what the rows that are left do to a key.
type fate uint8

const (
	unmentioned fate = iota
	mentioned
	born // its first row is a whole record, and none deletes it
)

func (b *Batch) localise(keys *flow.Keys) {
	if int(keys.Limit())+len(b.ids) < manyRecords {
		return
	}
	wanted, fates, births := b.unnumbered()
	if int(keys.Limit())+births < manyRecords {
		return
	}
	keys.Reserve(births)
	keys.FindAll(len(wanted), func(i int) []byte { return b.key(wanted[i]) }, func(i int, id flow.ID) {
		k := wanted[i]
		if id < 0 && fates[k] == born { // now, while its part of the table is in the cache
			id, _ = keys.Number(stream.Create, b.key(k))
		}
		b.ids[k] = id + 1
	})
	start := b.position
	for _, end := range b.stretchEnds {
		const leastRows = 1 << 10
		if int(end)-start >= leastRows {
			b.sortByID(b.rows[start:end], keys.Limit())
		}
		start = max(start, int(end))
	}
}

// unnumbered returns the keys of the rows that are left, unless their numbers are known. fates is by key.
func (b *Batch) unnumbered() (wanted []int32, fates []fate, births int) {
	wanted, fates = make([]int32, 0, len(b.ids)), make([]fate, len(b.ids))
	for i := b.position; i < len(b.rows); i++ {
		k, op := b.rows[i].key, b.opOf(&b.rows[i])
		switch {
		case b.ids[k] != 0:
		case fates[k] == unmentioned && op.IsWhole():
			wanted, fates[k] = append(wanted, k), born
			births++
		case fates[k] == unmentioned:
			wanted, fates[k] = append(wanted, k), mentioned
		case fates[k] == born && op == stream.Delete:
			fates[k] = mentioned
			births--
		}
	}
	return wanted, fates, births
}

// sortByID keeps the order of each key's rows, and of the keys that have no number yet. Near enough will do.
func (b *Batch) sortByID(rows []line, limit flow.ID) {
	const near = 32
	places := make([]int32, limit/near+3)
	for i := range rows {
		places[(b.ids[rows[i].key]+near-1)/near+1]++
	}
	for i := 1; i < len(places); i++ {
		places[i] += places[i-1]
	}
	b.unsorted = encoding.Resized(b.unsorted, len(rows))
	copy(b.unsorted, rows)
	for _, row := range b.unsorted {
		place := &places[(b.ids[row.key]+near-1)/near]
		rows[*place] = row
		*place++
	}
}
