// Package history has no code. Its tests drive the packages below it together, on real files and on a bucket in memory.
// From the bottom up, those that store a database are:
//
//	vfs                      files by name, in a directory or anywhere else
//	segment                  one file of a log
//	manifest                 what is committed
//	classlog                 the files of one class: reading, appending and revising
//	txn                      the contract between a writer and a backend
//	migrate                  what earlier releases stored
//	local, remote            the backends: a directory, and a bucket
//	db                       views, cursors and Update
//	rewrite, repair, backup  prune, erase and --late; check and repair; backup and restore
package history
