package script

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	nosql "github.com/deltapipe/deltapipe/internal/store/oracle"
	"github.com/deltapipe/deltapipe/stream"
)

// oracle keeps an entry as a key-value pair. The major key is the block's, and
// the minor key has a component for each step: /Player/mary/-/games/1/game.
type oracle struct{}

func (oracle) opening() string              { return "" }
func (oracle) closing() string              { return "" }
func (oracle) class(string) (string, error) { return "", nil }

func (oracle) checkKey(key string) error { return checkOracleKey("its key", majorKey(key)) }

func (o oracle) put(r *record.Record) (string, error) {
	var script strings.Builder
	script.WriteString(o.remove(r.Key))
	for _, entry := range entries(r) {
		path, err := stream.ParsePath(entry.Name)
		if err != nil {
			return "", err
		}
		major, minor := majorKey(r.Key), minorKey(path)
		if err := checkOracleKey("the key of "+entry.Name, slices.Concat(major, minor)); err != nil {
			return "", err
		}
		key := keyText(major)
		if len(minor) > 0 { // a final /- would be one more component of the major key
			key += "/-" + keyText(minor)
		}
		fmt.Fprintf(&script, "put kv -key %s -value %s\n", key, oracleValue(entry.Value))
	}
	return script.String(), nil
}

// remove deletes the value at the major key first. The CLI's -all turns to the
// minor keys only if its scan of major keys finds nothing.
func (oracle) remove(key string) string {
	return fmt.Sprintf("delete kv -key %s\ndelete kv -key %[1]s -all\n", keyText(majorKey(key)))
}

func majorKey(key string) []string {
	class, id := stream.SplitKey(key)
	return []string{class, id}
}

// minorKey leaves a last position on its array's name, as NoAM's games[1].
func minorKey(path stream.Path) (components []string) {
	for i, step := range path {
		name := stream.Path{step}.String()
		switch {
		case step.Position > 0 && i > 0 && i == len(path)-1:
			components[i-1] += name
		case step.Position > 0:
			components = append(components, strconv.Itoa(step.Position))
		case strings.Trim(name, "0123456789") == "": // it must not read as a position
			components = append(components, "["+string(jsontext.Quote(name))+"]")
		default:
			components = append(components, name)
		}
	}
	return components
}

// checkOracleKey measures a key as it is stored, with a byte between components.
func checkOracleKey(what string, components []string) error {
	if size := nosql.KeySize(strings.Join(components, "/")); size > nosql.MaxKey {
		return tooLarge(what, size, "Oracle NoSQL's limit of 32767", idHint)
	}
	return nil
}

// keyText spells components in URI syntax, where a lone - ends the major key.
// No quote, semicolon or space is left for the CLI to act on.
func keyText(components []string) string {
	var key strings.Builder
	for _, component := range components {
		if component == "-" {
			key.WriteString("/%2D")
		} else {
			key.WriteString("/" + strings.ReplaceAll(url.QueryEscape(component), "+", "%20"))
		}
	}
	return key.String()
}

// plainWords matches the only text that is safe in quotes. The CLI splits a line
// at semicolons without regard to backslashes, and looks for flags after unquoting.
var plainWords = regexp.MustCompile(`^\w[\w .,:@/+-]*$`)

func asksForHelp(argument string) bool { return strings.EqualFold(argument, "help") }

// oracleValue uses Base64, which the CLI calls -hex, for all but plain words.
func oracleValue(v []byte) string {
	text := store.Bare(v)
	if plainWords.Match(text) && !asksForHelp(string(text)) {
		return `"` + string(text) + `"`
	}
	encoded := base64.StdEncoding.EncodeToString(text)
	if encoded == "" || asksForHelp(encoded) { // as JSON, the text reads back the same
		encoded = base64.StdEncoding.EncodeToString(v)
	}
	return `"` + encoded + `" -hex`
}
