package db

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// A receipt is a copy of the manifest, named after its commit and written once
// that commit is durable. Putting back an older manifest leaves it in place, so
// its name proves that the manifest is out of date, and its content is the cure.
// It is never synced: without it, less can be proved, and more is set aside.
const receiptPrefix = "commit-"

func receiptPath(dir string, commit int64) string {
	return filepath.Join(dir, fmt.Sprintf("%s%d.json", receiptPrefix, commit))
}

// commitIn returns the number in a name such as commit-17.json or notes-17.json.
func commitIn(name, prefix string) (commit int64, ok bool) {
	digits, hasPrefix := strings.CutPrefix(name, prefix)
	digits, hasSuffix := strings.CutSuffix(digits, ".json")
	commit, err := strconv.ParseInt(digits, 10, 64)
	return commit, hasPrefix && hasSuffix && err == nil
}

// receipts are the numbers of the commits that have one, in order.
type receipts []int64

func listReceipts(dir string) (found receipts) {
	if bucket.IsURL(dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir) // whoever reads the manifest reports what is wrong with dir
	for _, entry := range entries {
		if commit, ok := commitIn(entry.Name(), receiptPrefix); ok {
			found = append(found, commit)
		}
	}
	slices.Sort(found)
	return found
}

func (r receipts) last() int64 {
	if len(r) == 0 {
		return 0
	}
	return r[len(r)-1]
}

// readCurrent returns the manifest, unless a receipt shows it to be out of date.
// The receipts are listed first, so that a live writer is never ahead of the manifest.
func readCurrent(dir string) (*manifest, receipts, error) {
	known := listReceipts(dir)
	m, err := readManifest(dir)
	if err == nil && known.last() > m.Commits {
		err = outOfDate(dir, fmt.Sprintf("it ends at commit %d of %d", m.Commits, known.last()))
	}
	return m, known, err
}

func outOfDate(dir, proof string) *Damage {
	return manifestDamage(dir, "is older than the database ("+proof+")")
}

// leaveReceipt replaces the earlier receipts with that of a durable manifest.
// The commit stands whatever fails here, and even an empty file has the right name.
func (w *Writer) leaveReceipt(commit int64, content []byte) {
	_ = w.disk.WriteAt(receiptPath(w.dir, commit), 0, content)
	for _, earlier := range w.receipts {
		if earlier < commit {
			_ = w.disk.Remove(receiptPath(w.dir, earlier))
		}
	}
	w.receipts = receipts{commit}
}
