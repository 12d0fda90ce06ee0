package command

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets the stages of a pipeline run for longer between switches.
func widenPipe(file *os.File) {
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETPIPE_SZ, 1<<20) // fails harmlessly unless it is a pipe
}
