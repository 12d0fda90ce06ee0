package script

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// oracle keeps an entry as a key-value pair. The major key is the block's, and
// the minor key has a component for each step: /Player/mary/-/games/1/game.
type oracle struct{}

func (oracle) opening() string              { return "" }
func (oracle) closing() string              { return "" }
func (oracle) class(string) (string, error) { return "", nil }

func (o oracle) put(r *record.Record) (string, error) {
	var script strings.Builder
	script.WriteString(o.remove(r.Key))
	for _, entry := range entries(r) {
		path, err := stream.ParsePath(entry.Name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&script, "put kv -key %s/-%s -value %s\n", majorKey(r.Key), minorKey(path), oracleValue(entry.Value))
	}
	return script.String(), nil
}

func (oracle) remove(key string) string { return "delete kv -key " + majorKey(key) + " -all\n" }

func majorKey(key string) string {
	class, id := stream.SplitKey(key)
	return component(class) + component(id)
}

// minorKey leaves a last position on its array's name, as NoAM's games[1].
func minorKey(path stream.Path) string {
	key := ""
	for i, step := range path {
		name := stream.Path{step}.String()
		switch {
		case step.Position > 0 && i > 0 && i == len(path)-1:
			key += url.QueryEscape(name)
		case step.Position > 0:
			key += "/" + strconv.Itoa(step.Position)
		case strings.Trim(name, "0123456789") == "": // it must not read as a position
			key += component("[" + string(jsontext.Quote(name)) + "]")
		default:
			key += component(name)
		}
	}
	return key
}

// component spells one part of a key in URI syntax, where a lone - ends the major key.
func component(text string) string {
	if text == "-" {
		return "/%2D"
	}
	return "/" + strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

// likeCommand matches what the CLI may take for a flag or a call for help, even in quotes.
var likeCommand = regexp.MustCompile(`(?i)^(-\D|-$|\?$|help$)`)

// oracleValue uses Base64, which the CLI calls -hex, for all but plain text.
func oracleValue(v []byte) string {
	text := bare(v)
	if text == "" {
		text = string(v)
	}
	if !isPrintableASCII(text) || strings.Contains(text, `\`) || likeCommand.MatchString(text) {
		return `"` + base64.StdEncoding.EncodeToString([]byte(text)) + `" -hex`
	}
	return `"` + strings.ReplaceAll(text, `"`, `\"`) + `"`
}
