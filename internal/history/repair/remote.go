package repair

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/remote"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// Into copies all that can be read of a database at a URL into a new directory, and repairs it there.
func Into(place, target string, options txn.Options) error {
	options.Create = true
	backend := local.Open(target, options)
	if names, _ := backend.Dir.List("."); len(names) > 0 || bucket.IsURL(target) {
		return errors.New("--into takes a new or empty directory")
	}
	view, err := db.Read(place)
	if damage, ok := errors.AsType[*segment.Damage](err); ok {
		return fmt.Errorf("%s, and only it names the other files; restore it from the bucket's versions, or use a backup", damage.Describe(time.UTC))
	} else if err != nil {
		return err
	}
	for _, class := range view.Classes() {
		if err := view.Log(class).CheckListed(); err != nil {
			return err
		}
	}
	if err := backend.Dir.MakeForCopy(place); err != nil {
		return err
	}
	if err := backend.Lock(); err != nil { // the files take after the lock, and that after the directory
		return err
	}
	defer backend.End()
	for _, name := range view.Manifest.Files() {
		if err := copyUnchecked(backend.Dir, view.Files, name); err != nil {
			return txn.Explain(err)
		}
	}
	view.Manifest.Objects = nil
	if err := backend.Publish(view.Manifest); err != nil {
		return txn.Explain(txn.Interim(err))
	}
	return runLocked(backend, options)
}

func copyUnchecked(to vfs.Dir, from vfs.Source, name string) error {
	file, err := remote.OpenStart(from, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(to.Mkdir(path.Dir(name)), vfs.Copy(to, name, file), to.Sync(path.Dir(name)), file.Close())
}
