package fault

import (
	"github.com/deltapipe/deltapipe/stream"
)

// CheckClass returns a usage error for an argument that is no class.
func CheckClass(class string) error {
	if !stream.ValidClass(class) {
		return At(class, stream.BareNameLen(class), "a class is made of letters, digits, _ and -")
	}
	return nil
}

// CheckKey returns a usage error for an argument that is no key.
func CheckKey(key string) error {
	if err := stream.CheckKey(key); err != nil {
		return WithStatus(StatusUsage, err)
	}
	return nil
}

// CheckCount returns a usage error unless there are from least to most arguments.
// A negative most means any number. form shows the command with its arguments.
func CheckCount(args []string, least, most int, form string) error {
	switch {
	case len(args) < least:
		return Usage("an argument is missing; the form is %s, and --help has examples", form)
	case most >= 0 && len(args) > most:
		return Usage("%q is one argument too many; the form is %s, and --help has examples", args[most], form)
	}
	return nil
}
