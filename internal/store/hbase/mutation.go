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
	region      region
	key         []byte
	versionText []byte // nil if there is none
	// timestamp is later than that of every cell and deletion in the row, and usually the present.
	timestamp uint64
}

func (r row) version() int64 { return store.ParseVersion(string(r.versionText)) }

// inspect reads the version before the timestamps. Any write that they miss
// has therefore changed the version, and fails the check in mutate.
func (s *Store) inspect(ctx context.Context, t *table, key string) (row, error) {
	_, id := stream.SplitKey(key)
	r := row{region: t.regionOf([]byte(id)), key: []byte(id), timestamp: uint64(time.Now().UnixMilli())}
	version := &pb.Get{Row: r.key, Column: columns(Family, store.VersionField)}
	recent := &pb.Get{Row: r.key, Column: columns(Family), TimeRange: &pb.TimeRange{From: new(r.timestamp)},
		Attribute: []*pb.NameBytesPair{{Name: new("_raw_"), Value: []byte{0xFF}}}} // a raw read shows deletions too
	reply, err := s.multi(ctx, r.region, nil, &pb.Action{Get: version}, &pb.Action{Get: recent})
	if err != nil {
		return r, err
	}
	for _, outcome := range reply.RegionActionResult[0].ResultOrException {
		cells := outcome.GetResult().GetCell()
		if outcome.GetIndex() == 0 {
			r.versionText = versionIn(cells)
		}
		for _, cell := range cells {
			r.timestamp = max(r.timestamp, cell.GetTimestamp()+1)
		}
	}
	if r.timestamp >= math.MaxInt64 {
		return r, fmt.Errorf("%.200s has a cell with the last possible timestamp, which would hide any write; delete it and run major_compact", key)
	}
	return r, nil
}

// mutate makes a change in one step, or returns ErrCollision if the row's version is no longer the one inspected.
func (s *Store) mutate(ctx context.Context, r row, change store.Change) error {
	condition, err := r.unchanged(change.Before != nil)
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
	if !change.IsUpdate() {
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
	cells := []*cellValue{{Qualifier: []byte(store.VersionField), Value: strconv.AppendInt(nil, change.After.Version, 10)}}
	for _, attr := range attrs {
		// A nil value would be sent as no value, which the server refuses.
		cells = append(cells, &cellValue{Qualifier: []byte(Qualifier(field(attr.Name))), Value: append([]byte{}, store.Bare(attr.Value)...)})
	}
	return cells
}

// unchanged returns the condition that the row's version is as it was. An empty value matches a missing cell.
func (r row) unchanged(mustExist bool) (*pb.Condition, error) {
	same := filter.NewBinaryComparator(filter.NewByteArrayComparable(append([]byte{}, r.versionText...)))
	comparator, err := same.ConstructPBComparator()
	if err != nil {
		return nil, err
	}
	condition := &pb.Condition{Row: r.key, Family: []byte(Family), Qualifier: []byte(store.VersionField),
		CompareType: pb.CompareType_EQUAL.Enum(), Comparator: comparator}
	if len(r.versionText) > 0 || !mustExist {
		return condition, nil
	}
	// Another program's row has no version, and neither has a deleted one. A filter
	// tells them apart, since it matches only if it has a row to let through.
	exists, err := filter.NewSingleColumnValueFilter(condition.Family, condition.Qualifier, filter.Equal, same, false, true).ConstructPBFilter()
	if err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(exists)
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
