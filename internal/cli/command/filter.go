package command

import (
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// Filter runs an operator from stdin to stdout. If it fails, what it wrote so
// far goes out, without an end.
func Filter(c *cli.Context, build func(out stream.Sink) (stream.Sink, error)) error {
	out := stream.NewWriter(c.App.Writer)
	operator, err := build(out)
	if err != nil {
		return err
	}
	DieWithReader(AwaitsInput)
	return errors.Join(Consume(c, operator), out.Flush())
}

// Consume writes the stream on stdin to sink.
func Consume(c *cli.Context, sink stream.Sink) error { return consume(c, sink, false) }

// Print is Consume for a command that turns the stream into text on stdout. It dies with its
// reader only if the stream is live, since otherwise head may already have taken its last row.
func Print(c *cli.Context, sink stream.Sink) error { return consume(c, sink, true) }

func consume(c *cli.Context, sink stream.Sink, prints bool) error {
	begin, in, err := Begin(c)
	if err != nil {
		return err
	}
	if prints && begin.Live() {
		DieWithReader(AwaitsInput)
	}
	if err := sink.Write(begin); err != nil {
		return err
	}
	return stream.Copy(sink, in)
}

// Begin returns the first event of the stream on stdin, and the reader of the rest.
func Begin(c *cli.Context) (*stream.Event, *stream.Reader, error) {
	in, err := Input(c)
	if err != nil {
		return nil, nil, err
	}
	begin, err := in.Next()
	if err == nil && begin.Live() {
		outliveInterrupt()
	}
	return begin, in, err
}

// Input returns a reader of the stream on stdin.
func Input(c *cli.Context) (*stream.Reader, error) {
	if IsTerminal(c.App.Reader) {
		return nil, fault.Usage("this command reads a stream on stdin, as in: tau | %s …", c.Command.HelpName)
	}
	return stream.NewReader(countedReader{c.App.Reader}), nil
}

// Open returns a reader of the stream in a file, or on stdin for -. The process's exit closes the file.
func Open(c *cli.Context, name string) (*stream.Reader, error) {
	if name == "-" {
		return Input(c)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	in := stream.NewReader(countedReader{file})
	in.Name = name
	return in, nil
}

// OutlivingIfLive passes a stream on to out, for a command that learns only from its output whether it is live.
// Until the stream's end, the command dies with its reader.
func OutlivingIfLive(out stream.Sink) stream.Sink {
	var ended atomic.Bool
	DieWithReader(func() bool { return !ended.Load() })
	return stream.SinkFunc(func(e *stream.Event) error {
		if e.Op == stream.End {
			ended.Store(true)
		}
		if e.Op == stream.Begin && e.Live() {
			outliveInterrupt()
		}
		return out.Write(e)
	})
}

// outliveInterrupt is for readers of a live stream. Ctrl-C reaches the whole
// pipeline, and they must last until the end line that tau then writes.
func outliveInterrupt() {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		select {
		case <-interrupts:
		case <-time.After(10 * time.Second):
		}
		os.Exit(130)
	}()
}
