package advise

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Read is some paths of one record that an application fetches together.
type Read struct {
	class    string
	patterns []stream.Path
	times    float64 // over the whole history, spread evenly over the class's records
}

// LoadReads reads a file with lines such as "Player.name Player.score 500".
func LoadReads(file string) ([]Read, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the reads: %w", err)
	}
	var reads []Read
	for i, line := range strings.Split(strings.TrimPrefix(string(content), "\uFEFF"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		read, err := parseRead(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		reads = append(reads, read)
	}
	if len(reads) == 0 {
		return nil, fault.Usage("%s holds no reads; write one a line, such as Player.score 500", file)
	}
	return reads, nil
}

// parseRead takes the count before the paths too, where uniq -c puts it.
func parseRead(line string) (Read, error) {
	read, counted, at := Read{}, false, 0
	for ; at < len(line) && line[at] != '#'; at = len(line) - len(strings.TrimLeft(line[at:], " \t")) {
		word := line[at:]
		if end := strings.IndexAny(word, " \t#"); end >= 0 {
			word = word[:end]
		}
		if times, err := strconv.ParseFloat(word, 64); err == nil && !counted && !math.IsInf(times, 0) && !math.IsNaN(times) {
			if times < 0 || times > 1e15 {
				return read, fault.At(line, at, "the number of reads must be from 0 to 1e15")
			}
			read.times, counted, at = times, true, at+len(word)
			continue
		}
		end, err := read.scanPath(line, at)
		if err != nil {
			return read, err
		}
		at = end
	}
	if !counted || read.class == "" {
		return read, fault.At(line, at, "expected paths and how often they are read, as in Player.score 500")
	}
	return read, nil
}

func (r *Read) scanPath(line string, start int) (end int, err error) {
	end = start + stream.BareNameLen(line[start:])
	class := line[start:end]
	if class == "" {
		return 0, fault.At(line, start, "expected Class or Class.path, as in Game.rounds[*]")
	} else if r.class != "" && r.class != class {
		return 0, fault.At(line, start, "one read fetches from one record, so expected another path of %s", r.class)
	}
	var pattern stream.Path
	for end < len(line) && !strings.ContainsRune(" \t#", rune(line[end])) {
		var step stream.Step
		if step, end, err = stream.ScanStep(line, end, false); err != nil {
			return 0, fault.InPath(line, 0, err)
		}
		pattern = append(pattern, step)
	}
	r.class, r.patterns = class, append(r.patterns, pattern)
	return end, nil
}

// pathsIn returns the paths that r fetches from a value.
func (r Read) pathsIn(whole []byte) (paths []stream.Path) {
	for _, pattern := range r.patterns {
		if path, ok := lastMatch(whole, pattern); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// lastMatch takes [*] to stand for one element, the newest.
func lastMatch(whole []byte, pattern stream.Path) (last stream.Path, ok bool) {
	for path := range value.Find(whole, pattern) {
		last, ok = path, true
	}
	return last, ok
}

// classPath spells a pattern the way noam-link and a reads file take it.
func classPath(class string, pattern stream.Path) string {
	return record.Under(class, pattern.String())
}
