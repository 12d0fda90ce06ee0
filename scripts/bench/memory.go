package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A memoryCase is an input, and the commands whose peak memory is measured on it.
// Its script writes the file "input", of a size that follows $N. The commands run
// in order, in one directory.
type memoryCase struct {
	name, script string
	usual        int // N; the large run has ten times as much
	commands     []step
}

type step struct{ name, script string }

// twoVersions writes one record, in which $N is about the bytes, and then a
// version with another end. The awk program prints the record up to a last value of 0.
func twoVersions(program, closing string) string {
	return `awk -v n="$N" 'BEGIN { printf "{\"id\":1,"; ` + program + ` }' >start && ` +
		`{ cat start; echo "0` + closing + `}"; } >input && { cat start; echo "1` + closing + `}"; } >changed`
}

var recordCommands = []step{
	{name: "ingest", script: `noam-ingest --id id --time 2024-01-01 input`},
	{name: "ingest again", script: `noam-ingest --id id --time 2024-01-02 --ignore id changed`},
	{name: "tau", script: `tau >stream`},
	{name: "tau --at", script: `tau --at 2024-01-02`},
	{name: "get", script: `deltapipe get record:1`},
	{name: "diff", script: `deltapipe diff 2024-01-01 2024-01-02`},
	{name: "sigma", script: `sigma 'a!=1' <stream`},
	{name: "pi", script: `pi id a <stream`},
	{name: "pi --drop", script: `pi --drop 'a[1]' --drop a.a <stream`},
	{name: "phi", script: `phi d1 a,MAX <stream`},
	{name: "psi", script: `psi a,MAX <stream`},
	{name: "nu", script: `nu <stream`},
	{name: "nu table", script: `nu --format table <stream`},
	{name: "nu csv", script: `nu --format csv <stream`},
	{name: "nu jsonl", script: `nu --format jsonl <stream`},
	{name: "nu markdown", script: `nu --format markdown <stream`},
	{name: "nu-plot", script: `nu-plot id <stream`},
	{name: "mu", script: `mu stream`},
	{name: "noam-partition", script: `noam-partition '/*/*/a[1]' /*/*/a/a EAO <stream`},
}

var memoryCases = []memoryCase{
	{"array of zeros", twoVersions(`printf "\"a\":["; for (i = 0; i < n/20; i++) printf "0,0,0,0,0,0,0,0,0,0,"`, "]"), 6e6, recordCommands},
	{"long string", twoVersions(`printf "\"a\":\""; for (i = 0; i < n/20; i++) printf "a \\\"quoted\\\", text\\n "`, `\"`), 6e6, recordCommands},
	{"wide object", twoVersions(`printf "\"a\":{"; for (i = n/12; i > 0; i--) printf "\"%07d\":0,", i; printf "\"z\":"`, "}"), 6e6, recordCommands},
	{"small objects", twoVersions(`printf "\"a\":["; for (i = 0; i < n/14; i++) printf "{\"y\":0,\"x\":0},"`, "]"), 6e6, recordCommands},
	{"deep nesting", twoVersions(`printf "\"a\":"; for (i = 0; i < 250; i++) printf "{\"b\":0,\"a\":"; printf "["; `+
		`for (i = 0; i < n/20; i++) printf "0,0,0,0,0,0,0,0,0,0,"`, "]"+strings.Repeat("}", 250)), 6e6, recordCommands},
	// Each top-level field is an attribute, which costs far more than its few bytes.
	{"top-level fields", twoVersions(`for (i = n/12; i > 0; i--) printf "\"k%06d\":0,", i; printf "\"a\":"`, ""), 12e5,
		slices.DeleteFunc(slices.Clone(recordCommands), func(s step) bool { return strings.HasPrefix(s.name, "nu") && s.name != "nu jsonl" })}, // it refuses so wide a table
	{"identical lines", `yes '{"id":1}' | head -n "$N" >input && gzip -1 <input >input.gz`, 2e6, []step{
		{name: "ingest", script: `noam-ingest --id id input.gz`},
	}},
	{"identical rows", `{ echo id,x; yes 1,a | head -n "$N"; } >input`, 2e6, []step{
		{name: "ingest", script: `noam-ingest --id id input`},
	}},
	{"events", `awk -v n="$N" 'BEGIN { for (i = 0; i < n; i++) printf "{\"at\":%d,\"path\":\"/p%d\",\"bytes\":%d,\"ua\":\"Mozilla/5.0 (X11)\"}\n", ` +
		`1700000000 + i*7919%n, i%1000, i%999 }' >input`, 3e5, []step{
		{name: "ingest", script: `noam-ingest --id path --events at --add bytes --count hits input`},
	}},
	{"many records", `awk -v n="$N" 'BEGIN { for (i = 0; i < n; i++) printf "{\"id\":%d,\"name\":\"user %d\",\"score\":%d,\"place\":{\"x\":%d,\"y\":2}}\n", i, i, i%100, i%7 }' >input && ` +
		`sed -n '/"score":7,/s//"score":8,/p' input >changed`, 1e5, []step{
		{name: "ingest", script: `noam-ingest --id id --time 2024-01-01 input`},
		{name: "ingest again", script: `noam-ingest --id id --time 2024-01-02 --upsert changed`},
		{name: "diff", script: `deltapipe diff 2024-01-01 2024-01-02`},
		{name: "tau", script: `tau >stream`},
		{name: "noam-advise", script: `noam-advise <stream`},
	}},
}

// measureMemory prints a row for each command of the cases whose name and size, such as "events, large", match.
func (b *bench) measureMemory(pattern string) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	fmt.Printf("%-24s %-16s %9s %12s %6s\n", "input", "command", "its size", "peak memory", "ratio")
	for _, c := range memoryCases {
		for i, size := range []string{"usual", "large"} {
			name := c.name + ", " + size
			if !wanted.MatchString(name) {
				continue
			}
			if err := b.measureCase(name, c, c.usual*(1+9*i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) measureCase(name string, c memoryCase, n int) error {
	dir, err := os.MkdirTemp(b.scratch, "memory")
	if err != nil {
		return err
	}
	defer func() {
		if err := os.RemoveAll(dir); err != nil {
			log.Print(err)
		}
	}()
	// The inputs are cut from endless ones, such as that of yes.
	if _, err := b.shell(dir, "set +o pipefail; "+c.script, nil, fmt.Sprint("N=", n)); err != nil {
		return err
	}
	input, err := os.Stat(filepath.Join(dir, "input"))
	if err != nil {
		return err
	}
	for _, command := range c.commands {
		used, err := b.shell(dir, "set -f; "+command.script, nil, "DELTAPIPE_DB=db")
		if err != nil {
			return err
		}
		fmt.Printf("%-24s %-16s %6.1f MB %9d MB %6.1f\n", name, command.name, float64(input.Size())/1e6, used.memory/1e6, float64(used.memory)/float64(input.Size()))
	}
	return nil
}
