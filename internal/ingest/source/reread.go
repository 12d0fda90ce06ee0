package source

import (
	"io"
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/spool"
)

// Rereadable returns sources whose pipes can be read again, because they are kept in spools until done is called.
func Rereadable(sources []Source) (_ []Source, done func()) {
	sources, spools := slices.Clone(sources), make([]spool.Spool, len(sources))
	for i, s := range sources {
		if !s.Pipe {
			continue
		}
		drain := sync.OnceValue(func() error {
			return s.Read(func(in io.Reader) error {
				_, err := io.Copy(&spools[i], in)
				return err
			})
		})
		sources[i].Read = func(use func(io.Reader) error) error {
			if err := drain(); err != nil {
				return err
			}
			return use(spools[i].Reader())
		}
	}
	return sources, func() {
		for i := range spools {
			spools[i].Close()
		}
	}
}
