package db

import "path/filepath"

// SegmentText returns what can be read of a segment's file, and nothing for any other file.
func SegmentText(path string) []byte {
	file, ok := parseSegmentName(filepath.Base(path))
	if !ok {
		return nil
	}
	text, _, _ := readUnlisted(filepath.Dir(path), file)
	return text
}
