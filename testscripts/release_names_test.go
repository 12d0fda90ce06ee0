package testscripts

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/cli/command"
)

// The marks that follow a flag in flags.txt.
const (
	takesValue = " VALUE"
	repeatable = " (repeatable)"
)

func TestReleaseFlagsRemain(t *testing.T) {
	var today []string
	for _, source := range glob(t, "../cmd/*") {
		program := filepath.Join(releaseBin(t), filepath.Base(source))
		if _, err := os.Stat(program); err != nil {
			continue // an older release's binaries lack the newer commands
		}
		definition, err := command.Define(program)
		if err != nil {
			t.Fatal(err)
		}
		today = append(today, listFlags("", definition)...)
	}
	for _, line := range heldLines(t, "flags.txt", today) {
		if !slices.Contains(today, line) && !slices.Contains(today, line+repeatable) {
			t.Errorf("a release had %q, which is gone or has another shape", line)
		}
	}
}

// listFlags has a line for the command, for each spelling of its flags, and the same for its subcommands.
func listFlags(parent string, definition command.Definition) []string {
	name := parent + definition.Name
	lines := []string{name}
	for _, flag := range definition.Flags {
		shape := ""
		if flag.Value != "" {
			shape += takesValue
		}
		if flag.Repeats {
			shape += repeatable
		}
		for _, spelling := range flag.Spellings {
			lines = append(lines, name+" "+spelling+shape)
		}
	}
	for _, sub := range definition.Commands {
		lines = append(lines, listFlags(name+" ", sub)...)
	}
	return lines
}

func TestReleaseFlagsAreInTranscripts(t *testing.T) {
	listed := heldLines(t, "flags.txt", nil)
	used := map[string]bool{}
	for _, path := range glob(t, "release/*/*.txtar") {
		for _, e := range readTranscript(t, path).examples {
			for _, words := range e.calls() {
				called := words[0]
				used[called] = true
				if len(words) > 1 && !strings.HasPrefix(words[1], "-") && slices.Contains(listed, called+" "+words[1]) {
					called += " " + words[1]
				}
				used[called] = true
				for _, word := range words[1:] {
					used[called+" "+word] = true
				}
			}
		}
	}
	for _, line := range listed {
		if call, _, _ := strings.Cut(line, takesValue); !used[call] {
			t.Errorf("no transcript runs %s", call)
		}
	}
}

func TestReleaseStreamAPIRemains(t *testing.T) {
	today := listExports(loadStream(t))
	for _, line := range heldLines(t, "stream-api.txt", today) {
		if !slices.Contains(today, line) {
			t.Errorf("a release's package stream had %q, which is gone or has changed", line)
		}
	}
}

// loadStream reads the package's types from the compiler's own output.
func loadStream(t *testing.T) *types.Package {
	t.Helper()
	open := func(path string) (io.ReadCloser, error) {
		file, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, fmt.Errorf("go list -export %s: %w", path, err)
		}
		return os.Open(strings.TrimSpace(string(file)))
	}
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import("github.com/deltapipe/deltapipe/stream")
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// listExports has a line for each thing that a program can rely on.
func listExports(pkg *types.Package) (lines []string) {
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			lines = append(lines, fmt.Sprintf("const %s %s = %s", name, spell(pkg, object.Type()), object.Val().ExactString()))
		case *types.Var:
			lines = append(lines, "var "+name+" "+spell(pkg, object.Type()))
		case *types.Func:
			lines = append(lines, "func "+name+" "+spell(pkg, object.Type()))
		case *types.TypeName:
			lines = append(lines, listType(pkg, object)...)
		}
	}
	return lines
}

// listType gives a struct a line for each field, since it may gain more. An
// interface is one line, since a new method would break its implementations.
func listType(pkg *types.Package, object *types.TypeName) (lines []string) {
	name, named := object.Name(), object.Type()
	if structure, ok := named.Underlying().(*types.Struct); ok {
		lines = append(lines, "type "+name+" struct")
		for field := range structure.Fields() {
			if field.Exported() {
				lines = append(lines, "field "+name+"."+field.Name()+" "+spell(pkg, field.Type()))
			}
		}
	} else {
		lines = append(lines, "type "+name+" "+spell(pkg, named.Underlying()))
	}
	for _, receiver := range []types.Type{named, types.NewPointer(named)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				lines = append(lines, fmt.Sprintf("method (%s).%s %s", spell(pkg, receiver), method.Obj().Name(), spell(pkg, method.Type())))
			}
		}
	}
	return lines
}

// spell writes a type without the names of its parameters and results, which no caller depends on.
func spell(pkg *types.Package, t types.Type) string {
	return types.TypeString(unnamed(t), types.RelativeTo(pkg))
}

func unnamed(t types.Type) types.Type {
	switch t := t.(type) {
	case *types.Signature:
		return unnamedSignature(t)
	case *types.Interface:
		var methods []*types.Func
		for method := range t.Methods() {
			methods = append(methods, types.NewFunc(token.NoPos, method.Pkg(), method.Name(), unnamedSignature(method.Signature())))
		}
		return types.NewInterfaceType(methods, nil)
	}
	return t
}

func unnamedSignature(signature *types.Signature) *types.Signature {
	strip := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for variable := range tuple.Variables() {
			variables = append(variables, types.NewParam(token.NoPos, nil, "", unnamed(variable.Type())))
		}
		return types.NewTuple(variables...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(signature.Params()), strip(signature.Results()), signature.Variadic())
}

// heldLines returns the lines of every release's file of this name. Under
// -record it first fills a new release's file with today's lines, if given.
func heldLines(t *testing.T, name string, today []string) (lines []string) {
	t.Helper()
	for _, path := range glob(t, "release/*/"+name) {
		if today != nil && mayRecord(t, path) {
			if err := os.WriteFile(path, []byte(strings.Join(today, "\n")+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		lines = append(lines, readLines(t, path)...)
	}
	return lines
}
