package hbase

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tsuna/gohbase/filter"
	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A row is what must be known of one before it is written.
//
// HBase shows the cell with the latest timestamp, not the one written last, and a
// deletion hides later puts up to its own timestamp. So a write would be accepted and
// never seen if it came in a deletion's millisecond, or after a writer whose clock is ahead.
type row struct {
	region region
	key    []byte
	// timestamp is later than that of every cell and deletion in the row, and usually the present.
	timestamp uint64
}

// inspect finds the timestamp for a change. A condition cannot say that a row
// has no other columns than some, so those are counted here, just before the write.
func (s *Store) inspect(ctx context.Context, t *table, change store.Change) (row, error) {
	_, id := stream.SplitKey(change.Key)
	r := row{region: t.regionOf([]byte(id)), key: []byte(id), timestamp: uint64(time.Now().UnixMilli())}
	actions := []*pb.Action{{Get: &pb.Get{Row: r.key, Column: columns(Family), TimeRange: &pb.TimeRange{From: new(r.timestamp)},
		Attribute: []*pb.NameBytesPair{{Name: new("_raw_"), Value: []byte{0xFF}}}}}} // a raw read shows deletions too
	if change.Exact || !change.IsUpdate() {
		actions = append(actions, &pb.Action{Get: &pb.Get{Row: r.key, Column: columns(Family)}})
	}
	reply, err := s.multi(ctx, r.region, nil, actions...)
	if err != nil {
		return r, err
	}
	for _, outcome := range reply.RegionActionResult[0].ResultOrException {
		cells := outcome.GetResult().GetCell()
		if outcome.GetIndex() == 1 && len(cells) != len(cellsOf(change.Before)) {
			return r, store.ErrCollision
		}
		for _, cell := range cells {
			r.timestamp = max(r.timestamp, cell.GetTimestamp()+1)
		}
	}
	if r.timestamp >= math.MaxInt64 {
		return r, fmt.Errorf("%.200s has a cell with the last possible timestamp, which would hide any write; delete it and run major_compact", change.Key)
	}
	return r, nil
}

func cellsOf(b *store.Block) []*pb.Cell {
	if b == nil {
		return nil
	}
	return b.Stored.([]*pb.Cell)
}

// mutate makes a change in one step, or returns ErrCollision if the row is no longer as it was read.
func (s *Store) mutate(ctx context.Context, r row, change store.Change) error {
	condition, err := r.unchanged(change)
	if err != nil {
		return err
	}
	var actions []*pb.Action
	add := func(kind pb.MutationProto_MutationType, cells []*cellValue) {
		if len(cells) > 0 {
			actions = append(actions, &pb.Action{Mutation: &pb.MutationProto{Row: r.key, MutateType: &kind, Timestamp: &r.timestamp,
				ColumnValue: []*pb.MutationProto_ColumnValue{{Family: []byte(Family), QualifierValue: cells}}}})
		}
	}
	add(pb.MutationProto_DELETE, deletions(change, r.timestamp-1))
	add(pb.MutationProto_PUT, puts(change))
	reply, err := s.multi(ctx, r.region, condition, actions...)
	if err == nil && !reply.GetProcessed() {
		return store.ErrCollision
	}
	return err
}

type cellValue = pb.MutationProto_ColumnValue_QualifierValue

func deletions(change store.Change, upTo uint64) (cells []*cellValue) {
	if change.Before == nil {
		return nil
	} else if !change.IsUpdate() {
		return []*cellValue{{DeleteType: pb.MutationProto_DELETE_FAMILY.Enum(), Timestamp: &upTo}}
	}
	for _, name := range change.Unset {
		cells = append(cells, &cellValue{Qualifier: []byte(Qualifier(change.Before.Field(name))),
			DeleteType: pb.MutationProto_DELETE_MULTIPLE_VERSIONS.Enum(), Timestamp: &upTo})
	}
	return cells
}

func puts(change store.Change) []*cellValue {
	if change.After == nil {
		return nil
	}
	attrs, field := change.After.Attrs(), store.Field
	if change.IsUpdate() {
		attrs, field = change.Set, change.Before.Field
	}
	var cells []*cellValue
	if version := change.After.Version; version != store.Unversioned || len(change.After.Attrs()) == 0 { // a row with no cell would be gone
		cells = append(cells, &cellValue{Qualifier: []byte(store.VersionField), Value: strconv.AppendInt(nil, version, 10)})
	}
	for _, attr := range attrs {
		// A nil value would be sent as no value, which the server refuses.
		cells = append(cells, &cellValue{Qualifier: []byte(Qualifier(field(attr.Name))), Value: append([]byte{}, store.Bare(attr.Value)...)})
	}
	return cells
}

// unchanged returns the condition that the columns which a change compares are as they were read.
func (r row) unchanged(change store.Change) (*pb.Condition, error) {
	equalTo := func(v []byte) *filter.BinaryComparator {
		return filter.NewBinaryComparator(filter.NewByteArrayComparable(append([]byte{}, v...)))
	}
	empty, err := equalTo(nil).ConstructPBComparator()
	// By itself, this says that the row has no version.
	condition := &pb.Condition{Row: r.key, Family: []byte(Family), Qualifier: []byte(store.VersionField),
		CompareType: pb.CompareType_EQUAL.Enum(), Comparator: empty}
	if err != nil || change.Before == nil {
		return condition, err
	}
	// A filter takes its place. That matches only if it has a row to let through.
	stored := map[string]*pb.Cell{}
	for _, cell := range cellsOf(change.Before) {
		stored[string(cell.Qualifier)] = cell
	}
	all := filter.NewList(filter.MustPassAll)
	for _, field := range change.Compares() {
		if cell := stored[Qualifier(field)]; cell != nil {
			all.AddFilters(filter.NewSingleColumnValueFilter(condition.Family, cell.Qualifier, filter.Equal, equalTo(cell.Value), true, true))
		} else { // no value is less than the empty one, so only a missing cell passes
			all.AddFilters(filter.NewSingleColumnValueFilter(condition.Family, []byte(Qualifier(field)), filter.Less, equalTo(nil), false, true))
		}
	}
	list, err := all.ConstructPBFilter()
	if err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(list)
	const filterField = 7 // it is newer than gohbase's copy of the protocol
	condition.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, filterField, protowire.BytesType), encoded))
	return condition, err
}

// multi sends several actions in one request. With a condition, all of them happen at once or none does.
func (s *Store) multi(ctx context.Context, to region, condition *pb.Condition, actions ...*pb.Action) (*pb.MultiResponse, error) {
	for i, action := range actions {
		action.Index = new(uint32(i))
	}
	request := &pb.MultiRequest{Condition: condition,
		RegionAction: []*pb.RegionAction{{Region: to.specifier(), Atomic: new(condition != nil), Action: actions}}}
	var reply pb.MultiResponse
	if err := s.caller.call(ctx, to.server, "Multi", request, &reply); err != nil {
		return nil, err
	}
	if len(reply.RegionActionResult) != 1 {
		return nil, fmt.Errorf("%s answered for %d regions, and was asked about one", to.server.address, len(reply.RegionActionResult))
	}
	thrown := reply.RegionActionResult[0].Exception
	for _, outcome := range reply.RegionActionResult[0].ResultOrException {
		if thrown == nil {
			thrown = outcome.Exception
		}
	}
	if thrown != nil {
		return nil, newException(thrown.GetName(), string(thrown.Value))
	}
	return &reply, nil
}
