package column

import (
	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/internal/model/flow"
)

// Where the records are too many for the processor's cache, a query mostly waits for memory:
// to look up each key, and then for each operator's state. So a batch looks up its keys together,
// and gives the rows of a stretch in the order of their numbers, which is how that state is laid out.
const manyRecords = 1 << 14

func (b *Batch) localise(keys *flow.Keys) {
	wanted := make([]int32, 0, len(b.ids))
	for i := b.position; i < len(b.rows); i++ {
		if k := b.rows[i].key; b.ids[k] == 0 {
			wanted, b.ids[k] = append(wanted, k), -1
		}
	}
	keys.FindAll(len(wanted), func(i int) []byte { return b.key(wanted[i]) }, func(i int, id flow.ID) { b.ids[wanted[i]] = id + 1 })
	start := b.position
	for _, end := range b.stretchEnds {
		const leastRows = 1 << 10
		if int(end)-start >= leastRows {
			b.sortByID(b.rows[start:end], keys.Limit())
		}
		start = max(start, int(end))
	}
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
