package history_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func write(t *testing.T, dir string, change func(*ledger.Class) error) {
	t.Helper()
	must(t, small(dir, quickDisk{}).change("u", change))
}

func TestEraseLeavesNoByte(t *testing.T) {
	const key = "u:Ålice \"<\u2028\t"
	dir := filepath.Join(t.TempDir(), "db")
	for n := range 40 {
		write(t, dir, func(c *ledger.Class) error {
			c.Notes = ledger.Notes{Seen: map[string]stream.Time{key: at(n)}, Totals: map[string]map[string]string{key: {"n": "SECRET"}}}
			return errors.Join(c.Put(at(n), key, fmt.Appendf(nil, `{"card":"SECRET%d"}`, n)), c.Put(at(n), "u:bob", fmt.Appendf(nil, `{"n":%d}`, n)), c.Poll(at(n)))
		})
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "u", "[0n]*"))
	for _, path := range []string{paths[1], paths[len(paths)-2], paths[len(paths)-1]} { // sealed, open and the notes
		content, _ := os.ReadFile(path)
		content[len(content)/3] ^= 1
		must(t, os.WriteFile(path, content, 0o666))
	}
	must(t, small(dir, quickDisk{}).Repair(quiet))
	write(t, dir, func(c *ledger.Class) error {
		c.Notes.Seen = map[string]stream.Time{key: at(40), "u:bob": at(40)}
		return c.Poll(at(40))
	})
	content, _ := os.ReadFile(paths[0])
	must(t, os.WriteFile(paths[0]+".tmp", content, 0o666))
	must(t, os.WriteFile(filepath.Join(dir, "u", "000099-20300101T000000Z.jsonl"), []byte(`{"torn":"SECRET`), 0o666))
	want := slices.DeleteFunc(strings.SplitAfter(history(t, dir), "\n"), func(line string) bool { return strings.Contains(line, "lice") })
	if holders := strings.Join(filesWith(t, dir, "SECRET"), " "); strings.Count(holders, "damaged.d") < 2 {
		t.Fatalf("before, it is only in %s", holders)
	}

	must(t, small(dir, quickDisk{}).Erase(key, nil))
	if holders := append(filesWith(t, dir, "SECRET"), filesWith(t, dir, "lice")...); len(holders) > 0 {
		t.Errorf("it is still in %v", holders)
	}
	if got := history(t, dir); got != strings.Join(want, "") || len(filesWith(t, dir, `"seen":{"u:bob"`)) != 1 {
		t.Errorf("the rest is\n%s", got)
	}
	checkClean(t, dir)
}

func TestAnErasedIDIsNotGivenOutAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "db")
	write(t, dir, func(c *ledger.Class) error { // as append leaves a copy
		return errors.Join(c.Put(at(0), "u:1", []byte(`{}`)), c.Put(at(0), "u:2", []byte(`{}`)), c.Put(at(0), "u:48151623", []byte(`{}`)))
	})
	for _, key := range []string{"u:48151623", "u:2", "u:1"} {
		must(t, small(dir, quickDisk{}).Erase(key, nil))
	}
	must(t, small(dir, quickDisk{}).Compact())
	write(t, dir, func(c *ledger.Class) error {
		if key := c.NewKey(false); key != "u:3" || c.Len() > 0 {
			t.Errorf("the next key is %s, beside %v", key, c.Keys())
		}
		return nil
	})
}

