// Command notices prints the licences of everything that is built into the commands,
// for the platform that the given binary was built for:
//
//	go run ./scripts/notices bin/deltapipe
//
// It asks Go which packages and embedded files the commands are made of, so a new
// library needs no entry here. It fails if a library has no licence file.
package main

import (
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// A pkg is what "go list -json" says of a package. The standard library's have a Root and no Module.
type pkg struct {
	Dir, Root  string
	EmbedFiles []string
	Module     *module
}

type module struct {
	Path, Version, Dir string
	Main               bool
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: notices BINARY")
	}
	packages, err := listPackages(os.Args[1])
	if err == nil {
		err = write(os.Stdout, packages)
	}
	if err != nil {
		log.Fatal("notices: ", err)
	}
}

func listPackages(binary string) (packages []pkg, err error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	list := exec.Command("go", "list", "-deps", "-json=Dir,Root,EmbedFiles,Module", info.Main.Path+"/cmd/...")
	list.Env, list.Stderr = os.Environ(), os.Stderr
	for _, setting := range info.Settings {
		if slices.Contains([]string{"GOOS", "GOARCH", "CGO_ENABLED"}, setting.Key) {
			list.Env = append(list.Env, setting.Key+"="+setting.Value)
		}
	}
	output, err := list.Output()
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		packages = append(packages, pkg{})
		err = decoder.Decode(&packages[len(packages)-1])
	}
	return packages, err
}

// directories returns, for each module, those that hold code or embedded files of the commands, and all above them.
func directories(packages []pkg) map[module]map[string]bool {
	used := map[module]map[string]bool{}
	for _, p := range packages {
		m := module{Path: "Go", Version: runtime.Version(), Dir: p.Root}
		if p.Module != nil {
			m = *p.Module
		}
		if used[m] == nil {
			used[m] = map[string]bool{}
		}
		starts := []string{p.Dir}
		for _, file := range p.EmbedFiles {
			starts = append(starts, filepath.Dir(filepath.Join(p.Dir, file)))
		}
		for _, dir := range starts {
			for ; len(dir) >= len(m.Dir) && !used[m][dir]; dir = filepath.Dir(dir) {
				used[m][dir] = true
			}
		}
	}
	return used
}

var noticeName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents|ofl|third.party.notices)`)

// noticesIn lists the notices in a directory, and the files in a directory of them, such as licenses/.
func noticesIn(dir string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err != nil || !noticeName.MatchString(entry.Name()) {
			continue
		}
		err = filepath.WalkDir(filepath.Join(dir, entry.Name()), func(path string, found os.DirEntry, err error) error {
			if err == nil && !found.IsDir() && filepath.Ext(path) != ".go" {
				files = append(files, path)
			}
			return err
		})
	}
	return files, err
}

// write prints each text once, under the names of all the files that have it.
func write(out io.Writer, packages []pkg) error {
	holders := map[string][]string{}
	for m, dirs := range directories(packages) {
		var files []string
		for dir := range dirs {
			found, err := noticesIn(dir)
			if err != nil {
				return err
			}
			files = append(files, found...)
		}
		// Some packages of Go move its licence elsewhere. The modules in golang.org/x have the same one.
		if len(files) == 0 && !m.Main && m.Path != "Go" {
			return fmt.Errorf("%s has no licence file in %s, so it cannot be shipped", m.Path, m.Dir)
		}
		for _, file := range files {
			content, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			text := strings.TrimRight(string(content), " \r\n")
			holders[text] = append(holders[text], strings.TrimSpace(m.Path+" "+m.Version)+": "+file[len(m.Dir)+1:])
		}
	}
	sections := map[string]string{}
	for text, names := range holders {
		sections[strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), "\n")] = text
	}
	all, rule := "deltapipe's programs contain the libraries and fonts below, under these terms.\n", strings.Repeat("=", 80)
	for _, heading := range slices.Sorted(maps.Keys(sections)) {
		all += fmt.Sprintf("\n%s\n%s\n%[1]s\n\n%[3]s\n", rule, heading, sections[heading])
	}
	_, err := io.WriteString(out, all)
	return err
}
