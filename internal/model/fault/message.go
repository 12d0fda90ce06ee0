package fault

import (
	"bytes"
	"encoding/json"
	"strings"
)

// CodedVariable is set in the environment of our processes when another of them
// reads their stderr. They then write each warning as a line of JSON.
const CodedVariable = "DELTAPIPE_CODED_WARNINGS"

// A Message is a line of a command's stderr. One that is no warning of ours, such as an error, has only Text.
type Message struct {
	Command string `json:"command"`
	Warning
}

// String spells m for people.
func (m Message) String() string {
	if m.Code == "" {
		return m.Text
	}
	return m.Command + ": warning: " + m.Text
}

// SaysSame reports whether two messages differ at most in their details, such as a suggested name.
func (m Message) SaysSame(other Message) bool {
	return m.Command == other.Command && m.Code == other.Code && m.Subject == other.Subject && (m.Subject != "" || m.Text == other.Text)
}

// ReadMessages reads what commands wrote to stderr while CodedVariable was set.
func ReadMessages(stderr []byte) (messages []Message) {
	for line := range bytes.Lines(stderr) {
		var m Message
		if json.Unmarshal(line, &m) != nil || m.Code == "" {
			m = Message{Warning: Warning{Text: string(bytes.TrimRight(line, "\r\n"))}}
		}
		messages = append(messages, m)
	}
	return messages
}

// Readable returns such a stderr as people would have seen it.
func Readable(stderr []byte) string {
	var lines []string
	for _, m := range ReadMessages(stderr) {
		if m.Holds() {
			lines = append(lines, m.String())
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
