package command

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// printable makes a message safe to show and to mail. Data that it quotes cannot
// drive the terminal, and a URL that it quotes has lost its secrets.
func printable(message string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, secrets().Replace(message))
}

// secrets hides the login and the query of each URL that the process was given.
// Any message may quote a misplaced argument, so this is done once for all of them.
var secrets = sync.OnceValue(func() *strings.Replacer {
	// A word that is a URL may hold spaces. Inside a longer text, a space ends the URL.
	urls := regexp.MustCompile(`^\S*?://.*|://\S*`)
	// A password may hold a slash or an @ that nobody escaped.
	login, query := regexp.MustCompile(`://([^/]*:.*|[^/]*)@`), regexp.MustCompile(`[?#](.+)`)
	var pairs []string
	hide := func(before, secret, after string) {
		stars := before + strings.Repeat("*", utf8.RuneCountInString(secret)) + after // of one length, so that a caret stays in place
		quoted := strconv.Quote(before + secret + after)
		pairs = append(pairs, before+secret+after, stars, quoted[1:len(quoted)-1], stars)
	}
	for _, word := range slices.Concat(os.Args, os.Environ()) {
		for _, url := range urls.FindAllString(word, -1) {
			if found := login.FindStringSubmatch(url); found != nil {
				hide("", found[1], "@")
			}
			if found := query.FindStringSubmatch(url); found != nil {
				hide(found[0][:1], found[1], "")
			}
		}
	}
	return strings.NewReplacer(pairs...)
})
