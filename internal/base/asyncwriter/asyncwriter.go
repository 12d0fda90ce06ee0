// Package asyncwriter writes in the background, so that a program that works in
// bursts can keep a reader busy for longer than a pipe's own buffer lasts.
package asyncwriter

import (
	"io"
	"sync/atomic"
)

// A Writer queues copies of what it is given. A failure is reported by a later Write, or by Close.
type Writer struct {
	queue, spare chan []byte
	failure      atomic.Pointer[error]
	done         chan struct{}
}

const (
	chunkSize = 128 << 10
	chunks    = 48
)

// NewWriter returns a Writer that is at most 6 MiB ahead of out.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{queue: make(chan []byte, chunks), spare: make(chan []byte, chunks+2), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		for chunk := range w.queue {
			if w.err() == nil {
				if _, err := out.Write(chunk); err != nil {
					w.failure.Store(&err)
				}
			}
			w.spare <- chunk
		}
	}()
	return w
}

func (w *Writer) Write(data []byte) (n int, err error) {
	for n < len(data) && w.err() == nil {
		var chunk []byte
		select {
		case chunk = <-w.spare:
		default:
		}
		chunk = append(chunk[:0], data[n:min(n+chunkSize, len(data))]...)
		n += len(chunk)
		w.queue <- chunk
	}
	return n, w.err()
}

// Close waits until all is written.
func (w *Writer) Close() error {
	close(w.queue)
	<-w.done
	return w.err()
}

func (w *Writer) err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}
