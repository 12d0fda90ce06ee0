package fault

import "errors"

// A Doubt is something in a query that the data did not bear out, such as a path
// that no record had. It stands unless some part of the data clears it, so a task
// that reads only a part leaves the verdict to whoever runs the tasks.
type Doubt struct {
	// Cleared is set if this part of the data shows that nothing is wrong.
	Cleared bool `json:"cleared,omitempty"`
	// Fatal makes it an error. Otherwise it is a warning.
	Fatal bool `json:"fatal,omitempty"`
	// Deferred is set by the Warn of such a task.
	Deferred bool `json:"-"`
}

// Clear says that the data bears out a subject.
func (warn Warn) Clear(code Code, subject string) {
	warn(Warning{Code: code, Subject: subject, Doubt: &Doubt{Cleared: true}})
}

// Doubt says that the data does not bear out a subject. If that is fatal it returns
// the error, unless the verdict is deferred. The command must then write no end.
func (warn Warn) Doubt(code Code, subject, text string, fatal bool) error {
	w := Warning{Code: code, Subject: subject, Text: text, Kind: string(code), Doubt: &Doubt{Fatal: fatal}}
	warn(w)
	if w.Doubt.Deferred {
		return nil
	}
	return w.Err()
}

// Deferring returns the Warn for a task that reads only a part of the data.
func (warn Warn) Deferring() Warn {
	return func(w Warning) {
		Quiet(w)
		warn(w)
	}
}

// Err returns the error that a fatal Doubt stands for, or nil.
func (w Warning) Err() error {
	if w.Doubt == nil || w.Doubt.Cleared || !w.Doubt.Fatal {
		return nil
	}
	return errors.New(w.Text)
}
