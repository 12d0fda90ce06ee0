package advise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	few         = 8       // the most that "one-to-few" means
	smallRecord = 4 << 10 // bytes
)

// A Hint says that a collection should become references, or the reverse.
type Hint struct {
	Finding string
	Command string // that would do it, if there is one
}

// growth is how the arrays or objects at one place changed.
type growth struct {
	changes, grew, shrank, edited int
	longest, largest              int // in members and in bytes
	longestAt                     int // the change that reached longest
}

func (g *growth) note(existed bool, lengthBefore, length, bytes int, edited bool) {
	if existed && bytes > 0 {
		g.changes++
		if length > lengthBefore {
			g.grew++
		} else if length < lengthBefore {
			g.shrank++
		}
		if edited {
			g.edited++
		}
	}
	if length > g.longest {
		g.longest, g.longestAt = length, g.changes
	}
	g.largest = max(g.largest, bytes)
}

func (g *growth) absorb(other growth) {
	*g = growth{
		g.changes + other.changes, g.grew + other.grew, g.shrank + other.shrank, g.edited + other.edited,
		max(g.longest, other.longest), max(g.largest, other.largest), g.longestAt + other.longestAt,
	}
}

// unbounded tells steady growth from a list that filled up and then rolled over.
func (g growth) unbounded() bool {
	return g.longest > few && g.grew > few && 4*g.shrank <= g.grew && (2*g.grew > g.changes || 2*g.longestAt > g.changes)
}

func (c *Class) collectionHints(limit int, taken map[string]*Class) (hints []Hint) {
	var visit func(s *shape, path stream.Path)
	visit = func(s *shape, path stream.Path) {
		if reasons := c.reasonsToExtract(s, limit); reasons != nil && len(path) > 0 {
			hint := Hint{Finding: fmt.Sprintf("%s should become references: %s.", classPath(c.Name, path), strings.Join(reasons, "; "))}
			if s.element != nil {
				elements := path.Child(stream.Step{Position: stream.AnyPosition})
				hint.Command = fmt.Sprintf("noam-link extract %s --class %s", shell.Quote(classPath(c.Name, elements)), c.classFor(path, taken))
			}
			hints = append(hints, hint)
			return
		}
		for _, name := range s.fieldNames() {
			visit(s.fields[name], path.Child(stream.Step{Field: name}))
		}
		if s.element != nil {
			visit(s.element, path.Child(stream.Step{Position: stream.AnyPosition}))
		}
	}
	visit(&c.shape, nil)
	return hints
}

func (c *Class) reasonsToExtract(s *shape, limit int) (reasons []string) {
	g, member := s.growth, cmp.Or(s.element, s.anyField)
	if member == nil {
		return nil
	}
	// A reference in place of a number or a word would save nothing.
	worthRecords := member.whole.accesses > member.asLeaf.accesses || g.largest > 100*g.longest
	if worthRecords && g.unbounded() {
		reasons = append(reasons, fmt.Sprintf("it grows without bound (%d of its %s added to it, up to %d members)", g.grew, fault.Count(g.changes, "change"), g.longest))
	}
	if worthRecords && g.longest > few && g.edited > few && 2*g.edited >= c.Updates {
		reasons = append(reasons, fmt.Sprintf("it is volatile (%d of %s changed its members)", g.edited, fault.Count(c.Updates, "update")))
	}
	if 2*c.largest >= limit && 4*g.largest >= c.largest {
		reasons = append(reasons, fmt.Sprintf("it takes up to %s of a record, and the limit is %s", size(g.largest), size(limit)))
	}
	return reasons
}

// classFor proposes Round for the members of rounds, unless that class is taken.
func (c *Class) classFor(path stream.Path, taken map[string]*Class) string {
	name := []rune(path[len(path)-1].Field)
	if !stream.ValidClass(string(name)) {
		return c.Name + "-part"
	}
	name[0] = unicode.ToUpper(name[0])
	class := string(name)
	if stem, ok := strings.CutSuffix(class, "ies"); ok {
		class = stem + "y"
	} else if !strings.HasSuffix(class, "ss") && len(class) > 1 {
		class = strings.TrimSuffix(class, "s")
	}
	if taken[class] != nil {
		return c.Name + "-" + class
	}
	return class
}

// references sums up the references at one place to the live records of one class.
type references struct {
	from             string // the class that holds them
	count, mostInOne int
	targets          map[string]bool
}

// referenceHints finds the references that are few to a record, and lead to
// small records whose copies would seldom have to be rewritten.
func referenceHints(classes map[string]*Class, studied map[string]*version, isLive func(key string) bool) (hints []Hint) {
	found, updates := findReferences(studied, isLive), 0
	for _, class := range classes {
		updates += class.Updates
	}
	for _, place := range slices.Sorted(maps.Keys(found)) {
		for _, name := range slices.Sorted(maps.Keys(found[place])) {
			refs, target := found[place][name], classes[name]
			// The records outside a sample may refer to the same targets.
			copies := float64(refs.count*classes[refs.from].OneIn) / float64(len(refs.targets))
			fields := target.plainFields()
			if refs.mostInOne > few || target.largest > smallRecord || copies*float64(target.Updates) > float64(target.Records) || fields == "" {
				continue
			}
			pace := fmt.Sprintf(" and quiet (%s to %s).", fault.Count(target.Updates, "update"), fault.Count(target.Records, "record"))
			if updates < leastAccesses {
				pace = ". The history is too thin to tell how often the copies would be rewritten."
			}
			hints = append(hints, Hint{
				fmt.Sprintf("%s could be embedded: a record has at most %d, and %s is small (up to %s)%s", place, refs.mostInOne, name, size(target.largest), pace),
				fmt.Sprintf("noam-link embed %s --fields %s", shell.Quote(place), shell.Quote(fields)),
			})
		}
	}
	return hints
}

// findReferences returns the references by place, and then by the target's class.
func findReferences(studied map[string]*version, isLive func(key string) bool) map[string]map[string]*references {
	found := map[string]map[string]*references{}
	for key, v := range studied {
		class, _ := stream.SplitKey(key)
		inThis := map[*references]int{}
		eachString(v.value(), nil, func(pattern stream.Path, target string) {
			if !isLive(target) || target == key || len(pattern) == 0 {
				return
			}
			place := classPath(class, pattern)
			targetClass, _ := stream.SplitKey(target)
			if found[place] == nil {
				found[place] = map[string]*references{}
			}
			refs := found[place][targetClass]
			if refs == nil {
				refs = &references{from: class, targets: map[string]bool{}}
				found[place][targetClass] = refs
			}
			inThis[refs]++
			refs.count, refs.mostInOne, refs.targets[target] = refs.count+1, max(refs.mostInOne, inThis[refs]), true
		})
	}
	return found
}

// eachString skips a ref field, which is a lookup or a copy that is already embedded.
func eachString(v []byte, pattern stream.Path, visit func(pattern stream.Path, text string)) {
	if value.KindOf(v) == value.String {
		visit(pattern, string(value.Text(v)))
	}
	for step, child := range value.Children(v) {
		if step.Position > 0 {
			step.Position = stream.AnyPosition
		}
		if step.Field != "ref" {
			eachString(child, append(pattern, step), visit)
		}
	}
}

// plainFields lists a few of the class's top-level fields that hold no others.
func (c *Class) plainFields() string {
	var names []string
	for _, name := range c.shape.fieldNames() {
		if field := c.shape.fields[name]; field.whole == field.asLeaf && name != "ref" && len(names) < few {
			names = append(names, stream.Path{{Field: name}}.String())
		}
	}
	return strings.Join(names, ",")
}
