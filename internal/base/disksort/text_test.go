package disksort

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTextsAreSortedStablyAcrossRuns(t *testing.T) {
	sorter := By[string]{Memory: 200}
	defer sorter.Close()
	random := rand.New(rand.NewPCG(1, 2))
	var want, got [][2]string
	for i := range 2000 {
		entry := [2]string{strings.Repeat("é", random.IntN(3)) + strings.Repeat("a", random.IntN(70)), fmt.Sprint(i)}
		want = append(want, entry)
		if err := sorter.Add(entry[0], []byte(entry[1])); err != nil {
			t.Fatal(err)
		}
	}
	slices.SortStableFunc(want, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	err := sorter.Each(func(key string, data []byte) error {
		got = append(got, [2]string{key, string(data)})
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %d entries in another order, and %v", len(got), err)
	}
}
