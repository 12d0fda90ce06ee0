package table

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// A column remembers how its cells spell numbers.
type column struct {
	name string
	text bool // its cells are never numbers
	evidence
	words bool // it has a cell that is no number in any style

	// These are for warning.
	hasNumbers, hasCodes, warned bool
	power, debit                 string // its first cell like 12E3, and its first like (7.75) or 7.75-
}

// evidence tells of cells that are numbers in only one style.
type evidence struct{ point, comma bool }

// A numberStyle decides whether 1,234 and 1.234 are near one or near a thousand.
type numberStyle struct {
	given      string // by --decimal
	semicolons bool
	private    bool
	evidence   // of the whole table
}

// readings returns a cell as a JSON number for each decimal mark, or nil.
func readings(cell string) (withPoint, withComma []byte) {
	if digits, ok := strings.CutPrefix(cell, "\u2212"); ok { // the minus sign of Nordic spreadsheets
		cell = "-" + digits
	}
	if cell == "" || cell[0] != '-' && cell[0]-'0' > 9 {
		return nil, nil
	}
	// A no-break space is how spreadsheets group digits; a plain one is as likely in a phone number.
	for _, space := range []string{"\u00A0", "\u202F"} {
		if strings.Contains(cell, space) {
			return reading(cell, ".", space), reading(cell, ",", space)
		}
	}
	return reading(cell, ".", ","), reading(cell, ",", ".")
}

func reading(cell, decimalMark, groupMark string) []byte {
	whole, fraction, marked := strings.Cut(cell, decimalMark)
	groups := strings.Split(whole, groupMark)
	first := strings.TrimPrefix(groups[0], "-")
	for _, group := range groups[1:] {
		if len(group) != 3 || first == "" || len(first) > 3 || first == "0" || strings.Trim(group, "0123456789") != "" {
			return nil
		}
	}
	spelled := strings.Join(groups, "")
	if marked {
		spelled += "." + fraction
	}
	if !jsontext.IsNumber([]byte(spelled)) {
		return nil
	}
	return []byte(spelled)
}

func (s *numberStyle) observe(c *column, cell string) {
	withPoint, withComma := readings(strings.TrimSpace(cell))
	if c.text || cell == "" {
		return
	}
	if withPoint == nil && withComma == nil {
		c.words, c.hasCodes = true, c.hasCodes || isCode(cell)
		if c.debit == "" && isDebit(cell) {
			c.debit = cell
		}
		return
	}
	if c.hasNumbers = true; c.power == "" && isCode(cell) {
		c.power = cell
	}
	switch {
	case withComma == nil:
		c.point, s.point = true, true
	case withPoint == nil && strings.Contains(cell, ","): // 192.168.100.200 proves nothing
		c.comma, s.comma = true, true
	}
}

// warning returns a warning, once, if the column's cells are probably not read as they were meant.
func (c *column) warning() (warning string) {
	switch {
	case c.warned:
		return ""
	case c.hasCodes && c.power != "":
		warning = fmt.Sprintf("column %s mixes codes and numbers, and %s is read as a number; keep them all as text with --text %q", c.name, c.power, c.name)
	case c.hasNumbers && c.debit != "":
		warning = fmt.Sprintf("column %s has numbers, but %s is kept as text, which sums leave out; export negative numbers with a leading minus, or keep them all as text with --text %q", c.name, c.debit, c.name)
	}
	c.warned = warning != ""
	return warning
}

// isDebit reports whether a cell is a negative number as accountants write it.
func isDebit(cell string) bool {
	digits, marked := strings.CutSuffix(cell, "-")
	if len(cell) > 2 && cell[0] == '(' && cell[len(cell)-1] == ')' {
		digits, marked = cell[1:len(cell)-1], true
	}
	if !marked {
		return false
	}
	withPoint, withComma := readings(digits)
	return withPoint != nil || withComma != nil
}

// isCode reports whether a cell has both letters and digits, and nothing else.
func isCode(cell string) bool {
	var letters, digits bool
	for _, c := range []byte(cell) {
		switch {
		case '0' <= c && c <= '9':
			digits = true
		case 'a' <= c|0x20 && c|0x20 <= 'z':
			letters = true
		default:
			return false
		}
	}
	return letters && digits
}

// read returns a cell as a number, or nil if it is text.
func (s *numberStyle) read(c *column, cell string) ([]byte, error) {
	withPoint, withComma := readings(cell)
	hasComma := strings.Contains(cell, ",")
	switch {
	case c.text:
		return nil, nil
	case s.given == "comma":
		return withComma, nil
	case s.given == "point" || string(withPoint) == string(withComma):
		return withPoint, nil
	case !hasComma && (withPoint == nil || withComma == nil):
		return withPoint, nil
	case !s.semicolons && !hasComma:
		return withPoint, nil
	case !s.semicolons && c.words:
		return nil, nil
	case !s.semicolons:
		return nil, s.ambiguous(c, cell)
	case withPoint == nil || c.comma && !c.point:
		return withComma, nil
	case withComma == nil || c.point && !c.comma:
		return withPoint, nil
	case hasComma && !s.point:
		return withComma, nil
	case !hasComma && s.point && !s.comma:
		return withPoint, nil
	}
	return nil, s.ambiguous(c, cell)
}

func (s *numberStyle) ambiguous(c *column, cell string) error {
	cell = strconv.Quote(cell)
	if s.private {
		cell = "a number"
	}
	return fmt.Errorf("%s in column %s can be read in more than one way; name the decimal mark with --decimal point or --decimal comma, or keep it as text with --text %q",
		cell, c.name, c.name)
}
