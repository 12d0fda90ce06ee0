package shard

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestMissing(t *testing.T) {
	for _, c := range []struct {
		shards []Shard
		want   string
	}{
		{[]Shard{{}}, ""},
		{[]Shard{{2, 2}, {1, 2}}, ""},
		{[]Shard{{1, 4}, {2, 4}, {4, 6}, {3, 3}}, ""},
		{[]Shard{{1, 3}, {2, 3}}, "3/3"},
		{[]Shard{{2, 8}, {6, 8}}, "1/8, 3/8 to 5/8, 7/8 to 8/8"},
		{[]Shard{{1, 2}, {4, 4}}, "3/4"},
		{[]Shard{{1, 2}, {3, 3}}, "2/3"},
	} {
		if got := strings.Join(Missing(c.shards), ", "); got != c.want {
			t.Errorf("%v lack %q, want %q", c.shards, got, c.want)
		}
	}
}

func TestOverlapsAgreesWithHas(t *testing.T) {
	shards := []Shard{{}}
	for count := 1; count <= 6; count++ {
		for i := range count {
			shards = append(shards, Shard{i + 1, count})
		}
	}
	keys := make([]string, 1000)
	for i := range keys {
		keys[i] = "q:" + strconv.Itoa(i)
	}
	for _, a := range shards {
		for _, b := range shards {
			if want := slices.ContainsFunc(keys, func(key string) bool { return a.Has(key) && b.Has(key) }); a.Overlaps(b) != want {
				t.Errorf("%q and %q: Overlaps is not %t", a, b, want)
			}
		}
	}
}
