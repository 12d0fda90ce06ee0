package statefile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rowsOf(f *File) (map[string]string, error) {
	rows := map[string]string{}
	return rows, f.Each(func(_ string, key, value []byte) error {
		rows[string(key)] = string(value)
		return nil
	}, "t")
}

func TestKeysOfAnyLengthComeBack(t *testing.T) {
	dir, long := t.TempDir(), strings.Repeat("k", 40_000)
	f, err := Open(dir, "test")
	must(t, err)
	must(t, f.Commit(Edits{"t": {"a": []byte("1"), "b": []byte("2"), long + "a": []byte("3"), long + "b": []byte("4"), long[:longKey]: []byte("5")}}))
	must(t, f.Commit(Edits{"t": {"a": nil, "b": []byte("6"), long + "a": nil, "never": nil}}))
	got, err := rowsOf(Look(dir, "test"))
	if want := map[string]string{"b": "6", long + "b": "4", long[:longKey]: "5"}; err != nil || !maps.Equal(got, want) {
		t.Fatalf("got %.20q and %v", got, err)
	}
	if _, err := Open(dir, "test"); err == nil || !strings.Contains(err.Error(), "another test is using") {
		t.Fatalf("a second writer got %v", err)
	}
	must(t, f.Close())
}

func TestDamageIsNeverReadAsData(t *testing.T) {
	f, err := Open(t.TempDir(), "test")
	must(t, err)
	edits := Edits{}
	for i := range 300 {
		edits.Set("t", fmt.Sprint("key", i), fmt.Append(nil, "value", i))
	}
	must(t, errors.Join(f.Commit(edits), f.Close()))
	want, err := rowsOf(f)
	must(t, err)
	whole, err := os.ReadFile(f.path)
	must(t, err)
	noticed := 0
	check := func(what string, at int, damaged []byte) {
		dir := t.TempDir()
		must(t, os.WriteFile(dir+"/test.db", damaged, 0o600))
		if got, err := rowsOf(Look(dir, "test")); errors.Is(err, ErrDamaged) {
			noticed++
		} else if err != nil || !maps.Equal(got, want) {
			t.Errorf("%s at %d: got %d rows and %v", what, at, len(got), err)
		}
	}
	for at := 0; at < len(whole); at += 2048 {
		check("cut", at, whole[:at])
	}
	// bbolt takes damage to the first two pages for a torn commit, and goes back to the one before.
	for at := 2 * os.Getpagesize(); at < len(whole); at += 211 {
		flipped := slices.Clone(whole)
		flipped[at] ^= 4
		check("flip", at, flipped)
	}
	if noticed < 20 {
		t.Fatalf("only %d kinds of damage were noticed", noticed)
	}
}

func TestAStateIsForItsDirectorysOwnerAlone(t *testing.T) {
	dir, owner := t.TempDir(), os.Getuid()
	if owner == 0 {
		owner = 65534
	}
	must(t, os.Chown(dir, owner, -1))
	f, err := Open(dir, "test")
	must(t, err)
	must(t, f.Close())
	for _, name := range []string{"test.db", "test.lock"} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if uid := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode().Perm() != 0o600 || uid != owner {
			t.Errorf("%s has mode %v and owner %d", name, info.Mode(), uid)
		}
	}
}
