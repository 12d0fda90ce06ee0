package db

import (
	"fmt"
	"strings"
)

// CheckLocal refuses a URL, which the file system would take for a directory named like "s3:".
// The error shows only its scheme, since the rest may hold a password.
func CheckLocal(dir string) error {
	scheme, _, found := strings.Cut(dir, "://")
	if !found || strings.Contains(scheme, "/") {
		return nil
	}
	return fmt.Errorf("%s://… is a URL, and a database is a local directory; give a path, or start it with ./ if a directory really has that name", scheme)
}
