package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// A Converter passes each part of a source through a shell command.
type Converter struct {
	Command string
	// outputs has those of the last source's parts, by version. Most files of a folder stay the same from commit to commit.
	outputs map[string][]byte
}

// Read is s.Read, for what the command makes of each part.
func (c *Converter) Read(s Source, use func(io.Reader) error) error {
	if c.Command == "" {
		return s.Read(use)
	}
	before := c.outputs
	c.outputs = map[string][]byte{}
	return s.Read(func(in io.Reader) error {
		part, isPart := in.(Part)
		if !isPart {
			return c.run(in, use)
		}
		output, known := before[part.Version]
		if !known {
			err := c.run(in, func(converted io.Reader) (err error) {
				output, err = io.ReadAll(converted)
				return err
			})
			if err != nil {
				return err
			}
		}
		c.outputs[part.Version], part.Reader = output, bytes.NewReader(output)
		return use(part)
	})
}

// run streams, since a log may never end.
func (c *Converter) run(in io.Reader, use func(io.Reader) error) error {
	p := &process{cmd: exec.Command("sh", "-c", c.Command)}
	p.cmd.Stdin, p.cmd.Stderr, p.cmd.WaitDelay = in, &p.stderr, time.Second
	var err error
	if p.stdout, err = p.cmd.StdoutPipe(); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return Fatal(fmt.Errorf("--through: %w", err))
	}
	err = use(p)
	if p.end == nil { // the rest is not wanted
		_, _ = p.stdout.Close(), p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	} else if !errors.Is(p.end, io.EOF) {
		return p.end
	}
	return err
}

// A process is a command's output. It ends with io.EOF only if the command succeeds, so that half an output never passes for all.
type process struct {
	cmd    *exec.Cmd
	stdout io.ReadCloser
	stderr tail
	end    error
}

func (p *process) Read(buffer []byte) (n int, err error) {
	if p.end != nil {
		return 0, p.end
	}
	if n, err = p.stdout.Read(buffer); errors.Is(err, io.EOF) {
		p.end = cmp.Or(p.wait(), io.EOF)
		return n, p.end
	}
	return n, err
}

func (p *process) wait() error {
	err := p.cmd.Wait()
	if err == nil {
		return nil
	}
	err = fmt.Errorf("--through failed, with %w: %s", err, cmp.Or(strings.TrimSpace(strings.ToValidUTF8(string(p.stderr), "")), "it gave no reason"))
	const notFound = 127
	if p.cmd.ProcessState.ExitCode() == notFound {
		return Fatal(err)
	}
	return err
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	*t = append(*t, text...)
	*t = (*t)[max(0, len(*t)-400):]
	return len(text), nil
}
