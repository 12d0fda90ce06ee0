package join

import (
	"maps"
	"slices"
)

// Drain empties a set and returns its keys in order. It drops the map, since
// one that was once large stays slow to range over.
func Drain[V any](set *map[string]V) []string {
	if len(*set) == 0 {
		return nil
	}
	keys := slices.Sorted(maps.Keys(*set))
	*set = map[string]V{}
	return keys
}
