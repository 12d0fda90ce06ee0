package flow

import "slices"

// A pile holds packed events in memory. It grows in pieces, and so never copies them. The zero value is ready to use.
type pile struct {
	pieces, spare [][]byte
	size          int
}

// last returns the piece to append an event to.
func (p *pile) last() *[]byte {
	const usualEvent = 256
	if n := len(p.pieces); n == 0 || min(cap(p.pieces[n-1]), largestPiece)-len(p.pieces[n-1]) < usualEvent {
		p.grow()
	}
	return &p.pieces[len(p.pieces)-1]
}

const smallestPiece, largestPiece = 2 << 10, 64 << 10

func (p *pile) grow() {
	if len(p.spare) > 0 {
		p.pieces, p.spare = append(p.pieces, p.spare[0][:0]), p.spare[1:]
		return
	}
	room := min(max(p.size/4, smallestPiece), largestPiece)
	p.pieces, p.size = append(p.pieces, make([]byte, 0, room)), p.size+room
}

// emptied returns a pile without events, in the memory of p.
func (p *pile) emptied() pile { return pile{spare: slices.Concat(p.pieces, p.spare), size: p.size} }
