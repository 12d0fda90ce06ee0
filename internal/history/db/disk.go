package db

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// A Disk does all the writing, so that tests can make any step fail.
type Disk interface {
	// WriteAt makes the file, which it creates if need be, end with data at the given offset.
	WriteAt(path string, offset int64, data []byte) error
	// Sync makes a file's content, or a directory's entries, durable.
	Sync(path string) error
	Rename(from, to string) error
	// Link gives a file a second name.
	Link(from, to string) error
	Remove(path string) error
	Mkdir(path string) error
}

// RealDisk is the operating system's file system.
type RealDisk struct{}

// WriteAt also cuts off what a torn write left.
func (RealDisk) WriteAt(path string, offset int64, data []byte) error {
	file, err := openOrCreate(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && info.Size() > offset {
		err = file.Truncate(offset)
	}
	if err == nil {
		_, err = file.WriteAt(data, offset)
	}
	return errors.Join(err, file.Close())
}

// Sync calls fsync.
func (RealDisk) Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Rename calls os.Rename.
func (RealDisk) Rename(from, to string) error { return os.Rename(from, to) }

// Link calls os.Link.
func (RealDisk) Link(from, to string) error { return os.Link(from, to) }

// Remove calls os.Remove.
func (RealDisk) Remove(path string) error { return os.Remove(path) }

// Mkdir makes a directory and its parents, unless it exists.
func (RealDisk) Mkdir(path string) error { return makeDirs(path) }

func writeSynced(disk Disk, path string, data []byte) error {
	if err := disk.WriteAt(path, 0, data); err != nil {
		return err
	}
	return disk.Sync(path)
}

// lock takes the writers' lock, which closing the file or dying releases. It
// waits in the kernel, which wakes a waiter at once; polling starves one.
func lock(dir string, wait time.Duration) (*os.File, error) {
	file, err := openLock(dir)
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
