package client

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// Names gives some classes another name in the store: that of a table or a collection, or a prefix of keys.
type Names map[string]string

// ParseNames reads arguments of the form Class=NAME. Only a prefix of keys may hold a colon.
func ParseNames(args []string, s store.Store) (Names, error) {
	names := Names{}
	_, tabled := s.(store.Tabled)
	for _, arg := range args {
		class, name, _ := strings.Cut(arg, "=")
		name = strings.TrimSuffix(name, ":")
		switch {
		case !stream.ValidClass(class) || name == "" || name[0] == '@' || !utf8.ValidString(name):
			return nil, fault.Usage("%q does not give a class a name; write Class=NAME, such as Item=order.items or User=app:user", arg)
		case tabled && strings.Contains(name, ":"):
			return nil, fault.Usage("%q has a colon, which only a prefix of keys in Redis or Couchbase may have", name)
		case names[class] != "":
			return nil, fault.Usage("--map gives the class %s two names; choose one", class)
		}
		for other, taken := range names {
			if strings.HasPrefix(name+":", taken+":") || strings.HasPrefix(taken+":", name+":") {
				return nil, fault.Usage("the classes %s and %s would share the records of %s; give each a name of its own", other, class, max(name, taken))
			}
		}
		names[class] = name
	}
	return names, nil
}

// Of returns the store's name for a class.
func (n Names) Of(class string) string { return cmp.Or(n[class], class) }

// Keys returns the store's spelling of each key.
func (n Names) Keys(keys []string) (stored []string, err error) {
	stored = make([]string, len(keys))
	for i, key := range keys {
		if stored[i], err = n.key(key); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

func (n Names) key(key string) (string, error) {
	class, _ := stream.SplitKey(key)
	if name, mapped := n[class]; mapped {
		return rename(key, class, name), nil
	}
	for other, name := range n {
		if strings.HasPrefix(key, name+":") {
			return "", fmt.Errorf("%.200s would be stored among the records of the class %s; give %s a name of its own with --map", key, other, class)
		}
	}
	return key, nil
}

func rename(key, from, to string) string {
	if from == to {
		return key
	}
	return to + key[len(from):]
}

// under returns a block that shares all but its key with b.
func under(key string, b *store.Block) *store.Block {
	if b == nil || b.Key == key {
		return b
	}
	block, r := *b, *b.Record
	block.Record, r.Key = &r, key
	return &block
}
