// Package argv sorts a command's words into flags and arguments. The commands and the
// planner both use it, so a stage means the same inside deltapipe run as on a pipe.
package argv

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// A Line is a command line whose flags have been checked.
type Line struct {
	Settings []Setting
	Args     []string
}

// A Setting is one use of a flag.
type Setting struct {
	Flag  cli.Flag
	Value string
	// Word is the index of the word that names the flag.
	Word int
}

// Name returns the flag's name, whichever alias was used.
func (s Setting) Name() string { return s.Flag.Names()[0] }

// An Error is a mistake in the flag at index Word.
type Error struct {
	Word int
	Text string
}

func (e *Error) Error() string { return e.Text }

// ErrHelp is returned if the words ask for help.
var ErrHelp = errors.New("help was asked for")

// Parse reads the words that follow a command's name. Flags may stand anywhere before "--".
func Parse(command string, known []cli.Flag, words []string) (line Line, err error) {
	values := flag.NewFlagSet(command, flag.ContinueOnError)
	for _, f := range known {
		if err := f.Apply(values); err != nil {
			return line, err
		}
	}
	for i := 0; i < len(words); i++ {
		if words[i] == "--" {
			line.Args = append(line.Args, words[i+1:]...)
			break
		}
		if !LooksLikeFlag(words[i]) {
			line.Args = append(line.Args, words[i])
			continue
		}
		spelled, value, attached := strings.Cut(words[i], "=")
		s := Setting{Find(known, spelled), value, i}
		switch {
		case s.Flag == nil:
			return line, s.fail("there is no flag %.50s%s", spelled, suggest(spelled, known, command))
		case s.Flag == cli.HelpFlag:
			return line, ErrHelp
		case attached:
		case !TakesValue(s.Flag):
			s.Value = "true"
		case i+1 == len(words):
			return line, s.fail("%s needs a value; see %s --help", spelled, command)
		default:
			i++
			s.Value = words[i]
		}
		if err := line.add(s, values); err != nil {
			return line, err
		}
	}
	return line, nil
}

func (l *Line) add(s Setting, values *flag.FlagSet) error {
	name := s.Name()
	// Empty is what an unset shell variable gives. Only --null takes it as text to print.
	if s.Value == "" && name != "null" {
		return s.fail("--%s is empty; is a shell variable not set?", name)
	}
	_, repeatable := s.Flag.(*cli.StringSliceFlag)
	differs := func(earlier Setting) bool { return earlier.Flag == s.Flag && earlier.Value != s.Value }
	if TakesValue(s.Flag) && !repeatable && slices.ContainsFunc(l.Settings, differs) {
		if name == "db" {
			return s.fail("--db is given twice, and this command reads one database; deltapipe run --db A --db B reads several")
		}
		return s.fail("--%s is given twice, and takes one value; leave one out", name)
	}
	if values.Set(name, s.Value) != nil {
		if TakesValue(s.Flag) {
			return s.fail("--%s takes a whole number, and not %.50q", name, s.Value)
		}
		return s.fail("--%s takes no value", name)
	}
	l.Settings = append(l.Settings, s)
	return nil
}

func (s Setting) fail(format string, args ...any) error {
	return fault.WithStatus(fault.StatusUsage, &Error{s.Word, fmt.Sprintf(format, args...)})
}

// Words spells the line with the flags first, which is how the library needs it.
func (l Line) Words() (words []string) {
	for _, s := range l.Settings {
		words = append(words, "--"+s.Name()+"="+s.Value)
	}
	return slices.Concat(words, []string{"--"}, l.Args)
}

// Values has the library read the line, as it does for a command.
func (l Line) Values(known []cli.Flag) (values *cli.Context, err error) {
	app := cli.App{Flags: known, HideHelp: true, DisableSliceFlagSeparator: true, Action: func(c *cli.Context) error {
		values = c
		return nil
	}}
	err = app.Run(append([]string{"stage"}, l.Words()...))
	return values, err
}

// LooksLikeFlag lets "-" and negative numbers through as arguments.
func LooksLikeFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')
}

// Find returns the flag that is spelled with one dash or two, or nil.
func Find(known []cli.Flag, spelled string) cli.Flag {
	name := strings.TrimPrefix(spelled[1:], "-")
	for _, f := range known {
		if slices.Contains(f.Names(), name) {
			return f
		}
	}
	return nil
}

// TakesValue is false for a switch, and for nil.
func TakesValue(f cli.Flag) bool {
	documented, ok := f.(cli.DocGenerationFlag)
	return ok && documented.TakesValue()
}

func suggest(spelled string, known []cli.Flag, command string) string {
	name := strings.TrimLeft(spelled, "-")
	if slices.Contains([]string{"json", "jsonl", "csv", "tsv"}, name) && Find(known, "--format") != nil {
		return "; use --format " + name
	}
	if name == "db" {
		return "; this command reads a stream, so give --db to the tau before it"
	}
	var names []string
	for _, f := range known {
		names = append(names, f.Names()[0])
	}
	if hint := fault.Suggest(name, names); hint != "" {
		return strings.Replace(hint, "mean ", "mean --", 1)
	}
	return "; see " + command + " --help"
}
