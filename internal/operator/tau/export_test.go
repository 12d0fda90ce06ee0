package tau

// RunPaced is Run for a test that decides when the follower looks for commits.
var RunPaced = run
