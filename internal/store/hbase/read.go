package hbase

import (
	"context"
	"errors"

	"github.com/tsuna/gohbase/filter"
	"github.com/tsuna/gohbase/pb"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// columns selects some columns of a family, or all of them.
func columns(family string, qualifiers ...string) []*pb.Column {
	column := &pb.Column{Family: []byte(family)}
	for _, qualifier := range qualifiers {
		column.Qualifier = append(column.Qualifier, []byte(qualifier))
	}
	return []*pb.Column{column}
}

// Read returns a block or nil for each key.
func (s *Store) Read(ctx context.Context, keys []string) ([]*store.Block, error) {
	return store.ReadEach(keys, inFlight, func(key string) (*store.Block, error) {
		class, id := stream.SplitKey(key)
		if len(id) > maxRowKey {
			return nil, nil
		}
		var cells []*pb.Cell
		err := s.withTable(ctx, class, func(t *table) (err error) {
			cells, err = s.get(ctx, t.regionOf([]byte(id)), &pb.Get{Row: []byte(id), Column: columns(Family)})
			return err
		})
		if errors.Is(err, errNoTable) || err == nil && len(cells) == 0 {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		block := decode(key, cells)
		block.Stored = cells
		return block, nil
	})
}

func (s *Store) get(ctx context.Context, from region, get *pb.Get) ([]*pb.Cell, error) {
	var reply pb.GetResponse
	err := s.caller.call(ctx, from.server, "Get", &pb.GetRequest{Region: from.specifier(), Get: get}, &reply)
	return reply.GetResult().GetCell(), err
}

// Scan visits the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string, visit func(*store.Block) error) error {
	return s.scan(ctx, class, nil, func(cells []*pb.Cell) error { return visit(decode(class+":"+string(cells[0].Row), cells)) })
}

// Keys returns the keys of a class.
func (s *Store) Keys(ctx context.Context, class string) (keys []string, err error) {
	onlyKeys, err := filter.NewList(filter.MustPassAll, filter.NewFirstKeyOnlyFilter(), filter.NewKeyOnlyFilter(false)).ConstructPBFilter()
	if err != nil {
		return nil, err
	}
	err = s.scan(ctx, class, onlyKeys, func(cells []*pb.Cell) error {
		keys = append(keys, class+":"+string(cells[0].Row))
		return nil
	})
	return keys, err
}

func (s *Store) scan(ctx context.Context, class string, only *pb.Filter, each func(row []*pb.Cell) error) error {
	err := s.withTable(ctx, class, func(t *table) error {
		for _, r := range t.regions {
			all := &pb.Scan{StartRow: r.start, StopRow: r.end, Column: columns(Family), Filter: only, CacheBlocks: new(false)}
			if err := s.scanRegion(ctx, r, all, each); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errNoTable) {
		return nil
	}
	return err
}

// scanRegion gets whole rows, since it does not offer to take partial ones.
// The server closes the scanner at the end, or else when its lease runs out.
func (s *Store) scanRegion(ctx context.Context, r region, scan *pb.Scan, each func(row []*pb.Cell) error) error {
	const pageRows, pageBytes = uint32(1000), uint64(2 << 20)
	scan.MaxResultSize = new(pageBytes)
	request := &pb.ScanRequest{Region: r.specifier(), Scan: scan, NumberOfRows: new(pageRows)}
	for {
		var page pb.ScanResponse
		if err := s.caller.call(ctx, r.server, "Scan", request, &page); err != nil {
			return err
		}
		for _, row := range page.Results {
			if err := each(row.Cell); err != nil {
				return err
			}
		}
		if !page.GetMoreResultsInRegion() || !page.GetMoreResults() {
			return nil
		}
		request = &pb.ScanRequest{ScannerId: page.ScannerId, NumberOfRows: new(pageRows)}
	}
}
