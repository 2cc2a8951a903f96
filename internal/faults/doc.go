// Package faults holds the tests that kill, freeze and starve real server
// processes, and then check what is promised in docs/deployment.md.
package faults
