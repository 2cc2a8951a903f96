// Package bench times the built program from outside, through each interface,
// database and model format. docs/performance.md has the command and the figures.
package bench
