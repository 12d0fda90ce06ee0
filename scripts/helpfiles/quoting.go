package main

import (
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/cli/command"
)

// roff spells one line so that it prints, and can be pasted, as it is.
func roff(line string) string {
	var out strings.Builder
	if strings.HasPrefix(line, ".") {
		out.WriteString(`\&`)
	}
	special := map[rune]string{'\\': `\e`, '-': `\-`, '\'': `\(aq`, '"': `\(dq`, '`': `\(ga`, '^': `\(ha`, '~': `\(ti`, '…': "..."}
	for _, r := range line {
		switch {
		case special[r] != "":
			out.WriteString(special[r])
		case r > '~':
			fmt.Fprintf(&out, `\[u%04X]`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// roffText sets a description: prose is filled, and indented lines are kept as they are.
func roffText(text string) string {
	var out []string
	for i, paragraph := range strings.Split(strings.TrimSpace(text), "\n\n") {
		if i > 0 {
			out = append(out, ".PP")
		}
		verbatim := false
		for line := range strings.SplitSeq(paragraph, "\n") {
			if indented := strings.HasPrefix(line, " "); indented != verbatim {
				verbatim = indented
				out = append(out, map[bool]string{true: ".nf", false: ".fi"}[verbatim])
			}
			out = append(out, roff(line))
		}
		if verbatim {
			out = append(out, ".fi")
		}
	}
	return strings.Join(out, "\n")
}

func fishQuote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"
}

// zshSpecs describes each spelling of a flag to zsh's _arguments.
func zshSpecs(flag command.FlagDefinition) (specs []string) {
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	for _, spec := range flag.Spellings {
		if flag.Repeats {
			spec = "*" + spec
		}
		switch usage := "[" + escape(flag.Usage) + "]"; {
		case flag.TakesFile:
			spec += "=" + usage + ":" + escape(flag.Value) + ":_files"
		case flag.Value != "":
			spec += "=" + usage + ":" + escape(flag.Value) + ": "
		default:
			spec += usage
		}
		specs = append(specs, shell.Quote(spec))
	}
	return specs
}
