// Package conformance holds the one suite that every live store must pass, and
// the benchmarks. It needs servers: run it under scripts/with-stores, or under
// scripts/with-store for a store that has a file in scripts/stores.
package conformance
