package partition

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A watch finds the rules that are likely mistyped, since later rules take over from them in silence.
type watch struct {
	rules   Rules
	paths   []*record.Selector // for each rule, its steps up to the first *, or nil
	tried   []bool
	classes map[string]bool
	known   record.Names
}

func newWatch(rules Rules) *watch {
	w := &watch{rules: rules, paths: make([]*record.Selector, len(rules)), tried: make([]bool, len(rules)), classes: map[string]bool{}}
	for i, rule := range rules {
		var named stream.Path
		for _, s := range rule.steps {
			if s.anyField {
				break
			}
			named = append(named, s.Step)
		}
		if named != nil {
			w.paths[i], _ = record.ParsePatternSelector(named.String()) // it was a path already
		}
	}
	return w
}

func (w *watch) see(r *record.Record) error {
	class, id := stream.SplitKey(r.Key)
	w.classes[class] = true
	for i, rule := range w.rules {
		if w.paths[i] == nil || w.paths[i].Matched() || !rule.class.matches(class) || !rule.id.matches(id) {
			continue
		}
		w.tried[i] = true
		for _, attr := range r.Attrs() {
			w.known.Learn(attr.Name, attr.Value)
		}
		if _, err := w.paths[i].Match(r); err != nil {
			return err
		}
	}
	return nil
}

// report lets a rule name a class that is not in the stream, as one file for all classes does, unless it is near to one.
func (w *watch) report(warn fault.Warn) {
	for i, rule := range w.rules {
		if w.tried[i] {
			w.known.Report(warn, w.paths[i])
		} else if !rule.class.wildcard && !w.classes[rule.class.text] {
			unnamed := slices.DeleteFunc(slices.Collect(maps.Keys(w.classes)), w.isNamed)
			if hint := fault.Suggest(rule.class.text, unnamed); hint != "" {
				warn.Printf("no record is of the class in %s%s", rule, hint)
			}
		}
	}
}

func (w *watch) isNamed(class string) bool {
	return slices.ContainsFunc(w.rules, func(rule Rule) bool { return rule.class.text == class })
}