func TestErasingAPathUnderAnyRules(t *testing.T) {
	t.Parallel()
	rules := [][]string{{"ETF"}, {"EAO"}, {"EAV"}, {"/*/*/a/*", "EAO"}, {"/*/*/l[*]", "ETF"}, {"/*/*/l[2]/s", "/*/*/a/s", "ETF"}}
	for seed := range uint64(32 / every(3)) {
		random, dir := rand.New(rand.NewPCG(seed, 1)), filepath.Join(t.TempDir(), "db")
		text := []string{"s", "a.s", "l[*].s", "a"}[seed%4]
		object := func(holder string) string {
			fields := []string{fmt.Sprintf(`"v":%d`, random.IntN(2)), fmt.Sprintf(`"s":"%s %d"`, holder, random.IntN(2))}
			return strings.Join(slices.DeleteFunc(fields, func(string) bool { return random.IntN(3) == 0 }), ",")
		}
		const polls = 25
		var wholes [polls][]byte
		ruled := map[stream.Time]bool{}
		for n := range polls {
			if parts := [4]string{object("at s"), object("at a.s"), object("at l[*].s"), object("at l[*].s")}; n == 0 || random.IntN(8) > 0 {
				wholes[n] = fmt.Appendf(nil, `{"a":{%s},"l":[{%s},{%s}]%s}`, parts[1], parts[2], parts[3], strings.TrimSuffix(","+parts[0], ","))
				if wholes[n-min(n, 1)] != nil && n > 0 && random.IntN(2) == 0 { // a change to one place only
					wholes[n], _ = value.Set(wholes[n-1], stream.Path{{Field: "a"}}, []byte("{"+parts[1]+"}"))
				}
			}
			write(t, dir, func(c *ledger.Class) error {
				if random.IntN(5) == 0 {
					chosen, _ := partition.Parse(rules[random.IntN(len(rules))]...)
					must(t, c.SetRules(at(n), chosen, func(string) bool { return false }))
					ruled[at(n)] = true
				}
				if wholes[n] != nil {
					must(t, c.Put(at(n), "u:1", wholes[n]))
				} else if c.Has("u:1") {
					must(t, c.Delete(at(n), "u:1"))
				}
				return c.Poll(at(n))
			})
		}
		path, err := record.ParsePatternSelector(text)
		must(t, err)
		must(t, small(dir, quickDisk{}).Erase("u:1", path))
		if holders := filesWith(t, dir, "at "+text); len(holders) > 0 {
			t.Fatalf("seed %d: %s is still in %v", seed, text, holders)
		}
		events, live := streamtest.Parse(t, history(t, dir)), record.Table{}
		valueOf := func(r *record.Record) []byte {
			if r == nil {
				return nil
			}
			whole, _ := r.Value()
			return value.Canonical(whole)
		}
		for n, whole := range wholes {
			for ; len(events) > 0 && events[0].Time <= at(n); events = events[1:] {
				e, before := events[0], valueOf(live["u:1"])
				if live.Apply(e); e.Op == stream.Update && (len(e.Set)+len(e.Unset) == 0 || !ruled[e.Time] && bytes.Equal(before, valueOf(live["u:1"]))) {
					t.Fatalf("seed %d: the update at poll %d changes nothing", seed, n)
				}
			}
			if whole != nil {
				whole = value.Canonical(value.Remove(whole, path.Path()))
			}
			state, err := read(t, dir).StateAt("u", at(n), &db.Scan{})
			must(t, err)
			if streamed, sought := valueOf(live["u:1"]), valueOf(state.Record("u:1")); !bytes.Equal(streamed, whole) || !bytes.Equal(sought, whole) {
				t.Fatalf("seed %d, poll %d, without %s: got %s and %s, want %s", seed, n, text, streamed, sought, whole)
			}
		}
	}
}

func TestEachStepOfErasingAClassFailsInTurn(t *testing.T) {
	dir := polled(t, 9)
	original := files(t, dir)
	for failAt, over := 1, false; !over; failAt += every(2) {
		restore(t, dir, original)
		disk := newSimulatedDisk(dir, failAt, true)
		disk.seed(original)
		err := small(dir, disk).EraseClass("a")
		over = disk.step < failAt
		for _, left := range []map[string][]byte{files(t, dir), disk.afterPowerCut()} {
			restore(t, dir, left)
			if read(t, dir).Class("a") != nil {
				if got := history(t, dir); got != expected(0, 9) || err == nil {
					t.Fatalf("step %d: %v\n%s", failAt, err, got)
				}
				continue
			}
			must(t, small(dir, quickDisk{}).Repair(t.Errorf))
			must(t, poll(newWriter(dir, db.Options{Disk: quickDisk{}, Warn: t.Errorf}), 10))
			checkClean(t, dir)
			if holders := filesWith(t, dir, `"a:1","set":{"n":8}`); len(holders) > 0 || read(t, dir).Class("a").First != at(10) {
				t.Fatalf("step %d left the class in %v", failAt, holders)
			}
		}
	}
}
