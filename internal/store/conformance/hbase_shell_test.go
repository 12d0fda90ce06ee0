package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/store/edit"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// hbaseShell runs a file as "hbase shell -n FILE" does. Each run starts a JVM, so a test makes few.
func hbaseShell(t *testing.T, commands string) (output string, err error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "commands.rb")
	streamtest.Must(t, os.WriteFile(file, []byte(commands), 0o600))
	printed, err := exec.CommandContext(t.Context(), os.Getenv("DELTAPIPE_TEST_HBASE_SHELL"), "-n", file).CombinedOutput()
	return string(printed), err
}

// inHBaseShell runs commands in which NS stands for the subject's namespace.
func (s *subject) inHBaseShell(t *testing.T, commands string) string {
	t.Helper()
	output, err := hbaseShell(t, strings.ReplaceAll(commands, "NS", path.Base(s.address))+"\nexit\n")
	if err != nil {
		t.Fatalf("the shell failed: %v\n%.3000s", err, output)
	}
	return output
}

func hbaseScript(t *testing.T, deltas ...string) string {
	t.Helper()
	return scriptFor(t, "hbase", lines(deltas...))
}

func TestTheHBaseShellLoadsTheScript(t *testing.T) {
	s := &subject{address: "hbase://" + hbaseKind.host(t)} // a script writes to the default namespace
	s.connect(t)
	texts := []string{
		`'); exit 3; ('`, `#{exit 3} #$0 #@a`, `"; exit 3 #`, `\`, `\'`, `\x41 \n`, "a\nb\r\n__END__\n=begin", "\x00\x1a\x7f", "é😀\u2028", " ", "42", "null", `"q"`,
		"a:toInt", "a:c(java.lang.System).exit", "%3A %25 %", "@version", "@value", "*", "`exit 3`",
	}
	want := streamtest.State{}
	deltas := []string{create("Game:gone", `{}`), remove("Game:gone")}
	add := func(key, set, v string) {
		deltas, want[key] = append(deltas, create(key, set)), streamtest.Decode([]byte(v))
	}
	for _, text := range texts {
		quoted, attr := jsontext.Quote(text), jsontext.Quote(stream.Path{{Field: text}}.String())
		add("Game:"+text, fmt.Sprintf(`{%s:%s,"in":[%[2]s]}`, attr, quoted), fmt.Sprintf(`{%s:%[1]s,"in":[%[1]s]}`, quoted))
	}
	const plain = `{"empty":"","half":"\ud83d","n":18446744073709551617.10}`
	add("Game:plain", plain, plain)
	add("Game:empty", `{}`, `{}`)
	add("Game:whole", `{"":[1]}`, `[1]`)
	// It is the first row of its table, so the shell has to look its region up by this id.
	add("Player:"+strings.Repeat("x", 32767-16-len("Player")), `{"a":1}`, `{"a":1}`)

	streamtest.Must(t, s.apply(true, lines(create("Game:gone", `{}`), create("Game:plain", `{"old":1}`))))
	commands := hbaseScript(t, deltas...)
	for range 2 { // the second finds the tables and rows of the first
		if output, err := hbaseShell(t, commands); err != nil {
			t.Fatalf("the shell failed: %v\n%.3000s", err, output)
		}
		s.expect(t, streamtest.Encode(want))
	}

	// The driver edits the script's cells, and does not write others beside them.
	change := at(t, "Game:a:toInt", `["a:toInt"]`, edit.AnyVersion)
	streamtest.Must(t, s.Put(t.Context(), change, []byte("1")))
	want[change.Key] = streamtest.Decode([]byte(`{"a:toInt":1,"in":["a:toInt"]}`))
	s.expect(t, streamtest.Encode(want))

	output, err := hbaseShell(t, "create 'Unfit', 'other' unless list.include?('Unfit')\n"+hbaseScript(t, create("Unfit:1", `{}`)))
	if err == nil || !strings.Contains(output, "family") {
		t.Fatalf("a load into a table without the family gave %v:\n%.3000s", err, output)
	}
	expectError(t, s.incr(t, "Unfit:1"), "the family e")
}

