package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// printSizes compares each workload's database with a Parquet file of the same deltas.
func (b *bench) printSizes() error {
	isMade := func(name string) bool {
		return slices.ContainsFunc(b.inputs, func(s step) bool { return s.name == name })
	}
	for _, pair := range [][2]string{{"days30", "history.parquet"}, {"bikes.db", "bikes.parquet"}} {
		if !isMade(pair[0]) || !isMade(pair[1]) {
			continue
		}
		var sizes [2]float64
		for i, name := range pair {
			if err := filepath.Walk(filepath.Join(b.dir, name), func(_ string, info fs.FileInfo, err error) error {
				if err == nil && !info.IsDir() {
					sizes[i] += float64(info.Size()) / 1e6
				}
				return err
			}); err != nil {
				return err
			}
		}
		fmt.Printf("%s takes %.1f MB, which is %.2f of the %.1f MB of %s\n", pair[0], sizes[0], sizes[0]/sizes[1], sizes[1], pair[1])
	}
	return nil
}
