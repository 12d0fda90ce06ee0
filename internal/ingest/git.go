package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A commit is one version of a file in git.
type commit struct {
	hash, blob string
	file       string // from the top of the repository
	time       stream.Time
	shallow    bool // it is the oldest, in a clone that lacks older ones
}

// A Repository reads the versions of one file, all through one git process.
type Repository struct {
	dir     string
	commits []commit

	reader   *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

func (r *Repository) git(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-C", r.dir, "--literal-pathspecs", "-c", "log.follow=false", "-c", "diff.relative=false"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0")
	return cmd
}

// OpenRepository lists the first-parent commits that changed a file, the oldest first.
func OpenRepository(dir, file string, warn fault.Warn) (*Repository, error) {
	r := &Repository{dir: dir}
	log, err := r.git("log", "--first-parent", "--diff-merges=first-parent", "--root", "--reverse", "--no-show-signature", "--no-color",
		"--raw", "--no-abbrev", "--no-renames", "-z", "--format=%H %ct", "HEAD", "--", file).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		reason, _, _ := strings.Cut(strings.TrimSpace(string(failed.Stderr)), "\n")
		return nil, fmt.Errorf("git cannot list the history of %s in %s: %s; --repo names the repository", file, dir, reason)
	} else if err != nil {
		return nil, fmt.Errorf("--git needs the git program: %w", err)
	}
	if err := r.parseLog(log, warn); err != nil {
		return nil, err
	}
	if len(r.commits) == 0 {
		return nil, fmt.Errorf("no commit in %s has a file %s; give its path from that directory", dir, file)
	}
	if slices.ContainsFunc(r.commits, func(c commit) bool { return c.file != r.commits[0].file || path.Base(c.file) != path.Base(file) }) {
		return nil, fault.Usage("%s is a directory in git; name one file, such as %s", file, r.commits[0].file)
	}
	shallow, _ := r.git("rev-parse", "--is-shallow-repository").Output()
	r.commits[0].shallow = string(shallow) == "true\n"
	return r, nil
}

// parseLog reads fields that end in NUL: a commit, and then a change and its path.
func (r *Repository) parseLog(log []byte, warn fault.Warn) error {
	var current commit
	fields := bytes.Split(log, []byte{0})
	for i := 0; i < len(fields); i++ {
		switch words := strings.Fields(string(fields[i])); {
		case len(words) == 0:
		case len(words) == 2:
			seconds, _ := strconv.ParseInt(words[1], 10, 40)
			current = commit{hash: words[0], time: stream.Time(seconds) * stream.Second}
		case len(words) == 5 && i+1 < len(fields):
			i++
			if current.blob, current.file = words[3], string(fields[i]); words[4] != "D" {
				r.commits = append(r.commits, current)
			} else if len(fields)-i <= 2 {
				warn.Printf("commit %.12s removed %s; its records stay as they last were", current.hash, current.file)
			}
		default:
			return fmt.Errorf("git log printed %.80q, which is not understood", fields[i])
		}
	}
	return nil
}

// Origins returns every version.
func (r *Repository) Origins() []Origin {
	origins := make([]Origin, len(r.commits))
	for i := range r.commits {
		c := &r.commits[i]
		origins[i] = Origin{Name: fmt.Sprintf("%s in commit %.12s", c.file, c.hash), commit: c, open: func() (io.ReadCloser, error) { return r.open(c.blob) }}
	}
	return origins
}

func (r *Repository) start() (err error) {
	cmd := r.git("cat-file", "--batch")
	if r.requests, err = cmd.StdinPipe(); err != nil {
		return err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r.reader, r.replies = cmd, bufio.NewReaderSize(replies, 64<<10)
	return nil
}

func (r *Repository) open(blob string) (io.ReadCloser, error) {
	if r.reader == nil {
		if err := r.start(); err != nil {
			return nil, fatal{err}
		}
	}
	_, err := fmt.Fprintln(r.requests, blob)
	header := ""
	if err == nil {
		header, err = r.replies.ReadString('\n')
	}
	words := strings.Fields(header)
	if err != nil || len(words) != 3 {
		return nil, fatal{fmt.Errorf("git cannot read the object %s; run git fsck", blob)}
	}
	size, err := strconv.ParseInt(words[2], 10, 64)
	return &blobReader{io.LimitedReader{R: r.replies, N: size}}, err
}

type blobReader struct{ io.LimitedReader }

// Close moves on to git's next reply.
func (b *blobReader) Close() error {
	if _, err := io.CopyN(io.Discard, b.R, b.N+1); err != nil {
		return fatal{errors.New("git stopped in the middle of an object; run git fsck")}
	}
	return nil
}

// Close ends the git process. Whatever mattered of its output has been checked.
func (r *Repository) Close() {
	if r.reader != nil {
		_ = r.requests.Close()
		_ = r.reader.Wait()
	}
}
