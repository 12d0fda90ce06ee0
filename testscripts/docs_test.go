package testscripts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/testkit/testbin"
)

// TestDocs runs the examples of the manual, and the longer sessions that try each flag. To rewrite one page's outputs:
//
//	go test ./testscripts -run TestDocs/docs/tutorial -update
func TestDocs(t *testing.T) {
	paths := slices.Concat(glob(t, "../docs/*.md"), glob(t, "sessions/*.md"), []string{"../README.md"})
	programs := definitions(t)
	for _, path := range paths {
		t.Run(strings.TrimPrefix(path, "../"), func(t *testing.T) {
			t.Parallel()
			p := readPage(t, path)
			for _, sketch := range p.sketches {
				for _, words := range sketch.calls() {
					if err := checkCall(programs, words); err != nil {
						t.Errorf("%s:%d: in this block, %v", path, sketch.line, err)
					}
				}
			}
			outputs := runPage(t, p, testbin.Dir(t)+":"+os.Getenv("PATH"))
			if *update {
				rewritePage(t, p, outputs)
			} else {
				comparePage(t, p, outputs)
			}
		})
	}
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s (%v)", pattern, err)
	}
	return paths
}

// optional are the programs that examples may use and a machine may lack.
var optional = []string{"jq", "git", "curl", "zstd", "zstdcat", "gnuplot", "sqlite3"}

// runPage runs the examples in one shell and a fresh directory, and returns each one's lines.
func runPage(t *testing.T, p *page, path string) (outputs [][]string) {
	t.Helper()
	testbin.Need(t, "bash")
	const separator = "<end of example>"
	script := `end_of_example() { set -- $?; printf '` + separator + `'; return $1; }` + "\n"
	for _, e := range p.examples {
		script += e.text + "\nend_of_example\n"
		for _, words := range e.calls() {
			if slices.Contains(optional, words[0]) {
				testbin.Need(t, words[0])
			}
		}
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", script)
	shell.Dir = t.TempDir()
	shell.Env = []string{"PATH=" + path, "HOME=" + t.TempDir(), "ROOT=" + testbin.Root(), "TZ=Asia/Kathmandu", "LC_ALL=C"}
	shell.WaitDelay = time.Second       // for an example that leaves a job running
	text, err := shell.CombinedOutput() // the last example may fail on purpose
	parts := strings.Split(string(text), separator)
	if len(parts) <= len(p.examples) {
		t.Fatalf("%s:%d: the shell ended here (%v):\n%s", p.path, p.examples[len(parts)-1].line, err, parts[len(parts)-1])
	}
	for _, part := range parts[:len(p.examples)] {
		var lines []string
		for line := range strings.Lines(part) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
		outputs = append(outputs, lines)
	}
	return outputs
}

func comparePage(t *testing.T, p *page, outputs [][]string) {
	t.Helper()
	for i, e := range p.examples {
		if want := p.lines[e.from:e.to]; !matches(warningsFirst(want), warningsFirst(outputs[i])) {
			t.Errorf("%s:%d: $ %s\nprinted:\n%s\nbut the page has (-update rewrites it):\n%s",
				p.path, e.line, e.text, strings.Join(outputs[i], "\n"), strings.Join(want, "\n"))
		}
	}
}

// warningsFirst settles the race between one stage's warning and a later stage's rows.
func warningsFirst(lines []string) []string {
	var warnings, others []string
	for _, line := range lines {
		if strings.Contains(line, ": warning: ") {
			warnings = append(warnings, line)
		} else {
			others = append(others, line)
		}
	}
	return append(warnings, others...)
}

func rewritePage(t *testing.T, p *page, outputs [][]string) {
	t.Helper()
	lines := slices.Clone(p.lines)
	for i, e := range slices.Backward(p.examples) {
		if old := p.lines[e.from:e.to]; !matches(old, outputs[i]) {
			lines = slices.Replace(lines, e.from, e.to, abridged(old, outputs[i])...)
		}
	}
	if err := os.WriteFile(p.path, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
}

func definitions(t *testing.T) map[string]command.Definition {
	t.Helper()
	sources, err := os.ReadDir("../cmd")
	if err != nil {
		t.Fatal(err)
	}
	programs := map[string]command.Definition{}
	for _, source := range sources {
		if programs[source.Name()], err = command.Define(filepath.Join(testbin.Dir(t), source.Name())); err != nil {
			t.Fatal(err)
		}
	}
	return programs
}

// checkCall finds the subcommands and flags that one of our programs does not have.
func checkCall(programs map[string]command.Definition, words []string) error {
	if len(words) > 1 && words[0] == "deltapipe" && programs[words[1]].Name != "" {
		words = words[1:]
	}
	called, ours := programs[words[0]]
	for i := 1; ours && i < len(words) && words[i] != "--"; i++ {
		spelled, _, hasValue := strings.Cut(words[i], "=")
		if strings.HasPrefix(spelled, "-") && strings.Trim(spelled, "-.0123456789") != "" {
			found := slices.IndexFunc(called.Flags, func(f command.FlagDefinition) bool { return slices.Contains(f.Spellings, spelled) })
			if found < 0 {
				return fmt.Errorf("%s has no flag %s", called.Name, spelled)
			}
			if called.Flags[found].Value != "" && !hasValue {
				i++
			}
		} else if len(called.Commands) > 0 {
			found := slices.IndexFunc(called.Commands, func(sub command.Definition) bool { return sub.Name == words[i] })
			if found < 0 {
				return fmt.Errorf("%s has no command %q", called.Name, words[i])
			}
			called = called.Commands[found]
		}
	}
	return nil
}

func TestCheckCall(t *testing.T) {
	programs := definitions(t)
	for call, valid := range map[string]bool{
		"deltapipe nu --top 3 a": true, "deltapipe nu --tpo 3": false, "curl --anything": true,
		"deltapipe compact --db -x": true, "deltapipe compact --top 3": false, "deltapipe compcat": false,
	} {
		if err := checkCall(programs, strings.Fields(call)); (err == nil) != valid {
			t.Errorf("%s: %v", call, err)
		}
	}
}
