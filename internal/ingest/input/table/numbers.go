package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// A column remembers how its cells spell numbers.
type column struct {
	name string
	text bool // its cells are never numbers
	evidence
	// numbers and words count the cells that are a number in some style, and those that are not.
	numbers, words int
	hasCodes       bool // such as D100
	grouped        bool // it has a cell such as 1,234.5
	currency       rune
	currencies     bool // it has several, whose amounts do not add up
	// sure tells that it has a number other than (12) or +47, which could be a label.
	sure bool
}

// isNumeric reports whether the column is one of numbers, in which NA means none and (7.75) is negative.
func (c *column) isNumeric() bool { return c.numbers > c.words && c.sure }

// evidence tells of cells that are numbers in only one style.
type evidence struct{ point, comma bool }

// A numberStyle decides whether 1,234 and 1.234 are near one or near a thousand.
type numberStyle struct {
	given      string // by --decimal
	semicolons bool
	private    bool
	evidence   // of the whole table
}

// A numeral is a cell as a JSON number for each decimal mark, or nil.
type numeral struct {
	withPoint, withComma []byte
	// dressed tells that it is more than digits, marks and a minus.
	dressed  bool
	currency rune
}

func (n numeral) isNumber() bool { return n.withPoint != nil || n.withComma != nil }

func isDigit(c byte) bool { return c-'0' <= 9 }

func parseNumeral(cell string) (n numeral) {
	if strings.HasPrefix(cell, "\xef") { // digits as they are typed in Japanese or Chinese
		cell = width.Fold.String(cell)
	}
	if digits, ok := strings.CutPrefix(cell, "\u2212"); ok { // the minus sign of Nordic spreadsheets
		cell = "-" + digits
	}
	if digits := strings.TrimPrefix(cell, "-"); digits == "" || 'a' <= digits[0]|0x20 && digits[0]|0x20 <= 'z' {
		return n
	} else if !isDigit(digits[0]) || !isDigit(digits[len(digits)-1]) {
		n.dressed = true
		cell, n.currency = undress(cell)
	}
	// A no-break space is how spreadsheets group digits; a plain one is as likely in a phone number.
	for _, space := range []string{"\u00A0", "\u202F"} {
		if strings.Contains(cell, space) {
			n.withPoint, n.withComma = reading(cell, ".", space), reading(cell, ",", space)
			return n
		}
	}
	n.withPoint, n.withComma = reading(cell, ".", ","), reading(cell, ",", ".")
	return n
}

// undress respells $5, 5 €, (7.75), 7.75-, +5 and .5.
func undress(cell string) (plain string, currency rune) {
	if at := strings.IndexFunc(cell, func(r rune) bool { return unicode.Is(unicode.Sc, r) }); at >= 0 {
		currency, _ = utf8.DecodeRuneInString(cell[at:])
		before, after := strings.TrimSpace(cell[:at]), strings.TrimSpace(cell[at+utf8.RuneLen(currency):])
		if strings.Trim(before, "(-+") != "" && strings.Trim(after, ")-") != "" {
			return "", 0
		}
		cell = before + after
	}
	// Without a mark, 1990- is as likely a period, and +4712345678 a phone number.
	sign, marked := "", strings.ContainsAny(cell, ".,")
	switch {
	case strings.HasPrefix(cell, "(") && strings.HasSuffix(cell, ")"):
		sign, cell = "-", cell[1:len(cell)-1]
	case strings.HasSuffix(cell, "-") && marked:
		sign, cell = "-", cell[:len(cell)-1]
	case strings.HasPrefix(cell, "-"):
		sign, cell = "-", cell[1:]
	case strings.HasPrefix(cell, "+") && (marked || len(cell) < 8):
		cell = cell[1:]
	}
	if strings.HasPrefix(cell, ".") {
		cell = "0" + cell
	}
	return sign + cell, currency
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

// Number returns text as a JSON number, given its decimal mark, or nil if it is none.
func Number(text, decimal string) []byte {
	if strings.ContainsAny(text, "eE") { // as likely a code
		return nil
	}
	n := parseNumeral(strings.TrimSpace(text))
	if decimal == "comma" {
		return n.withComma
	}
	return n.withPoint
}

// isMissing knows how R, spreadsheets, databases and people write that there is no number.
func isMissing(cell string) bool {
	return cell == "None" || len(cell) <= 4 && slices.Contains([]string{"na", "n/a", "#n/a", "n.a.", "nan", "null", `\n`, "-", "--", "–", "—", ".", "..", "?"}, strings.ToLower(cell))
}

func (s *numberStyle) observe(c *column, cell string) {
	if c.text || cell == "" {
		return
	}
	n := parseNumeral(strings.TrimSpace(cell))
	if !n.isNumber() {
		if !isMissing(cell) {
			c.words++
			c.hasCodes = c.hasCodes || isCode(cell)
		}
		return
	}
	c.numbers++
	c.sure = c.sure || !n.dressed || n.currency != 0 || strings.ContainsAny(cell, ".,")
	if n.currency != 0 {
		c.currencies, c.currency = c.currencies || c.currency != 0 && c.currency != n.currency, n.currency
	}
	switch hasComma := strings.Contains(cell, ","); {
	case n.withComma == nil:
		c.point, s.point = true, true
		c.grouped = c.grouped || hasComma && strings.Contains(cell, ".")
	case n.withPoint == nil && hasComma: // 192.168.100.200 proves nothing
		c.comma, s.comma = true, true
	}
}

// isCode reports whether a cell has both letters and digits, and nothing else.
func isCode(cell string) bool {
	var letters, digits bool
	for _, c := range []byte(cell) {
		switch {
		case isDigit(c):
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
	n := parseNumeral(cell)
	withPoint, withComma, hasComma := n.withPoint, n.withComma, strings.Contains(cell, ",")
	switch {
	case c.text || !n.isNumber() || c.hasCodes && isCode(cell):
		return nil, nil
	case n.dressed && !c.isNumeric() || n.currency != 0 && c.currencies:
		return nil, nil
	case s.given == "comma":
		return withComma, nil
	case s.given == "point" || string(withPoint) == string(withComma):
		return withPoint, nil
	case !hasComma && (withPoint == nil || withComma == nil):
		return withPoint, nil
	case !s.semicolons && (!hasComma || c.grouped && !c.comma):
		return withPoint, nil
	case !s.semicolons && c.words >= c.numbers:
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
