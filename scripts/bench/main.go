// Command bench asks the same questions of deltapipe and of its peers, checks that
// the answers agree, and prints times, ratios and peak memory. Run it with make bench:
//
//	make bench BENCHFLAGS="-only bikes/means -ways run,duckdb"
//
// It times the commands that it finds on PATH. questions.go and jobs.go say what is
// measured, and data.go on what.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	dataDir   = flag.String("dir", filepath.Join(".cache", "bench"), "keep the prepared data in this `directory`, for later runs")
	sharedDir = flag.String("shared", filepath.Join("..", "shared"), "take real data from this `directory`, if it is there")
	only      = flag.String("only", "", "measure only what has a name that matches this `regexp`")
	onlyWays  = flag.String("ways", "", "measure only these `ways`, such as run,duckdb")
	budget    = flag.Duration("budget", time.Second, "repeat each command, up to nine times, until it has taken this `long`")
	list      = flag.Bool("list", false, "print the commands, and run nothing")
	memory    = flag.String("memory", "", "measure peak memory instead, on the extreme inputs that match this `regexp`, such as . or 'events, large'")
	generator = flag.String("generate", "", "only write the generated history of this `name` to stdout")
	storeCall = flag.String("store", "", "only take this `step` of a store's contest; see stores.go")
	converter = flag.String("convert", "", "only save the stream on stdin in the directory $OUT, in this `format`: cctools or snapshots")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	var err error
	switch {
	case *generator != "":
		err = generate(*generator)
	case *converter != "":
		err = convert(*converter, os.Getenv("OUT"))
	case *storeCall != "":
		err = storeStep(*storeCall)
	default:
		err = run()
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	b, err := newBench(*dataDir, *sharedDir)
	if err != nil {
		return err
	}
	defer b.close()
	if *memory != "" {
		return b.measureMemory(*memory)
	}
	contests, err := choose(slices.Concat(b.questions(), b.jobs(), b.stores()))
	if err != nil {
		return err
	}
	if *list {
		printScripts(b.data, contests)
		return nil
	}
	for _, c := range contests {
		if err := b.prepare(c.scripts()); err != nil {
			return err
		}
	}
	r := newReport()
	for _, c := range contests {
		r.add(c, b.measure(c, *budget))
	}
	return r.finish()
}

// choose keeps what the flags ask for, and what is installed.
func choose(all []contest) (chosen []contest, err error) {
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return nil, err
	}
	for _, c := range all {
		if !pattern.MatchString(c.name) {
			continue
		}
		c.ways = slices.DeleteFunc(c.ways, func(w way) bool {
			return *onlyWays != "" && !slices.Contains(strings.Split(*onlyWays, ","), w.name) || !w.isInstalled()
		})
		if len(c.ways) > 0 {
			chosen = append(chosen, c)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("nothing matches -only %q and -ways %q; -list shows the names", *only, *onlyWays)
	}
	return chosen, nil
}

func printScripts(data string, contests []contest) {
	fmt.Printf("export DATA=%s\n", data)
	for _, c := range contests {
		for _, w := range c.ways {
			fmt.Printf("\n# %s, %s\n%s\n", c.name, w.name, strings.TrimSpace(w.before+"\n"+w.script))
		}
	}
}
