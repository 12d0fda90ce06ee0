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
	// Doubt is set if other data may yet clear it.
	Doubt *Doubt `json:"doubt,omitempty"`
}

// Holds reports whether people should see it as a warning. A Doubt that is
// cleared or fatal is given all the same, to be weighed with those of other tasks.
func (w Warning) Holds() bool { return w.Doubt == nil || !w.Doubt.Cleared && !w.Doubt.Fatal }

// Combine makes w what one command would have said of its own data and that of another task.
func (w *Warning) Combine(other Warning) {
	if w.Doubt != nil && other.Doubt != nil && !w.Doubt.Cleared && (other.Doubt.Cleared || other.Doubt.Fatal && !w.Doubt.Fatal) {
		*w = other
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
