//go:build !linux

package command

import "os"

func widenPipe(*os.File) {}
