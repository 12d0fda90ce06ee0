package history_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

func TestAnyFlippedByteGivesAnErrorOrTheRightAnswer(t *testing.T) {
	inEachFormat(t, testAnyFlippedByteGivesAnErrorOrTheRightAnswer)
}

func testAnyFlippedByteGivesAnErrorOrTheRightAnswer(t *testing.T, polled func(testing.TB, int) string) {
	t.Parallel()
	const polls = 7
	dir := polled(t, polls)
	for path, content := range files(t, dir) {
		if isReceipt(path) {
			continue // only a repair reads it
		}
		file, err := os.OpenFile(filepath.Join(dir, path), os.O_WRONLY, 0)
		must(t, err)
		for i := 0; i < len(content); i += every(17) {
			original := content[i]
			_, err := file.WriteAt([]byte{original ^ 1<<(i%8)}, int64(i))
			must(t, err)
			for _, from := range []int{0, polls - 1} {
				got, _, err := tauOutput(tau.Query{Dir: dir, From: new(at(from))})
				want := expected(from, polls)
				if err == nil && got != want || err != nil && (!strings.HasPrefix(want, got) || !strings.Contains(err.Error(), path)) {
					t.Fatalf("byte %d of %s: %v\n%s", i, path, err, got)
				}
			}
			if found, err := repair.Check(dir, t.Errorf); len(found) != 1 || !strings.HasSuffix(found[0].File, path) {
				t.Fatalf("byte %d of %s: check found %v, %v", i, path, found, err)
			}
			_, err = file.WriteAt([]byte{original}, int64(i))
			must(t, err)
		}
		must(t, file.Close())
	}
}

func flip(offset func(size int) int) func([]byte) []byte {
	return func(content []byte) []byte {
		content = bytes.Clone(content)
		content[offset(len(content))] ^= 0x10
		return content
	}
}

func TestRepair(t *testing.T) {
	inEachFormat(t, testRepair)
}

func testRepair(t *testing.T, polled func(testing.TB, int) string) {
	const polls = 20
	original := files(t, polled(t, polls))
	var (
		missing      = func([]byte) []byte { return nil }
		inCheckpoint = flip(func(int) int { return 20 })
		inDeltas     = flip(func(size int) int { return 180 + size/20 })
		atEnd        = flip(func(size int) int { return size - 9 })
	)
	for name, c := range map[string]struct {
		files    string // a pattern
		damage   func([]byte) []byte
		lossless bool
	}{
		"a checkpoint":                 {"a/000002-*", inCheckpoint, true},
		"the first checkpoint":         {"a/000001-*", inCheckpoint, true},
		"the open checkpoint":          {"a/*.jsonl", inCheckpoint, true},
		"an index":                     {"a/000002-*", atEnd, true},
		"one copy of the manifest":     {"manifest.json", atEnd, true},
		"the whole manifest":           {"manifest.json", missing, true},
		"the manifest and its receipt": {"*.json", missing, true},
		"the notes":                    {"a/notes-*", atEnd, true},
		"some deltas":                  {"a/000002-*", inDeltas, false},
		"half a file":                  {"a/000002-*", func(content []byte) []byte { return content[:150] }, false},
		"a missing segment":            {"a/000002-*", missing, false},
		"the first two segments":       {"a/00000[12]-*", missing, false},
		"the open deltas":              {"a/*.jsonl", atEnd, false},
		"the open segment":             {"a/*.jsonl", missing, false},
		"a whole class":                {"a/*", missing, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir, damaged := filepath.Join(t.TempDir(), "db"), maps.Clone(original)
			for path := range original {
				if hit, _ := filepath.Match(c.files, path); hit {
					damaged[path] = c.damage(original[path])
				}
			}
			maps.DeleteFunc(damaged, func(_ string, content []byte) bool { return content == nil })
			restore(t, dir, damaged)
			if found, err := repair.Check(dir, t.Errorf); len(found) == 0 {
				t.Fatalf("check found nothing: %v", err)
			}
			reports := ""
			must(t, small(dir, quickDisk{}).Repair(func(format string, args ...any) { reports += fmt.Sprintf(format+"\n", args...) }))
			checkClean(t, dir)
			kept := slices.Collect(maps.Values(files(t, dir)))
			for path, content := range damaged {
				if path != "manifest.json" && !isReceipt(path) && !slices.ContainsFunc(kept, func(other []byte) bool { return bytes.Equal(content, other) }) {
					t.Errorf("%s was not kept", path)
				}
			}
			if strings.Contains(reports, "lost its changes") == c.lossless {
				t.Errorf("repair said:\n%s", reports)
			}
			checkAnswers(t, dir, polls, c.lossless)
		})
	}
}

