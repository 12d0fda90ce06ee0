package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
)

var must = streamtest.Must

func writeNew(w io.Writer) error {
	_, err := io.WriteString(w, "new")
	return err
}

func TestAFailureLeavesOnlyTheOldFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rows.csv")
	must(t, os.WriteFile(file, []byte("old"), 0o600))
	err := File(file, func(w io.Writer) error { return errors.Join(writeNew(w), syscall.ENOSPC) })
	content, _ := os.ReadFile(file)
	if all, _ := os.ReadDir(filepath.Dir(file)); !errors.Is(err, syscall.ENOSPC) || string(content) != "old" || len(all) != 1 {
		t.Errorf("got %v, with %q in the file and %v in its directory", err, content, all)
	}
}

func TestAFileIsReplacedWholeBehindItsLink(t *testing.T) {
	file, link := filepath.Join(t.TempDir(), "chart.svg"), filepath.Join(t.TempDir(), "latest.svg")
	must(t, errors.Join(os.WriteFile(file, []byte("old"), 0o600), os.Symlink(file, link)))
	reader, err := os.Open(file)
	must(t, err)
	must(t, File(link, writeNew))
	old, _ := io.ReadAll(reader)
	must(t, reader.Close())
	content, _ := os.ReadFile(file)
	stat, err := os.Stat(file)
	must(t, err)
	if string(old) != "old" || string(content) != "new" || stat.Mode() != 0o600 {
		t.Errorf("a reader of the old file got %q, and the new one has %q and mode %v", old, content, stat.Mode())
	}
}

func TestAPipeIsWrittenTo(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe.svg")
	must(t, syscall.Mkfifo(pipe, 0o600))
	reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	must(t, File(pipe, writeNew))
	if content, _ := io.ReadAll(reader); string(content) != "new" {
		t.Errorf("the pipe got %q", content)
	}
	must(t, reader.Close())
}

func TestAnOpenLogIsAddedTo(t *testing.T) {
	name := filepath.Join(t.TempDir(), "log")
	must(t, os.WriteFile(name, []byte("old "), 0o600))
	log, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	must(t, File(fmt.Sprint("/dev/fd/", log.Fd()), writeNew))
	must(t, log.Close())
	if content, _ := os.ReadFile(name); string(content) != "old new" {
		t.Errorf("the log has %q", content)
	}
}

func TestCheckFindsWhatCannotBeWrittenAndChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, errors.Join(os.WriteFile("old", []byte("old"), 0o600), os.Mkdir("dir", 0o700), syscall.Mkfifo("pipe", 0o600)))
	for path, want := range map[string]error{
		"new": nil, "old": nil, "pipe": nil, "dir": syscall.EISDIR, "nowhere/new": syscall.ENOENT, "old/new": syscall.ENOTDIR,
	} {
		if err := Check(path); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
	content, _ := os.ReadFile("old")
	if all, _ := os.ReadDir("."); string(content) != "old" || len(all) != 3 {
		t.Errorf("the file has %q, and its directory %v", content, all)
	}
}
