package hbase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/tsuna/gohbase/pb"

	"github.com/deltapipe/deltapipe/internal/store"
)

const (
	defaultNamespace = "default"
)

var errNoTable = errors.New("there is no such table")

// A region is the rows of a table from start up to end, which is empty in the last one.
type region struct {
	name, start, end []byte
	server           endpoint
}

func (r region) specifier() *pb.RegionSpecifier {
	return &pb.RegionSpecifier{Type: pb.RegionSpecifier_REGION_NAME.Enum(), Value: r.name}
}

// A table is what hbase:meta said of one.
type table struct {
	regions []region // in order, and without gaps
}

func (t *table) regionOf(row []byte) region {
	after := sort.Search(len(t.regions), func(i int) bool { return bytes.Compare(t.regions[i].start, row) > 0 })
	return t.regions[after-1]
}

// tableName is the name of a class's table, as hbase:meta and the shell spell it.
func (s *Store) tableName(class string) string {
	if s.namespace == defaultNamespace {
		return class
	}
	return s.namespace + ":" + class
}

// withTable calls use with a class's table, or returns errNoTable. The regions
// are remembered until a request fails in a way that may mean that they have moved.
func (s *Store) withTable(ctx context.Context, class string, use func(*table) error) error {
	t, err := s.table(ctx, class)
	if err != nil {
		return err
	}
	if err = use(t); isTransient(err) {
		s.outdate(class)
	}
	return err
}

func (s *Store) outdate(class string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.tables, class)
}

func (s *Store) table(ctx context.Context, class string) (*table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.tables[class]; known != nil {
		return known, nil
	}
	if err := CheckClass(class); err != nil {
		return nil, err
	}
	var t *table
	err := store.Await(ctx, "the table "+s.tableName(class), func() (done bool, err error) {
		t, err = s.lookUp(ctx, s.tableName(class))
		return t != nil, err
	})
	if err != nil {
		return nil, err
	}
	s.tables[class] = t
	return t, nil
}

// lookUp reads a table's state and regions from hbase:meta. It returns nil while the table is being created or enabled.
func (s *Store) lookUp(ctx context.Context, name string) (*table, error) {
	server, err := s.registry.metaServer(ctx)
	if err != nil {
		return nil, err
	}
	meta := region{name: []byte("hbase:meta,,1"), server: endpoint{addressOf(server), regionService}}
	cells, err := s.get(ctx, meta, &pb.Get{Row: []byte(name), Column: columns("table", "state")})
	if err != nil {
		return nil, err
	} else if len(cells) == 0 {
		return nil, errNoTable
	}
	switch string(cells[0].Value) { // a message whose only field is the state
	case "\x08\x00":
	case "\x08\x03":
		return nil, nil
	default: // truncating or dropping a table begins with this
		return nil, transient{fmt.Errorf("the table %s is disabled, until the shell's enable '%[1]s'", name)}
	}

	t := &table{}
	// A region's row is TABLE,START,ID, and rows are sorted by each of those parts in turn.
	regions := &pb.Scan{StartRow: []byte(name + ",,"), StopRow: []byte(name + " ,,"), Column: columns("info", "regioninfo", "server")}
	if err := s.scanRegion(ctx, meta, regions, t.addRegion); err != nil {
		return nil, err
	}
	var next []byte
	whole := len(t.regions) > 0
	for i, r := range t.regions {
		whole, next = whole && bytes.Equal(r.start, next) && (len(r.end) == 0) == (i == len(t.regions)-1), r.end
	}
	if !whole {
		return nil, transient{fmt.Errorf("some of the table %s is on no region server", name)}
	}
	return t, nil
}

// addRegion reads a row of hbase:meta. It leaves out a region that has been split or has no server yet.
func (t *table) addRegion(cells []*pb.Cell) error {
	if len(cells) != 2 || len(cells[1].Value) == 0 {
		return nil
	}
	var info pb.RegionInfo
	if err := unmarshalStored(cells[0].Value, &info); err != nil {
		return fmt.Errorf("cannot read hbase:meta's row %q: %w", cells[0].Row, err)
	}
	if !info.GetOffline() && !info.GetSplit() {
		t.regions = append(t.regions, region{cells[0].Row, info.StartKey, info.EndKey, endpoint{string(cells[1].Value), regionService}})
	}
	return nil
}

// Describe refuses a table whose cells expire. The server tells no client of a single cell's time to live.
func (s *Store) Describe(ctx context.Context, class string, _ bool) ([]byte, error) {
	server, err := s.registry.master(ctx)
	if err != nil {
		return nil, err
	}
	var reply pb.GetTableDescriptorsResponse
	request := &pb.GetTableDescriptorsRequest{TableNames: []*pb.TableName{{Namespace: []byte(s.namespace), Qualifier: []byte(class)}}}
	if err := s.caller.call(ctx, endpoint{addressOf(server), masterService}, "GetTableDescriptors", request, &reply); err != nil {
		return nil, err
	}
	for _, schema := range reply.TableSchema {
		if slices.ContainsFunc(schema.ColumnFamilies, expires) {
			return nil, store.Lacking("its time to live")
		}
	}
	return nil, nil
}

func expires(family *pb.ColumnFamilySchema) bool {
	const forever = "2147483647"
	return string(family.Name) == Family && slices.ContainsFunc(family.Attributes, func(setting *pb.BytesBytesPair) bool {
		return string(setting.First) == "TTL" && string(setting.Second) != forever
	})
}

// create makes a class's table, and its namespace if need be. Another writer may be doing the same.
func (s *Store) create(ctx context.Context, class string) error {
	server, err := s.registry.master(ctx)
	if err != nil {
		return err
	}
	master := endpoint{addressOf(server), masterService}
	schema := &pb.TableSchema{
		TableName:      &pb.TableName{Namespace: []byte(s.namespace), Qualifier: []byte(class)},
		ColumnFamilies: []*pb.ColumnFamilySchema{{Name: []byte(Family)}},
	}
	err = store.Await(ctx, "it", func() (done bool, err error) {
		var started pb.CreateTableResponse
		err = s.caller.call(ctx, master, "CreateTable", &pb.CreateTableRequest{TableSchema: schema}, &started)
		switch {
		case err == nil:
			return true, s.awaitProcedure(ctx, master, started.GetProcId())
		case threw(err, "NamespaceNotFoundException"):
			request := &pb.CreateNamespaceRequest{NamespaceDescriptor: &pb.NamespaceDescriptor{Name: []byte(s.namespace)}}
			err = s.caller.call(ctx, master, "CreateNamespace", request, &pb.CreateNamespaceResponse{})
		}
		if threw(err, "NamespaceExistException") {
			err = nil
		}
		return false, err
	})
	if err != nil && !threw(err, "TableExistsException") {
		return fmt.Errorf("cannot create the table %s: %w", s.tableName(class), err)
	}
	return nil
}

func (s *Store) awaitProcedure(ctx context.Context, master endpoint, id uint64) error {
	return store.Await(ctx, "it", func() (done bool, err error) {
		var reply pb.GetProcedureResultResponse
		if err := s.caller.call(ctx, master, "getProcedureResult", &pb.GetProcedureResultRequest{ProcId: &id}, &reply); err != nil {
			return false, err
		}
		if thrown := reply.GetException().GetGenericException(); thrown != nil {
			return false, newException(thrown.GetClassName(), thrown.GetMessage())
		}
		return reply.GetState() != pb.GetProcedureResultResponse_RUNNING, nil
	})
}
