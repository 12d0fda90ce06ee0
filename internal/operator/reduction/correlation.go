package reduction

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func init() {
	register(Reducer{
		Name: "CORR", Help: "of pairs [a,b]: Pearson's correlation",
		overRecords: ofPairs(shared[Summary]((*correlation).result)),
	})
}

// A correlation has exact sums of the pairs that are two numbers.
type correlation struct {
	pairs            count
	x, y, xx, yy, xy number.Sum
}

func (c *correlation) Change(_ int, from, to *Item) {
	c.add(from, -1)
	c.add(to, 1)
}

func (c *correlation) add(it *Item, sign int64) {
	first, second := split(it.Value)
	x, hasX := first.Numeric()
	y, hasY := second.Numeric()
	if !hasX || !hasY {
		return
	}
	c.pairs.n += sign
	c.x.Add(x, sign)
	c.y.Add(y, sign)
	c.xx.Add(x.Mul(x), sign)
	c.yy.Add(y.Mul(y), sign)
	c.xy.Add(x.Mul(y), sign)
}

func (c *correlation) result(*Span) value.Value {
	scatter := func(products, a, b *number.Sum) number.Number {
		return number.Int(c.pairs.n).Mul(products.Total()).Sub(a.Total().Mul(b.Total()))
	}
	apart, together := scatter(&c.xx, &c.x, &c.x).Mul(scatter(&c.yy, &c.y, &c.y)), scatter(&c.xy, &c.x, &c.y)
	if apart.IsZero() {
		return value.Value{}
	}
	r := together.Mul(together).Div(apart).Sqrt() // which cannot be rounded past 1
	if together.IsNegative() {
		r = number.Number{}.Sub(r)
	}
	return value.FromNumber(r)
}

func (c *correlation) sums() [5]*number.Sum { return [...]*number.Sum{&c.x, &c.y, &c.xx, &c.yy, &c.xy} }

func (c *correlation) AppendPart(dst []value.Value) []value.Value {
	dst = c.pairs.AppendPart(dst)
	for _, sum := range c.sums() {
		dst = append(dst, value.FromNumber(sum.Total()))
	}
	return dst
}

func (c *correlation) Combine(seat int, part []value.Value, sign int64) bool {
	sums := c.sums()
	ok := len(part) == 1+len(sums) && c.pairs.Combine(seat, part[:1], sign)
	for i, sum := range sums {
		ok = ok && combineSum(sum, part[1+i], sign)
	}
	return ok
}
