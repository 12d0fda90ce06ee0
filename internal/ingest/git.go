package ingest

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// A Repository reads the versions of one file, all through one git process.
type Repository struct {
	dir     string
	env     []string
	commits []commit // the oldest first

	reader   *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

// OpenRepository lists the first-parent commits that changed a file, following its renames.
// If dir is empty, git finds the repository as usual, and so obeys GIT_DIR.
func OpenRepository(dir, file string, warn fault.Warn) (*Repository, error) {
	r := &Repository{dir: cmp.Or(dir, ".")}
	if err := r.setEnvironment(dir != ""); err != nil {
		return nil, err
	}
	changes, err := r.changes(file)
	if err != nil {
		return nil, fmt.Errorf("cannot list the history of %s in %s (--repo names the repository): %w", file, r.dir, err)
	}
	for _, c := range slices.Backward(changes) {
		if c.status != 'D' {
			r.commits = append(r.commits, c)
		}
	}
	if len(r.commits) == 0 {
		return nil, fmt.Errorf("no commit in %s has a file %s; give its path from that directory", r.dir, file)
	}
	if err := checkOneFile(file, changes); err != nil {
		return nil, err
	}
	if newest := changes[0]; newest.status == 'D' {
		warn.Printf("commit %.12s removed %s, and its records stay as they last were; if it was renamed, give its new name", newest.hash, newest.file)
	}
	shallow, _ := r.output("rev-parse", "--is-shallow-repository")
	r.commits[0].shallow, r.commits[0].replaces = shallow == "true\n", r.replacedBy(r.commits[0])
	return r, nil
}

// setEnvironment drops the variables that change what a path means and,
// if the repository was named, those that describe another one.
func (r *Repository) setEnvironment(named bool) error {
	dropped := []string{"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"}
	if named {
		local, err := exec.Command("git", "rev-parse", "--local-env-vars").Output()
		if err != nil {
			return explainGit(err)
		}
		// These two carry the user's own settings, such as safe.directory. git too keeps them when it enters a submodule.
		dropped = append(dropped, slices.DeleteFunc(strings.Fields(string(local)), func(name string) bool {
			return name == "GIT_CONFIG_COUNT" || name == "GIT_CONFIG_PARAMETERS"
		})...)
	}
	r.env = slices.DeleteFunc(append(os.Environ(), "GIT_TERMINAL_PROMPT=0"), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(dropped, name)
	})
	return nil
}

func (r *Repository) git(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-C", r.dir}, args...)...)
	cmd.Env = r.env
	return cmd
}

func (r *Repository) output(args ...string) (string, error) {
	out, err := r.git(args...).Output()
	if err != nil {
		return "", explainGit(err)
	}
	return string(out), nil
}

// explainGit passes on all that git said, since its later lines often hold the cure.
func explainGit(err error) error {
	failed, ran := errors.AsType[*exec.ExitError](err)
	if !ran {
		return fmt.Errorf("--git needs the git program: %w", err)
	}
	said := strings.ReplaceAll(strings.TrimSpace(string(failed.Stderr)), "\t", "    ")
	return fmt.Errorf("git says: %s", cmp.Or(said, failed.Error()))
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
