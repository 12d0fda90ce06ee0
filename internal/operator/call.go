package operator

import (
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/model/argv"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// A Call is the command line of one of our commands. Its methods change nothing in place.
type Call struct {
	Name  string
	Flags []Setting
	Args  []string
	// IsUnparsed is set if Args are the words as they were given, flags included.
	IsUnparsed bool
}

// A Setting is --Name, followed by Value unless it is a Switch.
type Setting struct {
	Name, Value string
	Switch      bool
}

// Has reports whether the call has any of the named flags.
func (c Call) Has(names ...string) bool {
	return slices.ContainsFunc(c.Flags, func(f Setting) bool { return slices.Contains(names, f.Name) })
}

// Value returns the last value of a flag, or "".
func (c Call) Value(name string) string {
	for _, f := range slices.Backward(c.Flags) {
		if f.Name == name {
			return f.Value
		}
	}
	return ""
}

// Values returns all the values of a flag.
func (c Call) Values(name string) (values []string) {
	for _, f := range c.Flags {
		if f.Name == name {
			values = append(values, f.Value)
		}
	}
	return values
}

// Number returns the value of a flag of that kind, or 0.
func (c Call) Number(name string) int {
	n, _ := strconv.Atoi(c.Value(name)) // whoever made the call has checked it
	return n
}

// Zone returns the zone for the stream that begin opens, given the call's ZoneFlag.
func (c Call) Zone(begin *stream.Event) (*time.Location, error) {
	return clock.ChooseZone(c.Value(ZoneFlag.Name), begin.Zone())
}

// With returns the call with one more flag.
func (c Call) With(name, value string) Call {
	c.Flags = append(slices.Clip(c.Flags), Setting{Name: name, Value: value})
	return c
}

// WithSwitch is With for a flag that takes no value.
func (c Call) WithSwitch(name string) Call {
	c.Flags = append(slices.Clip(c.Flags), Setting{Name: name, Switch: true})
	return c
}

// WithFlagsOf returns the call with those of the flags that were given and that it lacks.
func (c Call) WithFlagsOf(given *cli.Context, flags ...Flag) Call {
	for _, f := range flags {
		switch {
		case !given.IsSet(f.Name) || c.Has(f.Name):
		case f.Kind == List:
			for _, value := range given.StringSlice(f.Name) {
				c = c.With(f.Name, value)
			}
		case f.Kind == Number:
			c = c.With(f.Name, strconv.Itoa(given.Int(f.Name)))
		case f.Kind != Switch:
			c = c.With(f.Name, given.String(f.Name))
		case given.Bool(f.Name):
			c = c.WithSwitch(f.Name)
		}
	}
	return c
}

// Without returns the call less a flag.
func (c Call) Without(name string) Call {
	c.Flags = slices.DeleteFunc(slices.Clone(c.Flags), func(f Setting) bool { return f.Name == name })
	return c
}

// Words returns what follows the command's name.
func (c Call) Words() (words []string) {
	for _, f := range c.Flags {
		if words = append(words, "--"+f.Name); !f.Switch {
			words = append(words, f.Value)
		}
	}
	switch {
	case !c.IsUnparsed && slices.ContainsFunc(c.Args, argv.LooksLikeFlag):
		return slices.Concat(words, []string{"--"}, c.Args)
	case c.Name == "tau": // the window reads best first, as in the paper
		return slices.Concat(c.Args, words)
	}
	return append(words, c.Args...)
}

// String spells the call for a POSIX shell.
func (c Call) String() string {
	text := c.Name
	for _, word := range c.Words() {
		text += " " + shell.Quote(word)
	}
	return text
}
