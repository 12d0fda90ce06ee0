package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Lock takes the writers' lock, which closing it or dying releases. It
// waits in the kernel, which wakes a waiter at once; polling starves one.
func (d Dir) Lock(wait time.Duration) (io.Closer, error) {
	file, err := d.openLock()
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; writing needs write permission on the database", err)
	} else if err != nil {
		return nil, err
	}
	descriptor := int(file.Fd())
	if syscall.Flock(descriptor, syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		return file, nil
	}
	locked, abandoned := make(chan error), make(chan struct{})
	go func() {
		err := error(syscall.EINTR)
		for errors.Is(err, syscall.EINTR) {
			err = syscall.Flock(descriptor, syscall.LOCK_EX)
		}
		select {
		case locked <- err:
		case <-abandoned:
			_ = file.Close() // releases a lock that came too late
		}
	}()
	select {
	case err := <-locked:
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", file.Name(), err), file.Close())
		}
		return file, nil
	case <-time.After(wait):
		close(abandoned)
		return nil, fmt.Errorf("another writer still holds %s after %v; let it finish, or allow more time with --wait", file.Name(), wait)
	}
}

// UnlessLocked runs a task while no writer can begin, or does nothing if one is at work. It needs no write permission.
func (d Dir) UnlessLocked(task func() error) error {
	if file, err := os.Open(d.Path(LockFile)); err == nil {
		defer func() { _ = file.Close() }() // it was only locked
		if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			return nil
		}
	}
	return task()
}
