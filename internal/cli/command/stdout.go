package command

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// statusClosedPipe is how a shell reports a death by SIGPIPE.
const statusClosedPipe = 128 + int(syscall.SIGPIPE)

// watchAfter spares a short command the thread that watches its stdout.
const watchAfter = 250 * time.Millisecond

// DieWithReader ends the process by SIGPIPE once nobody reads its stdout, without
// waiting for the next write to fail. It does so only while unfinished returns true,
// since a command that has written everything must still exit 0.
//
// The process ends without warning, so this is not for one that writes to a database or a store.
func DieWithReader(unfinished func() bool) {
	time.AfterFunc(watchAfter, func() {
		if !awaitNoReader(os.Stdout) {
			return
		}
		for !unfinished() {
			time.Sleep(10 * time.Millisecond)
		}
		// Go ignores a SIGPIPE that is sent to it, and dies only of one that a write to stdout causes.
		_, _ = os.Stdout.WriteString("\n")
		os.Exit(statusClosedPipe) // a named pipe has found a new reader meanwhile
	})
}

// IsPipe reports whether out is a pipe, and so has a reader at work.
func IsPipe(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// awaitNoReader sleeps in the kernel until a pipe has lost its last reader. It returns false if it cannot tell.
func awaitNoReader(pipe *os.File) bool {
	if !IsPipe(pipe) {
		return false
	}
	// macOS watches a descriptor only if some event is asked for, so this asks for one that no pipe ever has.
	const pollRDBAND = 0x80
	watched := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: pollRDBAND}}
	for {
		if _, err := unix.Poll(watched, -1); !errors.Is(err, unix.EINTR) {
			return watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}

// readsUnderWay counts the reads of input streams that have not yet returned.
var readsUnderWay atomic.Int32

// AwaitsInput reports whether the command is waiting for more of a stream, and so is unfinished.
func AwaitsInput() bool { return readsUnderWay.Load() > 0 }

type countedReader struct{ io.Reader }

func (r countedReader) Read(p []byte) (int, error) {
	readsUnderWay.Add(1)
	defer readsUnderWay.Add(-1)
	return r.Reader.Read(p)
}

// PrintCommitted prints the result of a change that is already stored. If it cannot,
// even for a closed pipe, the error says so, lest the change be made a second time.
func PrintCommitted(c *cli.Context, result string) error {
	if IsDryRun(c) { // its table has the result
		return nil
	}
	signal.Ignore(syscall.SIGPIPE)
	_, err := fmt.Fprintln(c.App.Writer, result)
	if err == nil {
		return nil
	}
	status := fault.StatusFailed
	if errors.Is(err, syscall.EPIPE) {
		status = statusClosedPipe
	}
	// The cause is not wrapped, since Run keeps quiet about a closed pipe.
	return fault.WithStatus(status, fmt.Errorf("the change was committed, so do not repeat it; only its result, %s, could not be printed: %s", result, err.Error()))
}
