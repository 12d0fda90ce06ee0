// Package stream reads and writes the JSON Lines stream that joins the
// deltapipe commands. A filter that drops every deletion is:
//
//	out := stream.NewWriter(os.Stdout)
//	err := stream.Copy(stream.SinkFunc(func(e *stream.Event) error {
//		if e.Op == stream.Delete {
//			return nil
//		}
//		return out.Write(e)
//	}), stream.NewReader(os.Stdin))
//
// A stream is one begin, a checkpoint of state lines, deltas in time order,
// and one end. The format is described in docs/concepts.md.
package stream