func TestHBaseRowsOfOtherPrograms(t *testing.T) {
	s := hbaseKind.open(t, hbaseKind.host(t))
	s.inHBaseShell(t, `create_namespace 'NS'
		create 'NS:Game', {NAME => 'e', TTL => 9999}, 'theirs', SPLITS => ['b', 'g', 'x,y']
		tomorrow = java.lang.System.currentTimeMillis + 86_400_000
		put 'NS:Game', 'ahead', 'e:n', '1', tomorrow
		put 'NS:Game', 'ahead', 'e:old', '1', tomorrow
		deleteall 'NS:Game', 'buried', nil, tomorrow
		put 'NS:Game', 'gone', 'e:a', '1'
		put 'NS:Game', 'names', 'e:Max Temp', '20'
		put 'NS:Game', 'names', 'e:50%', 'half'
		put 'NS:Game', 'names', 'theirs:note', 'stays'
		put 'NS:Game', 'z', 'theirs:note', 'no record'
		create 'NS:Binary', 'e'
		put 'NS:Binary', '1', 'e:a', "\xFF"`)
	s.expect(t, `{"Game:ahead":{"n":1,"old":1},"Game:gone":{"a":1},"Game:names":{"50%":"half","Max Temp":20}}`)
	expectError(t, s.incr(t, "Binary:1"), "Binary:1", "UTF-8")
	s.expectRefusedDump(t, "its time to live")

	streamtest.Must(t, s.incr(t, "Game:ahead"))
	streamtest.Must(t, s.Delete(t.Context(), at(t, "Game:ahead", "old", edit.AnyVersion)))
	streamtest.Must(t, s.incr(t, "Game:buried"))
	streamtest.Must(t, s.Put(t.Context(), at(t, "Game:names", `["50%"]`, edit.AnyVersion), []byte("0.5")))
	streamtest.Must(t, s.Delete(t.Context(), at(t, "Game:names", `["Max Temp"]`, edit.AnyVersion)))

	// A row without a version is deleted just before an edit of it arrives.
	late := *s
	late.connect(t)
	late.tapHBase(func(request []byte) bool {
		if isHBaseWrite(request) {
			s.asApplication(t, "Game:gone", "")
		}
		return false
	})
	expectError(t, late.Put(t.Context(), at(t, "Game:gone", "b", s.version(t, "Game:gone")), []byte("1")), "does not exist")
	s.expect(t, `{"Game:ahead":{"n":2},"Game:buried":{"n":1},"Game:names":{"50%":0.5}}`)

	streamtest.Must(t, s.apply(true, lines(create("Game:x,y", `{"games[1]":{"a":"é"},"zip":"42"}`))))
	s.expect(t, `{"Game:x,y":{"games":[{"a":"é"}],"zip":"42"}}`)
	output := s.inHBaseShell(t, `scan 'NS:Game'`)
	for _, cell := range []string{"column=e:@version", "column=e:games[1]", `value={"a":"\xC3\xA9"}`, `value="42"`, "value=stays", "value=no record", "3 row(s)"} {
		if !strings.Contains(output, cell) {
			t.Fatalf("the shell does not show %s:\n%s", cell, output)
		}
	}
}

func TestHBaseTablesChangeUnderALiveStream(t *testing.T) {
	s := hbaseKind.open(t, hbaseKind.host(t))
	reader := *s // it must not be the one to notice for apply
	reader.connect(t)
	write, wait := s.follow(t)
	write(begin, create("Game:1", `{}`), create("Game:3", `{}`), create("Player:p", `{}`))
	reader.await(t, `{"Game:1":{},"Game:3":{},"Player:p":{}}`)
	streamtest.Must(t, reader.incr(t, "Game:1"))

	// Neither of these loses anything, so the other writer's edit stays.
	s.inHBaseShell(t, `split 'NS:Game', '2'
		sleep 0.1 until get_splits('NS:Game').any?
		disable 'NS:Player'
		enable 'NS:Player'`)
	write(create("Game:4", `{}`), create("Player:q", `{}`))
	const others = `"Game:3":{},"Game:4":{},"Player:p":{},"Player:q":{}`
	reader.await(t, `{"Game:1":{"n":1},`+others+`}`)

	s.inHBaseShell(t, `truncate 'NS:Game'
		disable 'NS:Player'
		drop 'NS:Player'`)
	write(update("Game:1", `{"a":1}`), end)
	streamtest.Must(t, wait())
	reader.expect(t, `{"Game:1":{"a":1},`+others+`}`)
	if len(s.warnings) != 1 {
		t.Fatalf("got the warnings %q, want one", s.warnings)
	}
}
