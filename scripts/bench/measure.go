package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A contest is one piece of work, done in several ways. A baseline comes first.
type contest struct {
	name string
	ways []way
}

// A way is a bash script. It runs in an empty directory, and finds the prepared inputs in $DATA.
type way struct {
	name, script string
	// before runs before each time, and answer after the last. Neither is timed.
	before, answer string
	// unlike is set if it does other work than the rest, so that its answer is not compared.
	unlike bool
	// writes names a file whose size is of interest.
	writes string
	// The others are measured against the baseline, and are meant to be goal times as fast.
	isBaseline bool
	goal       float64
}

// The peers' ways are named after their programs.
const (
	duckDB  = "duckdb"
	cctools = "deltadb_query"
)

var missingPeers = sync.OnceValue(func() (missing []string) {
	for _, peer := range []string{duckDB, cctools} {
		if _, err := exec.LookPath(peer); err != nil {
			log.Printf("leaving out %s, which is not installed", peer)
			missing = append(missing, peer)
		}
	}
	return missing
})

func (w way) isInstalled() bool { return !slices.Contains(missingPeers(), w.name) }

func (c contest) scripts() (all string) {
	for _, w := range c.ways {
		all += w.before + "\n" + w.script + "\n" + w.answer + "\n"
	}
	return all
}

type bench struct {
	data, scratch string
	env           []string
	bayWheels     string // the real feed's archive, if it is there
}

func newBench(data, shared string) (*bench, error) {
	self, selfErr := os.Executable()
	data, dataErr := filepath.Abs(data)
	archive, archiveErr := filepath.Abs(filepath.Join(shared, "data", "bay-wheels.tar.xz"))
	if err := errors.Join(selfErr, dataErr, archiveErr, os.MkdirAll(data, 0o777)); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(data, "scratch")
	b := &bench{data: data, scratch: scratch, env: append(os.Environ(), "TZ=UTC", "DELTAPIPE_TZ=", "DATA="+data, "BENCH="+self)}
	if _, err := os.Stat(archive); err == nil {
		b.bayWheels = archive
	}
	return b, err
}

func (b *bench) close() {
	if err := os.RemoveAll(b.scratch); err != nil {
		log.Print(err)
	}
}

// A usage is what one run took. cpu is that of all its processes, and memory the peak of the largest.
type usage struct {
	wall, cpu time.Duration
	memory    int64
}

func (b *bench) shell(dir, script string, stdout io.Writer, env ...string) (usage, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("bash", "-o", "pipefail", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, slices.Concat(b.env, env), stdout, &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", script, err, &stderr)
	}
	u := usage{time.Since(began), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS != "darwin" {
		u.memory *= 1024
	}
	return u, nil
}

// A result is how one way fared.
type result struct {
	dir   string
	runs  []usage
	spent time.Duration
	size  int64 // of the file that it writes
	err   error
}

func (r *result) median(of func(usage) time.Duration) time.Duration {
	return of(slices.SortedFunc(slices.Values(r.runs), func(a, b usage) int { return cmp.Compare(of(a), of(b)) })[(len(r.runs)-1)/2])
}

const mostRuns = 9

// measure takes the ways in turn, so that a slow moment of the machine hits them alike.
func (b *bench) measure(c contest, budget time.Duration) []result {
	dir, results := filepath.Join(b.scratch, c.name), make([]result, len(c.ways))
	for i, w := range c.ways {
		results[i].dir = filepath.Join(dir, w.name)
		results[i].err = os.MkdirAll(results[i].dir, 0o777)
	}
	for range mostRuns {
		for i, w := range c.ways {
			if r := &results[i]; r.err == nil && r.spent <= budget {
				r.err = b.runOnce(w, r)
			}
		}
	}
	b.compareAnswers(c, results)
	if err := os.RemoveAll(dir); err != nil {
		log.Print(err)
	}
	return results
}

func (b *bench) runOnce(w way, r *result) error {
	if _, err := b.shell(r.dir, w.before, nil); err != nil {
		return err
	}
	out, err := os.Create(filepath.Join(r.dir, printed))
	if err != nil {
		return err
	}
	u, err := b.shell(r.dir, w.script, out)
	if err := errors.Join(err, out.Close()); err != nil {
		return err
	}
	r.runs, r.spent = append(r.runs, u), r.spent+u.wall
	if w.writes != "" {
		r.size, err = sizeOf(filepath.Join(r.dir, w.writes))
	}
	return err
}

// sizeOf adds up a file, or all files in a directory.
func sizeOf(path string) (size int64, err error) {
	err = filepath.Walk(path, func(_ string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size, err
}
