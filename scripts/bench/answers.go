package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// In a way's directory, these files hold what it printed, and the sorted rows of its answer.
const (
	printed = "stdout"
	sorted  = "answer"
)

// compareAnswers gives an error to each way that disagrees with the one before it.
// Ours must agree to the digit. A peer adds up floats, so it may be off by a billionth.
func (b *bench) compareAnswers(c contest, results []result) {
	last := -1
	for i, w := range c.ways {
		r := &results[i]
		if w.unlike || r.err != nil {
			continue
		}
		_, r.err = b.shell(r.dir, cmp.Or(w.answer, "cat "+printed)+" | LC_ALL=C sort >"+sorted, nil)
		if last >= 0 && r.err == nil {
			same := func(a, b string) bool { return a == b }
			if c.ways[last].name == duckDB {
				same = nearlySame
			}
			if err := compareFiles(filepath.Join(r.dir, sorted), filepath.Join(results[last].dir, sorted), same); err != nil {
				r.err = fmt.Errorf("its answer is not that of %s: %w", c.ways[last].name, err)
			}
		}
		if r.err == nil {
			last = i
		}
	}
}

// compareFiles holds one row at a time, since a child's peak memory counts that of its parent.
func compareFiles(path, otherPath string, same func(a, b string) bool) error {
	var rows [2]*bufio.Scanner
	for i, name := range []string{path, otherPath} {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // it was only read
		rows[i] = bufio.NewScanner(file)
	}
	for n := 1; ; n++ {
		more, otherMore := rows[0].Scan(), rows[1].Scan()
		switch err := errors.Join(rows[0].Err(), rows[1].Err()); {
		case err != nil:
			return err
		case more != otherMore || !same(rows[0].Text(), rows[1].Text()):
			return fmt.Errorf("sorted row %d is %q, and not %q", n, rows[0].Text(), rows[1].Text())
		case !more && n == 1:
			return errors.New("both are empty")
		case !more:
			return nil
		}
	}
}

func nearlySame(row, other string) bool {
	return row == other || slices.EqualFunc(strings.Split(row, "\t"), strings.Split(other, "\t"), func(a, b string) bool {
		x, errX := strconv.ParseFloat(a, 64)
		y, errY := strconv.ParseFloat(b, 64)
		return a == b || errX == nil && errY == nil && math.Abs(x-y) <= 1e-9*math.Abs(y)
	})
}
