// Package testscripts tours the product through its real binaries. Each folder
// is a topic, and each .txtar file holds commands with their input and output.
package testscripts

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("*/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for i, script := range scripts {
		scripts[i] = filepath.Dir(script)
	}
	for _, topic := range slices.Compact(scripts) {
		t.Run(topic, func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, params(t, topic))
		})
	}
}

func params(t *testing.T, dir string) testscript.Params {
	bin := testbin.Dir(t)
	return testscript.Params{
		Dir:           dir,
		UpdateScripts: *update,
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"run": run, "exits": exits, "need": need},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+":"+os.Getenv("PATH"))
			env.Setenv("TZ", "Asia/Kathmandu") // it must never matter
			env.Setenv("ROOT", testbin.Root())
			for _, variable := range os.Environ() {
				if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "DELTAPIPE_TEST_") {
					env.Setenv(name, value)
				}
			}
			env.Values[testingKey{}] = env.T()
			return nil
		},
	}
}

type testingKey struct{}

// run runs a pipeline that must succeed: run tau | nu key > out
func run(ts *testscript.TestScript, negated bool, args []string) {
	exits(ts, negated, append([]string{"0"}, args...))
}

// exits runs a pipeline that must end with the given status: exits 2 nu a[0] < in
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS COMMAND…")
	}
	words := slices.Clone(args[1:])
	for i, word := range words {
		if !slices.Contains([]string{"|", "<", ">", ">>"}, word) {
			words[i] = shell.Quote(word)
		}
	}
	status := 0
	err := ts.Exec("sh", "-c", strings.Join(words, " "))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// need skips the script, or fails it under CI, unless each program is installed
// and each DELTAPIPE_TEST_ variable is set: need jq DELTAPIPE_TEST_REDIS
func need(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		if _, err := exec.LookPath(name); err == nil || ts.Getenv(name) != "" {
			continue
		}
		if os.Getenv("CI") == "true" {
			ts.Fatalf("%s is missing, and CI may skip nothing", name)
		}
		ts.Value(testingKey{}).(testscript.T).Skip(name + " is missing; .ci/run provides it")
	}
}
