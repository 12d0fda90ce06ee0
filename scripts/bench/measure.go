package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/deltapipe/deltapipe/stream"
)

type bench struct {
	dir   string
	env   []string
	quick bool
	// cases are those that were chosen and can be run, and inputs all that they need.
	cases, inputs []step
}

// choose takes an input if a script that is taken mentions its name, or needs the default database.
func (b *bench) choose(only string) error {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	b.cases = b.available(slices.DeleteFunc(slices.Clone(cases), func(s step) bool { return !pattern.MatchString(s.name) }))
	for _, input := range slices.Backward(inputs) {
		if slices.ContainsFunc(slices.Concat(b.cases, b.inputs), func(s step) bool {
			return strings.Contains(s.script, input.name) || input.name == "days30" && strings.Contains(s.script, "tau ")
		}) {
			b.inputs = slices.Insert(b.inputs, 0, input)
		}
	}
	return nil
}

func (b *bench) available(steps []step) []step {
	return slices.DeleteFunc(slices.Clone(steps), func(s step) bool {
		for program := range strings.FieldsSeq(s.needs) {
			if _, err := exec.LookPath(os.ExpandEnv(program)); err != nil {
				log.Printf("leaving out %s: %s is not installed", s.name, program)
				return true
			}
		}
		return s.large && b.quick
	})
}

// shell runs a script, and returns the peak memory of its largest process, in bytes.
func (b *bench) shell(script string, stdout *os.File, env ...string) (peak int64, err error) {
	var stderr bytes.Buffer
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.dir, slices.Concat(b.env, env), stdout, &stderr
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", script, err, &stderr)
	}
	if peak = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak, nil
}

// prepare makes the inputs that are missing. Each gets its name only once it is whole.
func (b *bench) prepare() error {
	for _, input := range b.inputs {
		if _, err := os.Stat(filepath.Join(b.dir, input.name)); err == nil {
			continue
		}
		log.Printf("generating %s", input.name)
		if _, err := b.shell(`rm -rf "$OUT" && { `+input.script+`; } && mv "$OUT" `+input.name, os.Stderr, "OUT="+input.name+".new"); err != nil {
			return err
		}
	}
	var empty strings.Builder
	out := stream.NewWriter(&empty)
	if err := errors.Join(out.Write(stream.NewBegin(0, "", false)), out.Write(&stream.Event{Op: stream.End})); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.dir, "empty.jsonl"), []byte(empty.String()), 0o666)
}

type result struct {
	times []time.Duration
	peak  int64
}

func (r *result) median() time.Duration { return slices.Sorted(slices.Values(r.times))[len(r.times)/2] }

type results map[string]*result

func (b *bench) answerFile(name string) string { return filepath.Join(b.dir, name+".out") }

// measure takes the cases in turn, so that a slow minute of the machine hits them alike.
func (b *bench) measure(runs int) (results, error) {
	all, steps := results{}, b.cases
	for run := range runs {
		log.Printf("run %d of %d", run+1, runs)
		for _, s := range steps {
			out, err := os.Create(b.answerFile(s.name))
			if err != nil {
				return nil, err
			}
			repeats := max(1, s.repeats)
			began := time.Now()
			peak, err := b.shell(strings.Repeat(s.script+" >/dev/null && ", repeats-1)+s.script, out)
			took := time.Since(began) / time.Duration(repeats)
			if closeErr := out.Close(); err != nil || closeErr != nil {
				return nil, fmt.Errorf("%s failed: %w", s.name, errors.Join(err, closeErr))
			}
			if all[s.name] == nil {
				all[s.name] = &result{}
			}
			all[s.name].times, all[s.name].peak = append(all[s.name].times, took), max(all[s.name].peak, peak)
		}
	}
	return all, nil
}

func (all results) report() string {
	rows := []string{"case\tmedian\tfastest\tslowest\tpeak memory"}
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.3g s", d.Seconds()) }
	for _, s := range cases {
		if r := all[s.name]; r != nil {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%d MB", s.name, seconds(r.median()), seconds(slices.Min(r.times)), seconds(slices.Max(r.times)), r.peak/1e6))
		}
	}
	rows = append(rows, "", "time of\tover that of\tratio\ttarget")
	for _, r := range ratios {
		if all[r.of] == nil || all[r.over] == nil {
			continue
		}
		got := all[r.of].median().Seconds() / all[r.over].median().Seconds()
		target := fmt.Sprint("at least ", r.atLeast)
		if r.atMost > 0 {
			target = fmt.Sprint("at most ", r.atMost)
		}
		if got < r.atLeast || r.atMost > 0 && got > r.atMost {
			target += ": MISSED"
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%.3g\t%s", r.of, r.over, got, target))
	}
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(aligned, strings.Join(rows, "\n")) // a Builder cannot fail
	_ = aligned.Flush()
	return text.String()
}
