package skill

import (
	"fmt"
	"sort"
	"strings"
)

// Listing gives one line for each skill, for the prompt, in at most
// budgetBytes. To fit, the longest descriptions are shortened, then all are
// dropped, and last of all some names.
func (s Set) Listing(budgetBytes int) string {
	if whole := listing(s.Skills, longestDescription); len(whole) <= budgetBytes {
		return whole
	}
	const shortestUseful = 24
	longest := sort.Search(longestDescription+1, func(n int) bool { return len(listing(s.Skills, n)) > budgetBytes }) - 1
	switch {
	case longest >= shortestUseful:
		return listing(s.Skills, longest)
	case longest >= 0:
		return listing(s.Skills, 0)
	}
	first := func(n int) string {
		return strings.TrimSpace(fmt.Sprintf("%s\n(%d more)", listing(s.Skills[:n], 0), len(s.Skills)-n))
	}
	if fit := sort.Search(len(s.Skills), func(n int) bool { return len(first(n)) > budgetBytes }); fit > 0 {
		return first(fit - 1)
	}
	return ""
}

func listing(skills []Skill, longest int) string {
	lines := make([]string, len(skills))
	for i, skill := range skills {
		if lines[i] = "- " + skill.Name; longest > 0 {
			lines[i] += ": " + shorten(skill.Description, longest)
		}
	}
	return strings.Join(lines, "\n")
}
