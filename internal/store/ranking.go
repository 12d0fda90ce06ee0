package store

import "github.com/deltapipe/deltapipe/internal/base/number"

// A Ranking is the head of a sorted set.
type Ranking struct {
	// Column names the score.
	Column string
	Places []Place
}

// A Place is one member of a Ranking.
type Place struct {
	Key    string
	Score  []byte // as the record spells it
	Number number.Number
	Block  *Block // if it was read
}
