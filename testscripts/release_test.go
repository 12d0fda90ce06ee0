package testscripts

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

var record = flag.Bool("record", false, "fill in a new release's transcripts from the commands in $"+binVariable)

// binVariable names a directory of commands to test in place of the checkout's.
const binVariable = "DELTAPIPE_TEST_BIN"

// TestReleaseTranscripts replays what each release printed; see release/README.md.
func TestReleaseTranscripts(t *testing.T) {
	bin := releaseBin(t)
	for _, path := range glob(t, "release/*/*.txtar") {
		t.Run(strings.TrimSuffix(strings.TrimPrefix(path, "release/"), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := readTranscript(t, path)
			results := s.replay(t, bin)
			if mayRecord(t, path) {
				s.save(t, results)
				return
			}
			for i, e := range s.examples {
				if want := s.text(e.from, e.to); results[i].shown != want {
					t.Errorf("%s:%d: $ %s\nprinted:\n%s\nbut the release printed:\n%s\nstderr:\n%s",
						path, e.line, e.text, results[i].shown, want, results[i].stderr)
				}
			}
		})
	}
}

func releaseBin(t *testing.T) string {
	t.Helper()
	dir := os.Getenv(binVariable)
	if dir == "" {
		return testbin.Dir(t)
	}
	if _, err := exec.LookPath(filepath.Join(dir, "deltapipe")); err != nil || !filepath.IsAbs(dir) {
		t.Fatalf("%s=%s is not the absolute path of a directory with the commands", binVariable, dir)
	}
	return dir
}

// mayRecord is true only under -record, and never for a file that has a checksum.
func mayRecord(t *testing.T, path string) bool {
	t.Helper()
	if *record && os.Getenv(binVariable) == "" {
		t.Fatalf("-record needs the release's own commands in $%s", binVariable)
	}
	return *record && pinnedSums(t)[path] == ""
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s (%v)", pattern, err)
	}
	return paths
}

// A transcript is a txtar file: a heading, a console session, and the files that the session reads.
type transcript struct {
	page
	archive *txtar.Archive
	needs   []string // programs and DELTAPIPE_TEST_ variables, from the heading's "need" line
}

// A result is what one command did. Only shown, its stdout and exit status, is promised.
type result struct{ shown, stderr string }

func readTranscript(t *testing.T, path string) *transcript {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSuffix(string(archive.Comment), "\n"), "\n")
	s := &transcript{page: page{path: path, lines: lines}, archive: archive}
	start := 0
	for ; start < len(lines) && !strings.HasPrefix(lines[start], "$ "); start++ {
		if names, ok := strings.CutPrefix(lines[start], "need "); ok {
			s.needs = strings.Fields(names)
		}
	}
	if err := s.addExamples(start, len(lines)); err != nil || len(s.examples) == 0 {
		t.Fatalf("%s has no session (%v)", path, err)
	}
	return s
}

func (s *transcript) text(from, to int) string {
	if from == to {
		return ""
	}
	return strings.Join(s.lines[from:to], "\n") + "\n"
}

// replay runs the session in one shell and a fresh directory.
func (s *transcript) replay(t *testing.T, bin string) (results []result) {
	t.Helper()
	const separator = "<end of command>"
	script := "set -o pipefail\n"
	for _, e := range s.examples {
		script += fmt.Sprintf(":\n%s\nprintf '%s%%d%[2]s' $?; printf '%[2]s' >&2\n", e.text, separator)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	shell := exec.CommandContext(ctx, "bash", "-c", script)
	shell.Env = append(s.needed(t), "PATH="+bin+":"+os.Getenv("PATH"), "HOME="+t.TempDir(), "TZ=Asia/Kathmandu", "LC_ALL=C")
	shell.Dir, shell.Stdout, shell.Stderr, shell.WaitDelay = s.workDir(t), &stdout, &stderr, time.Second
	if err := shell.Run(); err != nil {
		t.Fatalf("%s: the shell ended with %v:\n%s\n%s", s.path, err, &stdout, &stderr)
	}
	outputs, messages := strings.Split(stdout.String(), separator), strings.Split(stderr.String(), separator)
	for i := range s.examples {
		shown, status := outputs[2*i], outputs[2*i+1]
		if shown != "" && !strings.HasSuffix(shown, "\n") {
			shown += "[no newline]\n"
		}
		if status != "0" {
			shown += "[exit " + status + "]\n"
		}
		results = append(results, result{shown, messages[i]})
	}
	return results
}

// needed skips the test unless its needs are met, and returns the variables among them.
func (s *transcript) needed(t *testing.T) (env []string) {
	t.Helper()
	testbin.Need(t, "bash")
	for _, name := range s.needs {
		if !strings.HasPrefix(name, "DELTAPIPE_TEST_") {
			testbin.Need(t, name)
		} else if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		} else {
			testbin.Skip(t, name+" is not set")
		}
	}
	return env
}

// workDir returns a directory with the release's common inputs and the transcript's own files.
func (s *transcript) workDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(filepath.Dir(s.path), "inputs"))); err != nil {
		t.Fatal(err)
	}
	if err := txtar.Write(s.archive, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func (s *transcript) save(t *testing.T, results []result) {
	t.Helper()
	var session strings.Builder
	from := 0
	for i, e := range s.examples {
		session.WriteString(s.text(from, e.from) + results[i].shown)
		from = e.to
		if results[i].stderr != "" {
			t.Logf("$ %s\n%s", e.text, results[i].stderr)
		}
	}
	s.archive.Comment = []byte(session.String())
	if err := os.WriteFile(s.path, txtar.Format(s.archive), 0o644); err != nil {
		t.Fatal(err)
	}
}
