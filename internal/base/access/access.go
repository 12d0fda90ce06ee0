// Package access gives new files the owner and the permissions of the files that they stand for.
//
// Only root may give a file away, and some file systems have no owners or permissions.
// A change that is refused for such a reason is left out, and is no error.
package access

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Like gives an open file or directory that was just made the owner, group and permissions of a model file.
// A directory can be searched by whoever can read the model.
func Like(made *os.File, model fs.FileInfo) error {
	uid, gid := owners(model)
	if made.Chown(uid, gid) != nil {
		_ = made.Chown(-1, gid) // allowed looks at the group that it ends up with
	}
	info, err := made.Stat()
	if err != nil {
		return err
	}
	return unlessRefused(made.Chmod(allowed(info, model) | info.Mode()&fs.ModeSetgid))
}

// Narrow takes from a copy the permissions that its source does not give to the group and to others.
// It does nothing if either is missing.
func Narrow(copied, source string) error {
	info, err := os.Stat(copied)
	if err != nil {
		return unlessRefused(err)
	}
	model, err := os.Stat(source)
	if err != nil {
		return unlessRefused(err)
	}
	excess := info.Mode().Perm() &^ allowed(info, model) &^ 0o700
	if excess == 0 {
		return nil
	}
	return unlessRefused(os.Chmod(copied, info.Mode()&^excess))
}

// Close takes from a directory the permissions of the group and of others.
func Close(dir string) error { return unlessRefused(os.Chmod(dir, 0o700)) }

// HandOver gives a file or directory of root's to the owner and group of a model. It does nothing if either is missing.
func HandOver(path, model string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return unlessRefused(err)
	}
	modelInfo, err := os.Stat(model)
	if owner, _ := owners(info); err != nil || owner != 0 {
		return unlessRefused(err)
	}
	uid, gid := owners(modelInfo)
	return unlessRefused(os.Lchown(path, uid, gid))
}

// allowed returns the permissions that open a file to the same people as the model.
func allowed(file, model fs.FileInfo) fs.FileMode {
	mode := model.Mode().Perm()
	if file.IsDir() && !model.IsDir() {
		mode |= (mode & 0o444) >> 2
	}
	_, group := owners(file)
	if _, modelGroup := owners(model); group != modelGroup {
		mode &^= 0o070 &^ (mode << 3) // the members of another group are just others to the model
	}
	return mode
}

func owners(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

func unlessRefused(err error) error {
	// EINVAL is the answer for an owner that a container has no number for.
	for _, reason := range []error{fs.ErrNotExist, fs.ErrPermission, errors.ErrUnsupported, syscall.EINVAL} {
		if errors.Is(err, reason) {
			return nil
		}
	}
	return err
}
