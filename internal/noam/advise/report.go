package advise

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// Advice is the advised partition of each class, and the evidence for it.
type Advice struct {
	Classes []*Class
	Hints   []Hint

	store        Store
	weighedReads bool
}

// Rules returns a rules file.
func (a *Advice) Rules() string {
	var text []byte
	for _, class := range a.Classes {
		choice := class.Best.Name
		if class.OneIn > 1 {
			choice += fmt.Sprintf(", from a sample of 1 record in %d", class.OneIn)
		}
		text = fmt.Appendf(text, "# %s: %s\n%s\n", class.Name, choice, strings.Join(class.Best.Rules.Strings(), "\n"))
	}
	return string(text) + "# any other class: ETF\n/*/*/*\n"
}

// Evidence returns a report for a person to read.
func (a *Advice) Evidence() string {
	if len(a.Classes) == 0 {
		return "The history has no records, so there is nothing to weigh.\n"
	}
	text := fmt.Appendf(nil, "The cost in %s is %s.\n", cmp.Or(a.store.name, "any store"), a.store.describeCost())
	if a.store.remark != "" {
		text = fmt.Appendf(text, "%s\n", a.store.remark)
	}
	if a.weighedReads {
		text = append(text, "It weighs writes and reads.\n"...)
	} else {
		text = append(text, "It weighs writes only; --reads FILE adds reads.\n"...)
	}
	for _, class := range a.Classes {
		text = a.appendClass(text, class)
	}
	for _, hint := range a.Hints {
		text = fmt.Appendf(text, "\n%s\n", hint.Finding)
		if hint.Command != "" {
			text = fmt.Appendf(text, "  %s\n", hint.Command)
		}
	}
	return string(text)
}

func (a *Advice) appendClass(text []byte, class *Class) []byte {
	text = fmt.Appendf(text, "\n%s: %s, %s\n", class.Name, fault.Count(class.Records, "record"), fault.Count(class.Updates, "update"))
	if class.OneIn > 1 {
		text = fmt.Appendf(text, "  These are a sample, by key, of about 1 in %d of its %d records. A larger record may lie outside it.\n", class.OneIn, class.AllRecords)
	}
	text = fmt.Appendf(text, "  %-7s %14s %11s %18s %15s %12s\n", "rules", "bytes written", "writes", "attributes/record", "largest record", "cost")
	for _, t := range class.Trials {
		text = fmt.Appendf(text, "  %-7s %14d %11d %18.1f %15d %12.0f", t.Name, t.Bytes, t.Writes, t.Attributes, t.Largest, t.Cost)
		if t == class.Best {
			text = append(text, "  advised"...)
		}
		if t.OverLimit {
			text = append(text, "  over the limit"...)
		}
		text = append(text, '\n')
	}
	if class.reason != "" {
		text = fmt.Appendf(text, "  %s\n", class.reason)
	}
	if class.Best.OverLimit {
		text = fmt.Appendf(text, "  None of these keeps %s within the limit of %s; move its largest parts to records of their own.\n",
			class.Name, a.store.describeLimit())
	}
	return text
}
