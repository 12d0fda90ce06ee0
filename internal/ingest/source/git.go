package source

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// A Repository reads the versions of one file or folder, all through one git process.
type Repository struct {
	dir     string
	env     []string
	commits []Commit // the oldest first
	folder  *folder  // nil for one file

	reader   *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

// OpenRepository lists the first-parent commits that changed a file, following its renames, or any file of a folder.
// If dir is empty, git finds the repository as usual, and so obeys GIT_DIR.
func OpenRepository(dir, file string, warn fault.Warn) (*Repository, error) {
	r := &Repository{dir: cmp.Or(dir, ".")}
	if err := r.setEnvironment(dir != ""); err != nil {
		return nil, err
	}
	if err := r.list(file, warn); err != nil {
		return nil, fmt.Errorf("cannot list the history of %s in %s (--repo names the repository): %w", file, r.dir, err)
	}
	if len(r.commits) == 0 {
		return nil, fmt.Errorf("no commit in %s has a file %s; give its path from that directory", r.dir, file)
	}
	shallow, _ := r.output("rev-parse", "--is-shallow-repository")
	r.commits[0].shallow = shallow == "true\n"
	return r, nil
}

func (r *Repository) list(file string, warn fault.Warn) error {
	if kind, _ := r.output("cat-file", "-t", "HEAD:./"+file); kind == "tree\n" {
		return r.openFolder(file, ":(literal)"+file)
	}
	changes, err := r.changes(file)
	switch {
	case err != nil:
		return err
	case len(changes) == 0 && strings.Contains(file, "*"):
		return r.openFolder(file, ":(glob)"+file)
	case len(changes) == 0 || !isOneFile(file, changes): // git keeps no empty folder
		return r.openFolder(file, ":(literal)"+file)
	}
	for _, c := range slices.Backward(changes) {
		if c.status != 'D' {
			r.commits = append(r.commits, c)
		}
	}
	if newest := changes[0]; newest.status == 'D' {
		warn.Printf("commit %.12s removed %s, and its records stay as they last were; if it was renamed, give its new name", newest.Hash, newest.File)
	}
	if len(r.commits) > 0 {
		r.commits[0].replaces = r.replacedBy(r.commits[0])
	}
	return nil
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

// Sources returns every version.
func (r *Repository) Sources() []Source {
	sources := make([]Source, len(r.commits))
	for i := range r.commits {
		c := &r.commits[i]
		sources[i] = c.Source(func(use func(io.Reader) error) error {
			if r.folder != nil {
				return r.readFolder(i, use)
			}
			return r.read(c.blob, use)
		})
	}
	return sources
}

func (r *Repository) start() (err error) {
	if err := r.fetchMissing(); err != nil {
		return err
	}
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

func (r *Repository) read(blob string, use func(io.Reader) error) error {
	if r.reader == nil {
		if err := r.start(); err != nil {
			return Fatal(err)
		}
	}
	_, _ = fmt.Fprintln(r.requests, blob) // if git has gone, there is no reply
	var size int64
	if _, err := fmt.Fscanf(r.replies, blob+" blob %d\n", &size); err != nil {
		return r.unreadable(blob)
	}
	content := &io.LimitedReader{R: r.replies, N: size}
	refusal := use(content)
	if _, err := io.CopyN(io.Discard, r.replies, content.N+1); err != nil {
		return r.unreadable(blob)
	}
	return refusal
}

// unreadable asks git why, since a partial clone may only be cut off from its remote.
func (r *Repository) unreadable(blob string) error {
	_, err := r.output("cat-file", "blob", blob)
	return Fatal(fmt.Errorf("cannot read the object %s: %w", blob, cmp.Or(err, errors.New("git stopped"))))
}

// Close ends the git process. Whatever mattered of its output has been checked.
func (r *Repository) Close() {
	if r.reader != nil {
		_ = r.requests.Close()
		_ = r.reader.Wait()
	}
}
