package poll

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

// secrets are what a request may hold in confidence. No message quotes the request, but a server's reply may.
type secrets []string

// In a URL or a body, a secret follows a name such as api_key, or is a long word with a digit.
var (
	namedSecret = regexp.MustCompile(`(?i)(?:key|token|secret|pass|auth|sig|appid)\w*"?\s*[=:]\s*"?([^"&\s]+)`)
	longWord    = regexp.MustCompile(`[\w~+-]{20,}`)
)

func (s *secrets) findIn(text string) {
	for _, found := range namedSecret.FindAllStringSubmatch(text, -1) {
		unescaped, _ := url.QueryUnescape(found[1])
		*s = append(*s, found[1], unescaped)
	}
	for _, word := range longWord.FindAllString(text, -1) {
		if strings.ContainsAny(word, "0123456789") {
			*s = append(*s, word)
		}
	}
}

// hide also hides a part of a secret, since a message may cut a quotation short.
func (s secrets) hide(message string) string {
	const shortest, part = 4, 8
	shown := []byte(message)
	for _, secret := range s {
		size := min(len(secret), part)
		for i := 0; size >= shortest && i+size <= len(message); i++ {
			if strings.Contains(secret, message[i:i+size]) {
				copy(shown[i:], strings.Repeat("*", size))
			}
		}
	}
	return strings.ToValidUTF8(string(shown), "*")
}

// hidden is an error without the secrets in its text.
type hidden struct {
	error
	secrets secrets
}

func (h hidden) Error() string { return h.secrets.hide(h.error.Error()) }

func (h hidden) Unwrap() error { return h.error }

// printable keeps what a server says from driving the terminal that shows it later.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
