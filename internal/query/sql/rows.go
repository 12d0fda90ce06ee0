package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/operator"
)

// isReady reports whether n is a call of omega that waits for the result of no other.
func isReady(n *node) bool {
	return callOf(n).operator == "omega" && !slices.ContainsFunc(n.Args, func(arg *node) bool { return uses(arg, "omega") })
}

// addWindows adds an omega for each OVER, and puts the results in place of the calls.
func (c *compiler) addWindows() error {
	for {
		var spec *node
		var owner *item
		for _, it := range c.needed {
			visit(it.tree, func(n *node) bool {
				if spec == nil && isReady(n) {
					spec, owner = n, it
				}
				return spec == nil
			})
		}
		if spec == nil {
			return nil
		}
		if err := c.addWindow(owner, spec); err != nil {
			return err
		}
	}
}

// addWindow computes all calls that have the same OVER as first.
func (c *compiler) addWindow(owner *item, first *node) error {
	inputs := fields{compiler: c, owner: owner}
	omega := inputs.omega(overOf(first))
	results := map[string]string{}
	for _, it := range c.needed {
		it.tree = rewrite(it.tree, func(n *node) *node {
			if !isReady(n) || !n.Args[0].Equal(first.Args[0]) {
				return nil
			}
			function := callOf(n).function
			if len(n.Args) > 1 {
				function = inputs.path(n.Args[1]) + "," + function
			}
			if results[function] == "" {
				results[function] = c.freshName()
				omega.Args = append(omega.Args, results[function]+"="+function)
			}
			return pathNode(results[function])
		})
	}
	return inputs.add(omega)
}

// fields gives omega a path for each value, and has a pi before it compute those that have none.
type fields struct {
	*compiler
	owner    *item
	formulas []string
	names    map[string]string // by the text of what they hold
	hasTime  bool              // omega can read @time itself
	err      error
}

func (f *fields) path(tree *node) string {
	if path := pathOf(tree); path != "" && (path != expression.TimePath || f.hasTime) {
		return path
	}
	text := runnable(tree).String()
	if f.names == nil {
		f.names = map[string]string{}
	}
	if f.names[text] == "" {
		f.names[text] = f.freshName()
		formula, err := f.formula(f.owner, f.names[text], tree)
		f.formulas, f.err = append(f.formulas, formula), cmp.Or(f.err, err)
	}
	return f.names[text]
}

// omega returns a call with the flags for o. It takes all rows of the table, whatever its shape.
func (f *fields) omega(o over) operator.Call {
	omega := operator.Call{Name: "omega"}
	isTime := pathNode(expression.TimePath).Equal
	isByTime := f.shape.isSeries() && slices.ContainsFunc(o.by, isTime)
	switch {
	case f.shape == finalTable:
		omega = omega.WithSwitch("last")
	case isByTime: // as omega does by itself
		o.by = slices.DeleteFunc(slices.Clone(o.by), isTime)
	case f.shape.isSeries():
		omega, f.hasTime = omega.WithSwitch("all"), true
	}
	for _, by := range o.by {
		omega = omega.With("by", f.path(by))
	}
	for _, k := range o.order {
		omega = omega.With("order", f.path(k.Args[0])+k.Text)
	}
	if flag, bounds, found := strings.Cut(o.frame, " "); found {
		omega = omega.With(flag, bounds)
	}
	return omega
}

func (f *fields) add(omega operator.Call) error {
	f.addFormulas(f.formulas)
	f.pipeline = append(f.pipeline, omega)
	return f.err
}

// inOrder returns the over that ranks the rows as ORDER BY does, within the given groups.
func (c *compiler) inOrder(by []*item) (o over) {
	for _, it := range by {
		o.by = append(o.by, it.tree)
	}
	for _, k := range c.keys {
		o.order = append(o.order, ordering(k))
	}
	if c.keys == nil && c.shape.isSeries() {
		o.order = append(o.order, ordering(key{item: &item{tree: pathNode(expression.TimePath)}}))
	} else if c.keys == nil {
		o.order = append(o.order, ordering(key{item: &item{tree: pathNode("@key")}}))
	}
	return o
}

// keepFirst keeps the first n rows of each group.
func (c *compiler) keepFirst(n string, by []*item) error {
	inputs := fields{compiler: c, owner: c.itemAt("SELECT")}
	return inputs.add(inputs.omega(c.inOrder(by)).With("top", n))
}

// cutRows adds the stages for DISTINCT and OFFSET, and for the LIMIT of a subquery, which no nu prints.
func (c *compiler) cutRows() error {
	if c.distinctOn != nil {
		if err := c.keepFirst("1", c.distinctOn); err != nil {
			return err
		}
	}
	hasLimit := c.limit != "" && c.outer != nil
	if c.shape == versionRows && (hasLimit || c.offset != "") {
		return c.failAt("SELECT", lacking("OFFSET, or LIMIT in a subquery, over a row for each change; add BY SPANS OF, or read CHANGES(class)"))
	}
	if c.offset != "" {
		inputs, place := fields{compiler: c, owner: c.itemAt("OFFSET")}, c.freshName()
		omega := inputs.omega(c.inOrder(nil))
		omega.Args = []string{place + "=ROW_NUMBER"}
		if err := inputs.add(omega); err != nil {
			return err
		}
		c.add("sigma", place+" > "+c.offset)
	}
	switch {
	case hasLimit && c.limit == "0":
		c.add("sigma", "(false)")
	case hasLimit:
		return c.keepFirst(c.limit, nil)
	}
	return nil
}
