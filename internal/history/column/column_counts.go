package column

import "github.com/deltapipe/deltapipe/internal/history/column/encoding"

// A columnCounts counts how many values some lines take from each column. It adds eight counts at a
// time, two to a word, since a loop over each line's own columns would mispredict its end.
type columnCounts struct {
	// A line of form i adds byForm[starts[i]:starts[i+1]], which stops after the last column that it uses.
	byForm []counts
	starts []int32
	total  []counts
}

type counts [lanes / 2]uint64

const lanes = 8

// tabulate notes which columns each form uses.
func (u *columnCounts) tabulate(forms []form, columns int) {
	u.byForm, u.starts, u.total = u.byForm[:0], append(u.starts[:0], 0), encoding.Resized(u.total, columns/lanes+1)
	for i := range forms {
		from := len(u.byForm)
		for _, s := range forms[i].steps {
			for len(u.byForm) <= from+int(s.column/lanes) {
				u.byForm = append(u.byForm, counts{})
			}
			u.byForm[from+int(s.column/lanes)][s.column%lanes/2] += 1 << (s.column % 2 * 32)
		}
		u.starts = append(u.starts, int32(len(u.byForm)))
	}
}

func (u *columnCounts) reset() { clear(u.total) }

func (u *columnCounts) add(entries []entry) {
	for _, e := range entries {
		for i, from := int32(0), u.starts[e.shape]; from+i < u.starts[e.shape+1]; i++ {
			sum, more := &u.total[i], &u.byForm[from+i]
			sum[0], sum[1], sum[2], sum[3] = sum[0]+more[0], sum[1]+more[1], sum[2]+more[2], sum[3]+more[3]
		}
	}
}

func (u *columnCounts) of(column int) int {
	return int(uint32(u.total[column/lanes][column%lanes/2] >> (column % 2 * 32)))
}
