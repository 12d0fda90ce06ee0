// Command helpfiles writes man pages and shell completions from the commands' own definitions:
//
//	go run ./scripts/helpfiles SHARE bin/deltapipe bin/tau …
package main

import (
	"embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/cli/command"
)

//go:embed *.tmpl
var sources embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"join": strings.Join, "upper": strings.ToUpper, "hasPrefix": strings.HasPrefix, "trimLeft": strings.TrimLeft,
	"roff": roff, "roffText": roffText, "quote": shell.Quote, "fishQuote": fishQuote, "zshSpecs": zshSpecs,
}).ParseFS(sources, "*.tmpl"))

// places says where each template's result goes, below the share directory.
var places = map[string]string{
	"man.tmpl":  "man/man1/%s.1",
	"bash.tmpl": "bash-completion/completions/%s",
	"zsh.tmpl":  "zsh/site-functions/_%s",
	"fish.tmpl": "fish/vendor_completions.d/%s.fish",
}

// A program is what a template sees.
type program struct {
	command.Definition
	Page    string // the name of its man page
	Version string
	Others  []string // the other programs' man pages
	// Calls are the program and every subcommand below it, the program first.
	Calls []call
}

// A call is a definition with the words that lead to it, such as "deltapipe noam-link embed".
type call struct {
	Words string
	command.Definition
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: helpfiles SHARE PROGRAM…")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal("helpfiles: ", err)
	}
}

func run(share string, paths []string) error {
	var all []command.Definition
	for _, path := range paths {
		definition, err := command.Define(path)
		if err != nil {
			return err
		}
		all = append(all, definition)
	}
	for i, definition := range all {
		p, others := program{Definition: definition, Page: definition.Name, Version: command.Version}, slices.Concat(all[:i], all[i+1:])
		for _, other := range others {
			p.Others = append(p.Others, manName(other.Name))
		}
		if definition.Name == "deltapipe" { // it also runs the others
			definition.Commands = slices.Concat(definition.Commands, others)
		}
		p.Calls = calls(definition.Name, definition)
		for name, place := range places {
			if err := write(filepath.Join(share, fmt.Sprintf(place, p.Name)), name, p); err != nil {
				return err
			}
		}
		if err := writeSubcommandPages(share, p); err != nil {
			return err
		}
	}
	return nil
}

// writeSubcommandPages gives each subcommand a page such as deltapipe-alert, which "man deltapipe alert" finds too.
func writeSubcommandPages(share string, p program) error {
	for _, sub := range p.Commands {
		page := program{Definition: sub, Page: p.Name + "-" + sub.Name, Version: p.Version, Others: []string{p.Name}}
		page.Name = p.Name + " " + sub.Name
		if err := write(filepath.Join(share, fmt.Sprintf(places["man.tmpl"], page.Page)), "man.tmpl", page); err != nil {
			return err
		}
	}
	return nil
}

// manName is the name of a program's page wherever it is installed. A short one
// may be another program's; scripts/install draws the same line.
func manName(name string) string {
	if name == "deltapipe" || strings.Contains(name, "-") {
		return name
	}
	return "deltapipe-" + name
}

func calls(words string, definition command.Definition) []call {
	all := []call{{words, definition}}
	for _, sub := range definition.Commands {
		all = append(all, calls(words+" "+sub.Name, sub)...)
	}
	return all
}

func write(path, name string, p program) error {
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name, p); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text.String()), 0o644)
}