// checkAnswers wants each moment to be right or to come with a warning, and the history to be continuous.
func checkAnswers(t *testing.T, dir string, polls int, lossless bool) {
	must(t, poll(small(dir, quickDisk{}), polls))
	must(t, poll(small(dir, quickDisk{}), polls+1))
	truth, repaired := streamtest.Parse(t, expected(0, polls+2)), streamtest.Parse(t, history(t, dir))
	warned := 0
	for n := range polls + 2 {
		got, warnings, err := tauOutput(tau.Query{Dir: dir, At: new(at(n))})
		must(t, err)
		state := streamtest.StateAt(streamtest.Parse(t, got), at(n))
		if strings.Contains(warnings, "to damage") && n <= polls {
			warned++
		} else if !reflect.DeepEqual(state, streamtest.StateAt(truth, at(n))) || warnings != "" {
			t.Errorf("poll %d is %v, with the warnings %q", n, state, warnings)
		}
		if !reflect.DeepEqual(state, streamtest.StateAt(repaired, at(n))) {
			t.Errorf("the history disagrees with the checkpoint at poll %d", n)
		}
	}
	if (warned == 0) != lossless {
		t.Errorf("%d moments got a warning", warned)
	}
}

func TestARepairThatFailsCanBeRunAgain(t *testing.T) {
	inEachFormat(t, testARepairThatFailsCanBeRunAgain)
}

func testARepairThatFailsCanBeRunAgain(t *testing.T, polled func(testing.TB, int) string) {
	t.Parallel()
	const polls = 12
	dir := polled(t, polls)
	damaged := files(t, dir)
	for path, content := range damaged {
		if strings.HasPrefix(path, "a/000002-") || strings.HasPrefix(path, "B/") && strings.HasSuffix(path, ".jsonl") {
			damaged[path] = content[:100]
		}
	}
	for failAt, failed := 1, true; failed; failAt += every(5) {
		restore(t, dir, damaged)
		failed = small(dir, newSimulatedDisk(dir, failAt, true)).Repair(quiet) != nil
		must(t, small(dir, quickDisk{}).Repair(quiet))
		checkClean(t, dir)
		checkAnswers(t, dir, polls, false)
	}
}

func TestAMissingSegmentIsNamedWithItsTimes(t *testing.T) {
	inEachFormat(t, testAMissingSegmentIsNamedWithItsTimes)
}

func testAMissingSegmentIsNamedWithItsTimes(t *testing.T, polled func(testing.TB, int) string) {
	dir := polled(t, 20)
	paths, _ := filepath.Glob(filepath.Join(dir, "a", "000002-*"))
	must(t, os.Remove(paths[0]))
	_, _, err := tauOutput(tau.Query{Dir: dir})
	name := "a/" + filepath.Base(paths[0])
	if want := name + " is missing, which affects 2024-01-01T00:02:00Z to 2024-01-01T00:08:00Z"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
	if got, _, err := tauOutput(tau.Query{Dir: dir, From: new(at(15))}); err != nil || got != expected(15, 20) {
		t.Errorf("a later window got %v\n%s", err, got)
	}
	if _, _, err := tauOutput(tau.Query{Dir: dir, Filter: tau.Filter{Classes: []string{"B"}}}); err != nil {
		t.Errorf("another class got %v", err)
	}
}

func TestRepairNeverTakesOneSegmentForAnother(t *testing.T) {
	inEachFormat(t, testRepairNeverTakesOneSegmentForAnother)
}

func testRepairNeverTakesOneSegmentForAnother(t *testing.T, polled func(testing.TB, int) string) {
	const polls = 20
	original := files(t, polled(t, polls))
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(original)), func(name string) bool { return !strings.HasPrefix(name, "a/0") })
	dir := filepath.Join(t.TempDir(), "db")
	for i, target := range names {
		for _, source := range names {
			if testing.Short() && i != 1 {
				break
			}
			for _, cut := range []int{0, 20} { // without its index, only its times tell
				if source == target {
					continue
				}
				mixed := maps.Clone(original)
				mixed[target] = original[source][:len(original[source])-cut]
				restore(t, dir, mixed)
				must(t, small(dir, quickDisk{}).Repair(quiet))
				checkClean(t, dir)
				checkAnswers(t, dir, polls, false)
			}
		}
	}
}

func TestANamesakeOfFormat1EndsTooEarly(t *testing.T) {
	dir, early := polled(t, 3), polled(t, 2)
	for _, place := range []string{dir, early} {
		must(t, errors.Join(small(place, quickDisk{}).Compact(), dbtest.ToFormat1(place)))
	}
	const name = "B/000001-20240101T000000Z.jsonl.zst"
	must(t, os.WriteFile(filepath.Join(dir, name), files(t, early)[name], 0o666))
	if _, _, err := tauOutput(tau.Query{Dir: dir}); !strings.Contains(fmt.Sprint(err), "is not the file that this database stored") {
		t.Errorf("got %v", err)
	}
}
