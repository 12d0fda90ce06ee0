package fault

import "fmt"

// A Warning tells of something that does not stop a command.
type Warning struct {
	// Code and Subject let another of our processes act on the warning without reading Text.
	Code    Code   `json:"code"`
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text"`
	// Kind is the same for warnings that differ only in their particulars. It does not leave the process.
	Kind string `json:"-"`
	// Coverage, if set, decides whether the warning holds.
	Coverage *Coverage `json:"coverage,omitempty"`
	Doubt    *Doubt    `json:"doubt,omitempty"`
}

// Holds reports whether people should see the warning. One that does not hold
// is given all the same, so that its evidence can be added to that of other tasks.
func (w Warning) Holds() bool {
	if w.Doubt != nil {
		return !w.Doubt.Cleared && !w.Doubt.Fatal
	}
	return w.Coverage == nil || w.Coverage.isLow()
}

// Combine makes w what one command would have said of its own data and that of another task.
func (w *Warning) Combine(other Warning) {
	if w.Coverage != nil && other.Coverage != nil {
		w.Coverage.add(other.Coverage)
	}
	if w.Doubt != nil && other.Doubt != nil && !w.Doubt.Cleared && (other.Doubt.Cleared || other.Doubt.Fatal && !w.Doubt.Fatal) {
		*w = other
	}
	if w.Code == Restart {
		w.Text = min(w.Text, other.Text)
	}
}

// A Code is the kind of a warning.
type Code string

// The codes. Those that tell of something absent have it as their Subject.
const (
	Notice  Code = "notice" // any warning that is only passed on
	NoPath  Code = "no-path"
	NoKey   Code = "no-key"
	NoClass Code = "no-class"
	// Outside is for a window that lies wholly outside the history. It is wrong unless it holds for every part of the window.
	Outside Code = "outside"
	// PartLives is about a path's PAVG, and Restart about its INC. The text of Restart ends with the least key that shows it.
	PartLives Code = "part-lives"
	Restart   Code = "restart"

	// NoPartner is about a join that joined nothing.
	NoPartner Code = "no-partner"
	// Clash is about a field in which a record and its partner differ.
	Clash Code = "clash"

	// WrongKind is about an operation that met no value of a kind that it takes.
	WrongKind Code = "wrong-kind"
	// BareWord is about a word that may be meant as a field, and Slip about one that may be meant as a pattern or a list.
	BareWord Code = "bare-word"
	Slip     Code = "slip"
)

// IsAbsence reports whether the warning is wrong once any part of the data has its subject.
func (c Code) IsAbsence() bool { return c == NoPath || c == NoKey || c == NoClass }

// Warn takes a command's warnings.
type Warn func(Warning)

// Quiet is the Warn that drops them, and with them every Doubt.
func Quiet(w Warning) {
	if w.Doubt != nil {
		w.Doubt.Deferred = true
	}
}

// Printf gives a Notice.
func (warn Warn) Printf(format string, args ...any) { warn.About(Notice, "", format, args...) }

// About gives a warning with a code and a subject.
func (warn Warn) About(code Code, subject, format string, args ...any) {
	warn(Warning{Code: code, Subject: subject, Text: fmt.Sprintf(format, args...), Kind: format})
}
