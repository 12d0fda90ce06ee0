package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"
)

// A report prints each contest as it ends, and at last how the questions went as a whole.
type report struct {
	speeds   map[string][]speed // of the questions, by way
	datasets []string
	faults   []error
}

// A speed is how many times as fast as the first way another one was.
type speed struct {
	name      string
	wall, cpu float64
}

const rowFormat = "%-28s %-14s %8s %8s %7s %8s %8s  %s"

func printRow(cells ...any) { fmt.Println(strings.TrimRight(fmt.Sprintf(rowFormat, cells...), " ")) }

func newReport() *report {
	printRow("work", "way", "wall s", "CPU s", "MB", "speed", "by CPU", "")
	return &report{speeds: map[string][]speed{}}
}

func wall(u usage) time.Duration { return u.wall }
func cpu(u usage) time.Duration  { return u.cpu }

func (r *report) add(c contest, results []result) {
	r.datasets = slices.Compact(append(r.datasets, path.Dir(c.name)))
	first := &results[0]
	for i, w := range c.ways {
		got := &results[i]
		var notes []string
		if got.err != nil {
			r.faults, notes = append(r.faults, fmt.Errorf("%s, %s: %w", c.name, w.name, got.err)), append(notes, "FAILED")
		}
		if len(got.runs) == 0 {
			printRow(c.name, w.name, "", "", "", "", "", notes[0])
			continue
		}
		var byWall, byCPU string
		// -ways may have left out the way that the others are measured against.
		if i > 0 && c.ways[0].isBaseline && len(first.runs) > 0 {
			s := speed{c.name, float64(first.median(wall)) / float64(got.median(wall)), float64(first.median(cpu)) / float64(got.median(cpu))}
			byWall, byCPU = times(s.wall), times(s.cpu)
			if s.wall < w.goal {
				notes = append(notes, "short of "+times(w.goal))
			}
			if !strings.HasPrefix(c.name, jobPrefix) && got.err == nil {
				r.speeds[w.name] = append(r.speeds[w.name], s)
			}
		}
		if w.writes != "" {
			notes = append(notes, fmt.Sprintf("writes %.2f MB", float64(got.size)/1e6))
		}
		peak := slices.MaxFunc(got.runs, func(a, b usage) int { return cmp.Compare(a.memory, b.memory) }).memory
		printRow(c.name, w.name, fmt.Sprintf("%.3f", got.median(wall).Seconds()), fmt.Sprintf("%.3f", got.median(cpu).Seconds()),
			fmt.Sprint(peak/1e6), byWall, byCPU, strings.Join(notes, "; "))
	}
}

// finish prints the geometric means, for each kind of data and for all. It fails if a command did, or if answers differed.
func (r *report) finish() error {
	const format = "%-10s %-6s %9v %8v %8v  %v\n"
	if len(r.speeds) > 0 {
		fmt.Printf("\n"+format, "data", "way", "questions", "speed", "by CPU", "the worst, against DuckDB")
	}
	for _, data := range append(r.datasets, "all") {
		for _, way := range slices.Sorted(maps.Keys(r.speeds)) {
			speeds := slices.DeleteFunc(slices.Clone(r.speeds[way]), func(s speed) bool { return data != "all" && path.Dir(s.name) != data })
			if len(speeds) == 0 {
				continue
			}
			var logWall, logCPU float64
			for _, s := range speeds {
				logWall += math.Log(s.wall) / float64(len(speeds))
				logCPU += math.Log(s.cpu) / float64(len(speeds))
			}
			worst := slices.MinFunc(speeds, func(a, b speed) int { return cmp.Compare(a.wall, b.wall) })
			fmt.Printf(format, data, way, len(speeds), times(math.Exp(logWall)), times(math.Exp(logCPU)), times(worst.wall)+", "+worst.name)
		}
	}
	return errors.Join(r.faults...)
}

func times(ratio float64) string { return fmt.Sprintf("%.3gx", ratio) }
