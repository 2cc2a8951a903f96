package mcp

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

// FinderName is the name of the tool that Finder makes.
const FinderName = "find_tools"

//go:embed find_tools.md
var finderDescription string

type findArgs struct {
	Query string `json:"query" doc:"A few keywords, or a tool's name"`
}

// Finder makes the tool that stands in for tools whose schemas would take too
// much of the window. Its result names the best matches in Loaded.
func Finder(tools []tool.Tool) tool.Tool {
	description := fmt.Sprintf("%s There are %d: %s", strings.TrimSpace(finderDescription), len(tools), someNames(tools, 400))
	return tool.New(FinderName, description, true, func(_ context.Context, _ *tool.Env, args findArgs) (tool.Action, error) {
		return tool.Action{Run: func(context.Context) (thread.Result, error) { return find(tools, args.Query), nil }}, nil
	})
}

// someNames lists names evenly spaced, so that every server shows.
func someNames(tools []tool.Tool, budgetBytes int) string {
	size := 0
	for _, t := range tools {
		size += len(t.Name) + len(", ")
	}
	step := size/budgetBytes + 1
	var names []string
	for i := 0; i < len(tools); i += step {
		names = append(names, tools[i].Name)
	}
	if len(names) < len(tools) {
		names = append(names, "and more")
	}
	return strings.Join(names, ", ") + "."
}

func find(tools []tool.Tool, query string) thread.Result {
	best := rank(tools, query)
	if best == nil {
		return thread.Result{Text: "No tool matches. Try other words, or one of these names: " + someNames(tools, 2000), View: thread.View{Summary: "no match"}}
	}
	result := thread.Result{Text: "You can now call:", View: thread.View{Summary: fmt.Sprintf("%d loaded", len(best))}}
	for _, t := range best {
		result.Loaded = append(result.Loaded, t.Name)
		result.Text += fmt.Sprintf("\n- %s: %.120s", t.Name, clause(t.Description))
	}
	return result
}

// rank returns the tools that the query names, or else up to five that match
// it well. A word counts for more when it is rare, and when it is in the name.
func rank(tools []tool.Tool, query string) (best []tool.Tool) {
	const most, mostWords = 5, 32
	asked := strings.FieldsFunc(query, func(r rune) bool { return unicode.IsSpace(r) || r == ',' })
	names, descriptions := make([][]string, len(tools)), make([][]string, len(tools))
	for i, t := range tools {
		if names[i], descriptions[i] = words(t.Name), words(t.Description); slices.Contains(asked, t.Name) {
			best = append(best, t)
		}
	}
	if best != nil && len(best) == len(asked) {
		return best
	}
	scores := make([]float64, len(tools))
	terms := words(query)
	for _, term := range terms[:min(len(terms), mostWords)] {
		weights, matching := make([]float64, len(tools)), 0.0
		for i := range tools {
			if weights[i] = 3*presence(term, names[i]) + presence(term, descriptions[i]); weights[i] > 0 {
				matching++
			}
		}
		for i, weight := range weights {
			scores[i] += weight * math.Log(1+float64(len(tools))/max(matching, 1))
		}
	}
	order := make([]int, len(tools))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(len(names[a]), len(names[b])))
	})
	best = nil
	for _, i := range order[:min(len(order), most)] {
		if scores[i] > scores[order[0]]/3 {
			best = append(best, tools[i])
		}
	}
	return best
}

// presence is 1 for the term itself, and half for a word that is part of it or
// contains it, as "dir" and "directory" do.
func presence(term string, among []string) (weight float64) {
	for _, word := range among {
		if word == term {
			return 1
		}
		if min(len(word), len(term)) >= 3 && (strings.Contains(word, term) || strings.HasPrefix(term, word)) {
			weight = 0.5
		}
	}
	return weight
}

// words splits prose, snake_case and camelCase into lower-case singulars.
func words(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	all := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	for i, word := range all {
		if stem, plural := strings.CutSuffix(word, "ies"); plural && len(stem) > 1 {
			all[i] = stem + "y"
		} else if len(word) > 3 {
			all[i] = strings.TrimSuffix(word, "s")
		}
	}
	return all
}
