package atomicfile

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// A Draft gathers a file's content for as long as that takes, where even a kill leaves nothing behind.
// The zero value is ready to use, and Close frees it.
type Draft struct{ spool.Spool }

// Save puts all that was written at path, as File does.
func (d *Draft) Save(path string) error {
	return Interruptible(path, func(ctx context.Context, out io.Writer) error {
		const piece = 4 << 20
		for start := int64(0); start < d.Size() && ctx.Err() == nil; start += piece {
			if _, err := io.Copy(out, d.Section(start, min(start+piece, d.Size()))); err != nil {
				return err
			}
		}
		return nil
	})
}

// Interruptible is File for a long write, which is told of a signal so that no unfinished file is left behind.
func Interruptible(path string, write func(context.Context, io.Writer) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return File(path, func(out io.Writer) error {
		if err := write(ctx, out); err != nil {
			return err
		}
		return context.Cause(ctx)
	})
}
