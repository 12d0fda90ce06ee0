package expression

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// A glob is a pattern of nothing but plain text and .*, as most are that come from SQL's LIKE.
// Searching for its pieces is many times quicker than running the regular expression.
type glob struct {
	// pieces have any text between them. The first is at the start and the last at the end, and either may be empty.
	pieces [][]byte
	// folds is set if letter case does not count. The pieces are then ASCII, in lower case.
	folds bool
	// keepsToLine is set if some .* stops at a line break.
	keepsToLine bool
}

// globsOf returns the alternatives of a pattern, or nil unless each is a glob.
func globsOf(re *syntax.Regexp) (globs []glob) {
	alternatives := []*syntax.Regexp{re}
	switch re.Op {
	case syntax.OpCapture:
		return globsOf(re.Sub[0])
	case syntax.OpAlternate:
		alternatives = re.Sub
	}
	for _, alternative := range alternatives {
		g, ok := globOf(alternative)
		if !ok {
			return nil
		}
		globs = append(globs, g)
	}
	return globs
}

func globOf(re *syntax.Regexp) (g glob, ok bool) {
	parts := []*syntax.Regexp{re}
	if re.Op == syntax.OpConcat {
		parts = re.Sub
	}
	g.pieces = [][]byte{nil}
	if parts[0].Op == syntax.OpBeginText {
		parts = parts[1:]
	} else {
		g.pieces = append(g.pieces, nil)
	}
	endsText := len(parts) > 0 && parts[len(parts)-1].Op == syntax.OpEndText
	if endsText {
		parts = parts[:len(parts)-1]
	}
	g.folds = slices.ContainsFunc(parts, foldsCase)
	for _, part := range parts {
		switch {
		case part.Op == syntax.OpStar && (part.Sub[0].Op == syntax.OpAnyChar || part.Sub[0].Op == syntax.OpAnyCharNotNL):
			g.pieces, g.keepsToLine = append(g.pieces, nil), g.keepsToLine || part.Sub[0].Op == syntax.OpAnyCharNotNL
		case part.Op != syntax.OpLiteral || foldsCase(part) != g.folds || !g.extend(string(part.Rune)):
			return g, false
		}
	}
	if !endsText {
		g.pieces = append(g.pieces, nil)
	}
	return g, true
}

func foldsCase(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase != 0
}

// extend adds to the last piece, if bytes can be compared in place of its characters.
func (g *glob) extend(literal string) (ok bool) {
	last := &g.pieces[len(g.pieces)-1]
	if g.folds {
		*last, ok = appendLowerASCII(*last, []byte(literal))
		return ok
	}
	*last = append(*last, literal...)
	return !bytes.ContainsRune([]byte(literal), utf8.RuneError) // which a broken character matches
}

func appendLowerASCII(dst, text []byte) (_ []byte, isASCII bool) {
	dst = append(dst, text...)
	added, all := dst[len(dst)-len(text):], byte(0)
	for i, c := range added {
		all |= c
		if c-'A' <= 'Z'-'A' {
			added[i] = c + 'a' - 'A'
		}
	}
	return dst, all < utf8.RuneSelf
}

// match leaves some texts to the regular expression. It may overwrite room.
func (g *glob) match(text []byte, room *[]byte) (matches, isKnown bool) {
	if g.keepsToLine && bytes.IndexByte(text, '\n') >= 0 {
		return false, false
	}
	if g.folds {
		if *room, isKnown = appendLowerASCII((*room)[:0], text); !isKnown {
			return false, false
		}
		text = *room
	}
	text, matches = bytes.CutPrefix(text, g.pieces[0])
	last := len(g.pieces) - 1
	if !matches || last == 0 {
		return matches && len(text) == 0, true
	}
	for _, piece := range g.pieces[1:last] {
		at := jsontext.Index(text, piece)
		if at < 0 {
			return false, true
		}
		text = text[at+len(piece):]
	}
	return bytes.HasSuffix(text, g.pieces[last]), true
}
