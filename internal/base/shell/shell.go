// Package shell spells text for a POSIX shell, so that pasting or running it keeps it text.
package shell

import "strings"

// Quote spells any text as one word. mvdan.cc/sh has no such spelling of a
// newline for a POSIX shell, though single quotes keep it.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:=@%"
	if word != "" && strings.Trim(word, plain) == "" && word[0] != '=' { // zsh expands =name
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
