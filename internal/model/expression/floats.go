package expression

import (
	"math"

	"github.com/deltapipe/deltapipe/internal/base/number"
)

// These functions have no exact result. Outside their domain they give null, as dividing by zero does.

const (
	degree = math.Pi / 180
	// earthRadius is the mean radius, in kilometres.
	earthRadius = 6371.0088
)

func (s *site) float(i int) float64 { return s.number(i).Float64() }

func (s *site) fromFloat(f float64) datum {
	if n, ok := number.Float(f); ok {
		return s.exactly(n)
	}
	return datum{}
}

func ofFloat(f func(float64) float64) function {
	return takes(1, 1, func(s *site) datum { return s.fromFloat(f(s.float(0))) })
}

// logarithm is exact for a whole power of the base, so that floor(log(1000)) is 3.
func logarithm(base, x float64) float64 {
	if base <= 0 {
		return math.NaN()
	}
	exponent := math.Log(x) / math.Log(base)
	if nearest := math.Round(exponent); math.Pow(base, nearest) == x && base != 1 {
		return nearest
	}
	return exponent
}

// log is log(x), to the base 10, or log(base, x), as in SQL.
func log(s *site) datum {
	if len(s.args) == 1 {
		return s.fromFloat(logarithm(10, s.float(0)))
	}
	return s.fromFloat(logarithm(s.float(0), s.float(1)))
}

// distance is the haversine formula, for the latitude and longitude of two places.
func distance(s *site) datum {
	from, to := s.float(0)*degree, s.float(2)*degree
	if max(math.Abs(s.float(0)), math.Abs(s.float(2))) > 90 {
		return s.misfit("; each latitude comes before its longitude, and is at most 90")
	}
	north, east := math.Sin((to-from)/2), math.Sin((s.float(3)-s.float(1))*degree/2)
	haversine := north*north + math.Cos(from)*math.Cos(to)*east*east
	return s.fromFloat(2 * earthRadius * math.Asin(math.Sqrt(min(1, haversine))))
}
