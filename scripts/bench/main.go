// Command bench generates the workload, runs deltapipe and each installed peer
// on it in turn, checks that their answers agree, and prints medians, ratios
// and peak memory. Run it with make bench.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/deltapipe/deltapipe/internal/testkit/workload"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	log.SetFlags(0)
	var (
		dir      = flag.String("dir", filepath.Join(".cache", "bench"), "keep the generated data in this `directory`, for later runs")
		runs     = flag.Int("runs", 3, "how often to run each command")
		quick    = flag.Bool("quick", false, "leave out the histories of 300 days and of ten times the records")
		only     = flag.String("only", "", "run only the cases whose names match this `regexp`")
		earlier  = flag.String("earlier", "", "compare with the commands of an earlier release, in this `directory`")
		polls    = flag.Int("bikes", 0, "only write a stream of this many `polls` of the bike feed to stdout")
		memory   = flag.String("memory", "", "only measure peak memory, on the inputs that match this `regexp`, such as . or 'events, large'")
		days     = flag.Int("generate", 0, "only write a stream of this many `days` to stdout")
		scale    = flag.Int("scale", 1, "with -generate, multiply the number of records")
		asServer = flag.String("cctools", "", "with -generate, write a cctools history to this `directory` instead")
	)
	flag.Parse()
	var err error
	switch {
	case *polls > 0:
		err = workload.Bikes(*polls, stream.NewWriter(os.Stdout))
	case *days > 0 && *asServer != "":
		err = workload.Generate(*days, *scale, &workload.CCTools{Dir: *asServer})
	case *days > 0:
		err = workload.Generate(*days, *scale, stream.NewWriter(os.Stdout))
	default:
		if err = os.Setenv("EARLIER", cmp.Or(*earlier, "-earlier")); err == nil { // scripts and needs name it
			err = run(*dir, *runs, *quick, *only, *memory)
		}
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(dir string, runs int, quick bool, only, memory string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	b := &bench{dir: dir, env: append(os.Environ(), "TZ=UTC", "DELTAPIPE_TZ=", "DELTAPIPE_DB=days30", "GENERATE="+self), quick: quick}
	if memory != "" || only == "" {
		if err := b.measureMemory(memory); err != nil || memory != "" {
			return err
		}
	}
	if err := b.choose(only); err != nil {
		return err
	}
	if err := b.prepare(); err != nil {
		return err
	}
	results, err := b.measure(runs)
	if err != nil {
		return err
	}
	fmt.Print(results.report())
	if err := b.printSizes(); err != nil {
		return err
	}
	return b.compareAnswers(results)
}
