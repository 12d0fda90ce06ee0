package source

import (
	"slices"
	"strings"
)

// fetchMissing asks a partial clone's remote for all the versions at once. git would ask for each by itself.
func (r *Repository) fetchMissing() error {
	setting, _ := r.output("config", "--get-regexp", `^remote\..*\.promisor$`, "true") // it fails if there is none
	key, _, isPartial := strings.Cut(setting, ".promisor ")
	if !isPartial {
		return nil
	}
	changes := r.commits
	if r.folder != nil {
		changes = slices.Concat(r.folder.changes...)
	}
	wanted := map[string]bool{}
	for _, c := range changes {
		wanted["?"+c.blob] = true
	}
	objects, err := r.output("rev-list", "--objects", "--first-parent", "--missing=print", "--quiet", "HEAD")
	missing := slices.DeleteFunc(strings.Fields(objects), func(object string) bool { return !wanted[object] })
	if err != nil || len(missing) == 0 {
		return err
	}
	fetch := r.git("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no",
		"--filter=blob:none", "--stdin", "--", strings.TrimPrefix(key, "remote."))
	fetch.Stdin = strings.NewReader(strings.ReplaceAll(strings.Join(missing, "\n"), "?", "") + "\n")
	_, _ = fetch.Output() // it only saves time: a version that is needed and still missing fails in its turn, with git's words
	return nil
}
