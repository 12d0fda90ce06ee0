package db

// Compact seals every open segment, in a transaction of its own.
func (w *Writer) Compact() error { return w.Retry(w.compact) }

func (w *Writer) compact() error {
	if err := w.Begin(); err != nil {
		return err
	}
	defer w.Abort()
	w.upkeep = thorough
	for _, name := range w.view().Classes() {
		if w.manifest.Classes[name].Open == nil {
			continue
		}
		if _, err := w.Class(name); err != nil {
			return err
		}
		if err := w.logs[name].seal(); err != nil {
			return w.explain(err)
		}
	}
	return w.Commit()
}
