package input

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"sync"
)

var (
	// angledHeader matches the start of a table such as <DATE>,<CLOSE> or <18,18-65.
	angledHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^<=?[^<>=!?]*>? *[,;\t|]`) })
	htmlTag      = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)<(?:!doctype html|html|head|body|h1|p|br|pre|div|center|script|meta)[ >]`)
	})
	// wrappedJSON matches JSON below a comment or a Markdown fence.
	wrappedJSON = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:(?://|/\\*|#|```).*\\s+)+[\\[{]") })
	yamlStart   = sync.OnceValue(func() *regexp.Regexp {
		const skipped, entry = `(?:\s*#.*\n)*\s*`, `(?:- .*|[\w.-]+:(?: .*)?)\r?(?:\n|$)`
		return regexp.MustCompile(`^` + skipped + `(?:%YAML|---\s|` + entry + skipped + entry + `)`)
	})
)

// checkMarkup names the format of a text that starts with <, unless it is a table.
func checkMarkup(start []byte, options Options) error {
	line, _, _ := bytes.Cut(start, []byte("\n"))
	line = bytes.TrimSpace(line)
	switch {
	case angledHeader().Match(line) || slices.Contains(options.Table.Columns, string(line)):
		return nil
	case bytes.HasPrefix(line, []byte("<<<<<<< ")):
		return errors.New("it starts with the marker of a merge conflict; resolve that, or pass over this version with --skip-bad")
	case htmlTag().Match(start):
		return errors.New("it is an HTML page, not JSON or CSV; the server probably sent an error, which curl -f would have caught")
	case options.IsTable() && !bytes.HasPrefix(line, []byte("<?")) && !bytes.Contains(start, []byte("</")):
		return nil
	}
	return errors.New("it is XML, not JSON or CSV; unless it is a server's error, convert it first, as with yq -p xml -o json")
}

// otherFormat names the format of a text that could be read neither as JSON nor as a table, or returns nil.
func otherFormat(start []byte) error {
	switch {
	case start == nil:
	case bytes.HasPrefix(start, []byte("version https://git-lfs.github.com/spec/")):
		return errors.New("it is a git LFS pointer, and not the file itself; fetch that with git lfs pull, or pipe the pointer through git lfs smudge")
	case wrappedJSON().Match(start):
		return errors.New("it has a comment or a Markdown fence above its JSON; remove all that is not JSON")
	case yamlStart().Match(start):
		return errors.New("it looks like YAML, not JSON or CSV; convert it first, as with yq -o json, or ask its source for JSON")
	}
	return nil
}
