package db

import (
	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/stream"
)

// LearnDeletedIDs reads a class's history once, if an older program wrote it
// and so kept no track of the ids that were deleted. The commit stores the result.
func (w *Writer) LearnDeletedIDs(class string) error {
	info := w.manifest.Classes[class]
	if info == nil || !info.Started || info.DeletedIDs.Known {
		return nil
	}
	// Where history is gone, any number below an id that remains may have been in use.
	partial := info.Pruned != nil || len(info.Gaps) > 0
	scan := &Scan{Selection: column.Selection{OnlyDeletes: !partial, NoValues: true, Unordered: true}, decoder: &stream.Decoder{}}
	c := &Cursor{view: w.view(), class: class, scan: scan, number: info.Oldest}
	for {
		if next, _, err := c.Peek(); err != nil {
			return err
		} else if next == NoMore {
			break
		}
		if e, err := c.Next(); err != nil {
			return err
		} else if e != nil && (partial || e.Op == stream.Delete) {
			info.Retire(e.Key)
		}
	}
	if info.DeletedIDs.Known = true; partial {
		info.DeletedIDs.Low = 0
	}
	return nil
}
