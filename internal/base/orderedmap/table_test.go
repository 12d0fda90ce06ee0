package orderedmap

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestATableAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, keys := range []int{3, 12, 200, 3000} {
		var table Table[int]
		want := map[string]int{}
		for step := range 30_000 {
			key := strconv.Itoa(random.IntN(keys))
			held, had := want[key]
			if got := table.Get(key); (got != nil) != had || had && *got != held {
				t.Fatalf("step %d: %s has %v, want %d", step, key, got, held)
			}
			if random.IntN(3) == 0 {
				table.Delete(key)
				delete(want, key)
			} else if value, isNew := table.Add(key); isNew == had || *value != held {
				t.Fatalf("step %d: adding %s gave %d and %v", step, key, *value, isNew)
			} else {
				*value, want[key] = step, step
			}
		}
		got := map[string]int{}
		for key, value := range table.All() {
			got[key] = *value
		}
		if !maps.Equal(got, want) || table.Len() != len(want) || table.Get("") != nil {
			t.Errorf("got %d keys, %v, want %v", table.Len(), got, want)
		}
	}
}

func TestRisingKeysAreFoundAndClearForgetsThem(t *testing.T) {
	var table Table[int]
	for _, keys := range []int{5000, 10, 700} {
		for i := range keys {
			value, isNew := table.Add(strconv.Itoa(10_000 + i))
			if !isNew || *value != 0 {
				t.Fatalf("key %d of %d was there, with %d", i, keys, *value)
			}
			*value = i
		}
		for i := range keys {
			if got := table.Get(strconv.Itoa(10_000 + i*13%keys)); got == nil || *got != i*13%keys {
				t.Fatalf("key %d of %d has %v", i*13%keys, keys, got)
			}
		}
		table.Clear()
	}
}

func TestKeysKeepTheirOrder(t *testing.T) {
	var table Table[int]
	var got, want []string
	for i := range 500 {
		want = append(want, strconv.Itoa(i*7%500))
		table.Add(want[i])
	}
	for key := range table.All() {
		got = append(got, key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
