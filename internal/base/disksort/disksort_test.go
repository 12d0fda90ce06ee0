package disksort

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestTheSortIsStableAndItsFilesHaveNoNames(t *testing.T) {
	type pair struct {
		key  int64
		data string
	}
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	// These give no run, a few, and more than are merged at once.
	for _, memory := range []int{0, 300_000, 2_000} {
		random, sorter := rand.New(rand.NewPCG(1, 2)), Sorter{Memory: memory}
		var want, got []pair
		for i := range 30_000 {
			p := pair{random.Int64N(200) - 100, strings.Repeat(strconv.Itoa(i), random.IntN(30))}
			if err := sorter.Add(p.key, []byte(p.data)); err != nil {
				t.Fatal(err)
			}
			want = append(want, p)
		}
		if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
			t.Errorf("a kill would leave %v (%v)", left, err)
		}
		err := sorter.Each(func(key int64, data []byte) error {
			got = append(got, pair{key, string(data)})
			return nil
		})
		sorter.Close()
		slices.SortStableFunc(want, func(a, b pair) int { return cmp.Compare(a.key, b.key) })
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("with %d bytes of memory, %d of %d entries came back, or out of order (%v)", memory, len(got), len(want), err)
		}
	}
}

func TestAMissingTMPDIRIsNamed(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	sorter := Sorter{Memory: 1}
	defer sorter.Close()
	if err := sorter.Add(1, make([]byte, 2<<20)); err == nil || !strings.Contains(err.Error(), "point TMPDIR") {
		t.Errorf("got %v", err)
	}
}
