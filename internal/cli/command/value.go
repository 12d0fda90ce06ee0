package command

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// ReadValue returns the one JSON value on stdin, without its white space.
func ReadValue(c *cli.Context) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(c.App.Reader, stream.MaxLine+1))
	if err != nil {
		return nil, fmt.Errorf("reading stdin: %w", err)
	} else if len(text) > stream.MaxLine {
		return nil, errors.New("stdin is larger than the limit of 64 MiB a record; split it into several records")
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	v, err := jsontext.Parse(text)
	if err != nil {
		line := 1 + bytes.Count(text[:min(jsontext.Offset(err), len(text))], []byte("\n"))
		return nil, fmt.Errorf("stdin:%d: %w; give one JSON value, and put text in double quotes", line, err)
	}
	return v, jsontext.CheckNames(v)
}
