// Package shard deals records out by their keys, alike on every machine and in every release.
package shard

import (
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// A Shard is number Index of Count, from 1. The zero value holds every record.
type Shard struct{ Index, Count int }

// Parse reads I/N. Empty text is the zero Shard. The error is a usage error.
func Parse(text string) (s Shard, err error) {
	if text == "" {
		return s, nil
	}
	index, count, _ := strings.Cut(text, "/")
	s.Index, _ = strconv.Atoi(index)
	s.Count, _ = strconv.Atoi(count)
	if s.Index < 1 || s.Index > s.Count {
		return s, fault.At(text, 0, "expected I/N with I from 1 to N, as in 1/4")
	}
	return s, nil
}

// String spells s as Parse reads it.
func (s Shard) String() string {
	if s == (Shard{}) {
		return ""
	}
	return strconv.Itoa(s.Index) + "/" + strconv.Itoa(s.Count)
}

// MarshalText spells s as String does.
func (s Shard) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what Parse does.
func (s *Shard) UnmarshalText(text []byte) (err error) {
	*s, err = Parse(string(text))
	return err
}

// IsWhole reports whether s holds every record.
func (s Shard) IsWhole() bool { return s.Count <= 1 }

// Has reports whether a key belongs to s.
func (s Shard) Has(key string) bool {
	if s.IsWhole() {
		return true
	}
	// A CRC is linear, so keys that count up would fall into patterns without the multiplication.
	mixed := crc32.ChecksumIEEE([]byte(key)) * 0x9E3779B1
	return int(uint64(mixed)*uint64(s.Count)>>32) == s.Index-1
}
