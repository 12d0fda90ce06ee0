package entity

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/noam/link"
	"github.com/deltapipe/deltapipe/stream"
)

// Classes say which classes an entity has besides that of its key. The zero value gives it none.
type Classes struct {
	fixed  map[string][]string // by the class of the key
	places []*link.Place
	warned bool // of a value that is no class
}

// ParseClasses reads the values of --is and --classes. Its error is a usage error.
func ParseClasses(fixed, places []string) (Classes, error) {
	c := Classes{fixed: map[string][]string{}}
	for _, text := range fixed {
		class, list, _ := strings.Cut(text, "=")
		others := strings.Split(list, ",")
		if !stream.ValidClass(class) || slices.ContainsFunc(others, func(other string) bool { return !stream.ValidClass(other) }) {
			return c, fault.Usage("%q does not give a class others; write Class=CLASSES, as in Player=Person,Member", text)
		}
		c.fixed[class] = append(c.fixed[class], others...)
	}
	for _, text := range places {
		place, err := link.ParsePlace(text)
		if err != nil {
			return c, err
		}
		c.places = append(c.places, place)
	}
	return c, nil
}

// of returns the further classes that a node's record has now.
func (c *Classes) of(n *node, warn fault.Warn) ([]string, error) {
	own, _ := stream.SplitKey(n.ID)
	classes := slices.Clip(c.fixed[own])
	for _, place := range c.places {
		if !place.Covers(n.ID) {
			continue
		}
		all, err := place.Find(n.source)
		if err != nil {
			return nil, err
		}
		for _, found := range all {
			if value.KindOf(found.Value) == value.String && len(value.Text(found.Value)) > 0 {
				classes = append(classes, string(value.Text(found.Value)))
			} else if !c.warned {
				c.warned = true
				warn.Printf("skipped what is not the name of a class, such as %s at %s in %s; for a list of names, add [*] to the path",
					value.Preview(found.Value), found.Path, n.ID)
			}
		}
	}
	return classes, nil
}

// classify adds to n's classes, and marks the relations that lead to it. None
// is taken away, since a merge with any older replica would bring it back.
func (w *Wrap) classify(n *node, stale map[end]bool) error {
	classes, err := w.Classes.of(n, w.warn)
	if err != nil || hasAll(n.Classes, classes) {
		return err
	}
	n.Classes, w.dirty[n.ID] = union(n.Classes, classes), true
	for e := range n.valid {
		stale[end{n.ID, e}.opposite()] = true
	}
	return nil
}

// describeTarget gives a valid relation its target's classes, and reports whether that was a change.
func (n *node) describeTarget(e edge, classes []string, now stamp) bool {
	i, valid := n.valid[e]
	if !valid || hasAll(n.Relations[i].Classes, classes) {
		return false
	}
	n.Relations[i].Classes, n.Modified.Relations = union(n.Relations[i].Classes, classes), now
	if i < n.settled {
		n.changed = append(n.changed, n.relationAttr(i))
	}
	return true
}

func hasAll(sorted, classes []string) bool {
	return !slices.ContainsFunc(classes, func(class string) bool {
		_, has := slices.BinarySearch(sorted, class)
		return !has
	})
}
