package input

import (
	"bufio"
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
		return regexp.MustCompile(`(?is)^(?:<\?.*?\?>\s*|<!--.*?-->\s*)*<(?:!doctype html|html|head|body|title|h1|p|b|br|pre|div|center|script|meta)[ >/]`)
	})
	// wrappedJSON matches JSON below a comment or a Markdown fence.
	wrappedJSON = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:(?://|/\\*|#|```).*\\s+)+[\\[{]") })
	// metricsStart matches the text that Prometheus scrapes.
	metricsStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:# (?:HELP [\w:]+ |TYPE [\w:]+ [a-z]+\s)|[a-z_][\w:]*\{\w+=".*\} \S)`)
	})
	yamlStart = sync.OnceValue(func() *regexp.Regexp {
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
		return errors.New("it is an HTML page, not JSON or CSV; the server probably sent an error or a login form")
	case options.IsTable() && !bytes.HasPrefix(line, []byte("<?")) && !bytes.Contains(start, []byte("</")):
		return nil
	}
	return errors.New("it is XML, not JSON or CSV; unless it is a server's error, add --through xq (from pip install yq) or --through 'yq -p xml -o json' (with the yq that is written in Go)")
}

// otherFormat names the format of a text that is neither JSON nor a table, or returns nil.
func otherFormat(start []byte) error {
	switch {
	case start == nil:
	case bytes.HasPrefix(start, []byte("version https://git-lfs.github.com/spec/")):
		return errors.New("it is a git LFS pointer, and not the file itself; fetch that with git lfs pull, or pipe the pointer through git lfs smudge")
	case wrappedJSON().Match(start):
		return errors.New("it has a comment or a Markdown fence above its JSON; remove all that is not JSON")
	case yamlStart().Match(start):
		return errors.New("it looks like YAML, not JSON or CSV; add --through 'yq .' (from pip install yq) or --through 'yq -o json' (with the yq that is written in Go)")
	}
	return nil
}

// checkMetrics names Prometheus text, which could pass for a table.
func checkMetrics(start []byte) error {
	if start == nil || !metricsStart().Match(start) {
		return nil
	}
	return errors.New(`it is Prometheus text, not JSON or CSV; make a table of series and values with ` +
		`--through "sed -nE 's/^([^#{ ]+(\{.*\})?) +([^ ]+).*/\1\t\3/p'" --format tsv --id column1`)
}

// checkBinary names a format that is no text, by its first bytes.
func checkBinary(in *bufio.Reader) error {
	switch magic, _ := in.Peek(4); string(magic) {
	case "\xfd7zX":
		return errors.New("it is an xz file; add --through 'xz -d' (gzip, bzip2 and zstd are read as they are)")
	case "PK\x03\x04":
		return errors.New("it is an xlsx or zip file; add --through 'in2csv -f xlsx' (from csvkit), or --through funzip")
	case "\xd0\xcf\x11\xe0":
		return errors.New("it is an xls file; add --through 'in2csv -f xls' (from csvkit)")
	case "PAR1":
		// A table may have a column of that name. In Parquet, the first field of a Thrift structure follows.
		if start, _ := in.Peek(5); string(start) == "PAR1\x15" {
			return errors.New(`it is a Parquet file, not JSON or CSV; convert it first, as with duckdb -json -c "FROM 'FILE'"`)
		}
	}
	return nil
}
