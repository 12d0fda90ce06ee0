package source

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// A Commit is one version of a file in git.
type Commit struct {
	Hash, blob string
	File       string // its name in this commit, from the top of the repository
	Time       stream.Time
	// NotBefore is the latest date of the commits up to this one.
	NotBefore stream.Time

	status byte   // git's letter for the change, such as R for renamed
	isFile bool   // and no link or submodule
	source string // the file that it was renamed or copied from

	// These are known only of the oldest.
	shallow  bool   // the clone lacks older commits
	replaces string // a file of the same type that the commit removed
}

// Source returns the version as a snapshot.
func (c *Commit) Source(read func(use func(io.Reader) error) error) Source {
	return Source{Name: fmt.Sprintf("%s in commit %.12s", c.File, c.Hash), Read: read, Commit: c, Stored: func(feed *ledger.Feed) {
		feed.SetPosition(c.File, c.Hash)
	}}
}

// logFlags spell out whatever git's configuration could otherwise change.
var logFlags = []string{
	"-c", "diff.orderFile=" + os.DevNull, "-c", "diff.relative=false",
	"-c", "log.follow=false", "log", "--first-parent", "--diff-merges=first-parent", "--root",
	"--raw", "-z", "--format=%H %ct", "--encoding=UTF-8", "--no-abbrev", "--no-show-signature", "--no-color",
}

// changes lists the first-parent commits that changed a file under any of its names, the newest first.
func (r *Repository) changes(file string) (all []Commit, err error) {
	for from, pathspec := "HEAD", ":(literal)"+file; ; {
		log, err := r.output(slices.Concat(logFlags, []string{"--follow", "--find-renames", "-l1000", from, "--", pathspec})...)
		if err != nil {
			return nil, err
		}
		commits, err := parseLog(log)
		if err != nil {
			return nil, err
		}
		// git also follows a copy to its original, but that is another file, which lives on.
		copied := slices.IndexFunc(commits, func(c Commit) bool { return c.status == 'C' })
		if copied < 0 {
			return append(all, commits...), nil
		}
		all = append(all, commits[:copied+1]...)
		from, pathspec = commits[copied].Hash+"^", ":(top,literal)"+commits[copied].File
	}
}

// parseLog reads fields that end in NUL: a commit, and then a change and its one or two paths.
func parseLog(log string) (commits []Commit, err error) {
	var current Commit
	for fields := strings.Split(log, "\x00"); len(fields) > 0; fields = fields[1:] {
		switch words := strings.Fields(fields[0]); {
		case len(words) == 0:
		case len(words) == 2:
			seconds, _ := strconv.ParseInt(words[1], 10, 40)
			current = Commit{Hash: words[0], Time: stream.Time(seconds) * stream.Second}
		case len(words) == 5 && len(fields) > 2:
			c := current
			c.blob, c.status, fields = words[3], words[4][0], fields[1:]
			c.isFile = strings.HasPrefix(words[1], "100") || c.status == 'D' && strings.HasPrefix(words[0], ":100")
			if c.status == 'R' || c.status == 'C' {
				c.source, fields = fields[0], fields[1:]
			}
			c.File = fields[0]
			commits = append(commits, c)
		default:
			return nil, fmt.Errorf("git log printed %.80q, which is not understood", fields[0])
		}
	}
	return commits, nil
}

// isOneFile tells the changes of a file, newest first, from those that git lists for a directory.
func isOneFile(file string, changes []Commit) bool {
	name := changes[0].File
	isFile := path.Base(name) == path.Base(file)
	for _, c := range changes {
		isFile = isFile && c.File == name
		if c.status == 'R' {
			name = c.source
		}
	}
	return isFile
}

// replacedBy returns the one file with c's extension that c's commit removed, if there is just one.
// A file that is renamed and mostly rewritten at once looks like that.
func (r *Repository) replacedBy(c Commit) string {
	// This fails for the first commit of all, which removes nothing.
	names, _ := r.output("diff-tree", "-r", "-z", "--name-only", "--find-renames", "--diff-filter=D", c.Hash+"^", c.Hash, "--", ":(top)")
	removed := slices.DeleteFunc(strings.Split(names, "\x00"), func(name string) bool { return name == "" || path.Ext(name) != path.Ext(c.File) })
	if len(removed) != 1 {
		return ""
	}
	return removed[0]
}
