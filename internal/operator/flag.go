package operator

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/model/tabular"
)

// A Flag is one that an operator takes. In Usage, backquotes mark the name of its value.
type Flag struct {
	Name, Alias string
	Kind        FlagKind
	Usage       string
	// Default says what a Number means when it is not given.
	Default string
	// Unplannable, if set, is why a pipeline with this flag cannot be planned at all.
	Unplannable string
}

// A FlagKind is the kind of value that a flag takes.
type FlagKind uint8

// The kinds of flag.
const (
	Switch FlagKind = iota // takes no value
	Text
	File
	Number
	List // is Text, and may be repeated
)

// Saying returns the flag with the words of one command's help.
func (f Flag) Saying(usage string) Flag {
	f.Usage = usage
	return f
}

// CLI returns the flag as the library takes it.
func (f Flag) CLI() cli.Flag {
	var aliases []string
	if f.Alias != "" {
		aliases = []string{f.Alias}
	}
	switch f.Kind {
	case Switch:
		return &cli.BoolFlag{Name: f.Name, Aliases: aliases, Usage: f.Usage}
	case Number:
		return &cli.IntFlag{Name: f.Name, Aliases: aliases, Usage: f.Usage, DefaultText: f.Default}
	case List:
		return &cli.StringSliceFlag{Name: f.Name, Aliases: aliases, Usage: f.Usage, KeepSpace: true}
	}
	return &cli.StringFlag{Name: f.Name, Aliases: aliases, Usage: f.Usage, TakesFile: f.Kind == File}
}

// The flags that several commands take, so that they are spelled and explained alike.
var (
	DBFlag       = Flag{Name: "db", Kind: File, Usage: "the database `DIR`, s3:// or https:// URL (default: $DELTAPIPE_DB, else ./deltapipe.db)"}
	ClassFlag    = Flag{Name: "class", Kind: List, Usage: "read only this `CLASS`, or those that match a pattern such as 'host-*'"}
	OutputFlag   = Flag{Name: "output", Alias: "o", Kind: File, Usage: "print to `FILE`, which is replaced only once the answer is whole"}
	DryRunFlag   = Flag{Name: "dry-run", Usage: "print what would change, and change nothing"}
	ZoneFlag     = Flag{Name: "tz", Kind: Text, Usage: "read and print times in `ZONE`, such as Europe/Oslo (default: that of an input stream, else $DELTAPIPE_TZ, else UTC)"}
	ShardFlag    = Flag{Name: "shard", Kind: Text, Usage: "take only shard `I/N` of the records, by a hash of their keys"}
	StaleFlag    = Flag{Name: "stale", Kind: Text, Usage: "take a class for unobserved from `DURATION` after a poll until the next, or never (default: the class's own, else five usual intervals)"}
	FormatFlag   = Flag{Name: "format", Kind: Text, Usage: "print as `FORMAT`: " + tabular.All + " (default: by the name of -o, else table on a terminal, else tsv)"}
	RulesFlag    = Flag{Name: "rules", Kind: File, Usage: "read rules from `FILE`, one a line"}
	NoHeaderFlag = Flag{Name: "no-header", Usage: "leave out the line of column names"}
)

// Output returns the file that a value of OutputFlag names, or "" for stdout, which must not be replaced even if it is a file.
func Output(file string) string {
	if file == "-" || file == "/dev/stdout" {
		return ""
	}
	return file
}

// DB returns the database that a value of DBFlag names, which may be empty.
func DB(dir string) string { return cmp.Or(dir, os.Getenv("DELTAPIPE_DB"), "deltapipe.db") }
