package thread

import (
	"encoding/json"
	"hash/fnv"
	"slices"
)

const (
	longestCycle = 4
	cyclesKept   = 32
)

// Cycles holds fingerprints of the latest steps, each covering the names,
// arguments and results of one reply's calls. A poll whose result changes is
// therefore no repeat.
type Cycles []uint64

// With returns the fingerprints after one more step. last stands in for the
// result of the one call that has not finished.
func (c Cycles) With(calls []*Call, last *Result) Cycles {
	sum := fnv.New64a()
	for _, call := range calls {
		result := last
		if call.Finished != nil {
			result = &call.Finished.Result
		}
		var args any // decoded and encoded again, so that key order and spacing do not count
		_ = json.Unmarshal(call.Args, &args)
		_ = json.NewEncoder(sum).Encode([]any{call.Name, args})
		_, _ = sum.Write([]byte(result.Text))
	}
	return append(slices.Clone(c[max(0, len(c)-cyclesKept):]), sum.Sum64())
}

// Rounds returns how many times in a row the latest steps have been made.
func (c Cycles) Rounds() (most int) {
	for period := 1; period <= min(longestCycle, len(c)); period++ {
		length := period
		for length < len(c) && c[len(c)-1-length] == c[len(c)-1-length+period] {
			length++
		}
		most = max(most, length/period)
	}
	return most
}
