package main

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// chosenKeys holds the keys that diff --key names, each with whether it has been found. None means every key.
type chosenKeys map[string]bool

func chooseKeys(keys []string) (chosenKeys, error) {
	chosen := chosenKeys{}
	for _, key := range keys {
		if err := fault.CheckKey(key); err != nil {
			return nil, err
		}
		chosen[key] = false
	}
	return chosen, nil
}

func (k chosenKeys) excludeClass(class string) bool {
	for key := range k {
		if of, _ := stream.SplitKey(key); of == class {
			return false
		}
	}
	return len(k) > 0
}

// report tells a mistyped key from a record that did not change.
func (k chosenKeys) report(warn fault.Warn) {
	for _, key := range slices.Sorted(maps.Keys(k)) {
		if !k[key] {
			warn.About(fault.NoKey, key, "no record has the key %s at either time", key)
		}
	}
}
