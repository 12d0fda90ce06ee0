package streamtest

import (
	"iter"
	"os"
	"strings"
)

// Cases yields the two sides of each line "input => outcome" in a file.
// It skips empty lines, and those that start with "-- ".
func Cases(t T, file string) iter.Seq2[string, string] {
	text, err := os.ReadFile(file)
	Must(t, err)
	return func(yield func(input, outcome string) bool) {
		for line := range strings.SplitSeq(string(text), "\n") {
			if line == "" || strings.HasPrefix(line, "-- ") {
				continue
			}
			input, outcome, ok := strings.Cut(line, " => ")
			if !ok {
				t.Fatalf("%s: no => in %s", file, line)
			}
			if !yield(input, outcome) {
				return
			}
		}
	}
}
