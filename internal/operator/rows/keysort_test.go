package rows

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDueRowsComeInKeyOrderAsRecordsComeAndGo(t *testing.T) {
	for _, order := range []KeyOrder{ByText, ByValue} {
		random, live := rand.New(rand.NewPCG(1, 2)), make([]*Row[struct{}], 3000)
		var sorter keySorter[struct{}]
		for instant := range 150 {
			var due []*Row[struct{}]
			for _, id := range random.Perm(len(live))[:1<<random.IntN(12)] {
				if live[id] == nil {
					key := fmt.Sprint("k:", random.IntN(100)*len(live)+id)
					live[id] = &Row[struct{}]{Key: key, parts: order.Parts(key)}
				}
				due = append(due, live[id])
				if random.IntN(20) == 0 {
					live[id] = nil
				}
			}
			want := slices.SortedFunc(slices.Values(due), compareRows)
			sorter.sort(due, order, live)
			if !slices.Equal(due, want) {
				t.Fatalf("order %d is wrong at instant %d", order, instant)
			}
			for _, r := range due {
				r.isSettled = true
			}
		}
		if sorter.ranked == nil {
			t.Fatal("the rows were never ranked")
		}
	}
}
