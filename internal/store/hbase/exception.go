package hbase

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// transient marks an error that trying again may cure.
type transient struct{ error }

func (p transient) Unwrap() error { return p.error }

// An exception is one that the server threw.
type exception struct {
	name    string // of its Java class, without the package
	message string
}

func newException(class, stackTrace string) *exception {
	message, _, _ := strings.Cut(strings.TrimPrefix(stackTrace, class+": "), "\n")
	return &exception{class[strings.LastIndexAny(class, ".$")+1:], message}
}

func (e *exception) Error() string {
	text := fmt.Sprintf("HBase answers %s: %.300s", e.name, e.message)
	switch {
	case e.name == "NoSuchColumnFamilyException":
		return text + "; records are kept in the family " + Family + ", so add it to the table, or name another namespace in the URL"
	case strings.Contains(e.message, "Authentication is required"):
		return text + "; the cluster wants Kerberos, which noam-store does not have, so load the output of noam-store script hbase instead"
	}
	return text
}

// transientExceptions tell of a server that is starting, stopping or busy, or of a region on the move.
var transientExceptions = []string{
	"ServerNotRunningYetException", "PleaseHoldException", "MasterNotRunningException", "MasterStoppedException",
	"RegionServerStoppedException", "RegionServerAbortedException", "WALClosedException", "DamagedWALException",
	"CallQueueTooBigException", "CallDroppedException", "RegionTooBusyException", "RpcThrottlingException", "TimeoutIOException",
	"NotServingRegionException", "RegionMovedException", "RegionOpeningException", "WrongRegionException",
	"UnknownScannerException", "ScannerResetException", "LeaseException",
}

func isTransient(err error) bool {
	_, marked := errors.AsType[transient](err)
	return marked || threw(err, transientExceptions...)
}

// threw reports whether err is an exception with one of these names.
func threw(err error, names ...string) bool {
	thrown, ok := errors.AsType[*exception](err)
	return ok && slices.Contains(names, thrown.name)
}
