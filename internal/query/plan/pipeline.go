// Package plan rewrites pipelines of the operators into others that give the
// same answer: faster ones, and ones that are split into tasks.
//
//	pipeline, err := plan.Parse("tau | sigma type=queue | nu")
//	fmt.Println(pipeline.Optimize()) // tau --where type=queue | nu
//
// It starts no process; package runner does that.
package plan

import (
	"slices"
	"strings"
)

// A Pipeline is commands joined by pipes. Its methods change nothing in place.
type Pipeline []Stage

// A Stage is one of our commands.
type Stage struct {
	Name  string
	Flags []Flag
	Args  []string
}

// A Flag is --Name, followed by Value unless it is a Switch.
type Flag struct {
	Name, Value string
	Switch      bool
}

// Has reports whether the stage has any of the named flags.
func (s Stage) Has(names ...string) bool {
	return slices.ContainsFunc(s.Flags, func(f Flag) bool { return slices.Contains(names, f.Name) })
}

// Value returns the last value of a flag, or "".
func (s Stage) Value(name string) string {
	for _, f := range slices.Backward(s.Flags) {
		if f.Name == name {
			return f.Value
		}
	}
	return ""
}

// Values returns all the values of a flag.
func (s Stage) Values(name string) (values []string) {
	for _, f := range s.Flags {
		if f.Name == name {
			values = append(values, f.Value)
		}
	}
	return values
}

// With returns the stage with one more flag.
func (s Stage) With(name, value string) Stage {
	s.Flags = append(slices.Clip(s.Flags), Flag{Name: name, Value: value})
	return s
}

// WithSwitch is With for a flag that takes no value.
func (s Stage) WithSwitch(name string) Stage {
	s.Flags = append(slices.Clip(s.Flags), Flag{Name: name, Switch: true})
	return s
}

// Without returns the stage less a flag.
func (s Stage) Without(name string) Stage {
	s.Flags = slices.DeleteFunc(slices.Clone(s.Flags), func(f Flag) bool { return f.Name == name })
	return s
}

// Words returns what follows the command's name.
func (s Stage) Words() (words []string) {
	for _, f := range s.Flags {
		if words = append(words, "--"+f.Name); !f.Switch {
			words = append(words, f.Value)
		}
	}
	switch {
	case slices.ContainsFunc(s.Args, isFlag):
		return slices.Concat(words, []string{"--"}, s.Args)
	case s.Name == "tau": // the window reads best first, as in the paper
		return slices.Concat(s.Args, words)
	}
	return append(words, s.Args...)
}

func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')
}

// String spells the stage for a POSIX shell.
func (s Stage) String() string {
	text := s.Name
	for _, word := range s.Words() {
		text += " " + Quote(word)
	}
	return text
}

// String spells the pipeline for a POSIX shell.
func (p Pipeline) String() string {
	stages := make([]string, len(p))
	for i, s := range p {
		stages[i] = s.String()
	}
	return strings.Join(stages, " | ")
}

// Quote spells any text as one shell word. Package syntax has no such spelling
// of a newline for a POSIX shell, though single quotes keep it.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:=@%"
	if word != "" && strings.Trim(word, plain) == "" && word[0] != '=' { // zsh expands =name
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
