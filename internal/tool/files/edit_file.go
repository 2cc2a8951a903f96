package files

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

//go:embed edit_file.md
var editText string

type editArgs struct {
	FilePath   string `json:"file_path"`
	OldString  string `json:"old_string"`
	NewString  string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

var errNoMatch = errors.New("old_string was not found")

func planEdit(ctx context.Context, env *tool.Env, args editArgs) (tool.Action, error) {
	node, err := env.Files.Resolve(args.FilePath)
	if err != nil {
		return tool.Action{}, err
	}
	before, err := load(ctx, env, node)
	switch {
	case err != nil:
		return tool.Action{}, err
	case before.raw == nil && args.OldString != "":
		return tool.Action{}, fmt.Errorf("%w To create a file, use write_file.", missing(ctx, env.Files, node))
	case isBinary([]byte(before.text)):
		return tool.Action{}, fmt.Errorf("%s is a binary file, and cannot be edited.", node.Path)
	}
	old, now := viewOf(args.OldString), viewOf(args.NewString)
	splices, err := locate(before.view, old, now, args.ReplaceAll)
	if errors.Is(err, errNoMatch) {
		err = fmt.Errorf("%w in %s. %s", err, node.Path, advise(env, node, before.view, old, now))
	}
	if err != nil {
		return tool.Action{}, err
	}
	if len(splices)*(len(now)-len(old)) > maxChange {
		return tool.Action{}, tooLarge(node)
	}
	after, err := before.apply(splices)
	if err != nil {
		return tool.Action{}, fmt.Errorf("%s %w", node.Path, err)
	}
	done := fmt.Sprintf("Replaced %s in %s, at %s.", count(len(splices), "match"), node.Path, lineList(before.view, splices))
	return planChange(node, before, after, done)
}

// advise helps a model whose old text is not in a file, without quoting a secret one.
func advise(env *tool.Env, node vfs.Node, view, old, now string) string {
	if secret(node) {
		return "Read the file again, and copy the text exactly."
	}
	return closest(view, old, now, room(env)-len(node.Path))
}

// locate finds what to replace, trying the strictest reading of old first.
func locate(view, old, now string, all bool) ([]splice, error) {
	switch {
	case old == now:
		return nil, errors.New("old_string and new_string are the same, so there is nothing to change.")
	case old == "" && view == "":
		return []splice{{text: now}}, nil
	case old == "":
		return nil, errors.New("old_string is empty. To add text, give a line beside it as old_string, and both as new_string.")
	}
	readings := [][2]string{{old, now}}
	if bare, numbered := withoutNumbers(old); numbered {
		bareNow, _ := withoutNumbers(now)
		readings = append(readings, [2]string{bare, bareNow})
	}
	for _, reading := range readings {
		found, exact := exactMatches(view, reading[0], reading[1]), true
		if len(found) == 0 {
			found, exact = looseMatches(view, reading[0], reading[1]), false
		}
		switch {
		case len(found) == 0:
		case len(found) == 1:
			return found, nil
		case !exact:
			return nil, fmt.Errorf("old_string is not in the file exactly, but apart from spacing it is at %s. Copy one place exactly, with the lines around it.", lineList(view, found))
		case all:
			return withoutOverlaps(found), nil
		default:
			return nil, fmt.Errorf("old_string matches %d places, at %s. Add the lines around the one you mean, or set replace_all to true.", len(found), lineList(view, found))
		}
	}
	return nil, errNoMatch
}

// occurrences returns where part is in text. Of matches that overlap it gives
// only the first two, which is enough to show that part is not unique.
func occurrences(text, part string) []int {
	var places []int
	for from := 0; part != ""; {
		at := strings.Index(text[from:], part)
		if at < 0 {
			break
		}
		places = append(places, from+at)
		from += at + len(part)
	}
	if len(places) == 1 {
		if last := strings.LastIndex(text, part); last != places[0] {
			places = append(places, last)
		}
	}
	return places
}

func exactMatches(view, old, now string) []splice {
	var found []splice
	for _, at := range occurrences(view, old) {
		found = append(found, splice{at, at + len(old), now})
	}
	return found
}

func withoutOverlaps(found []splice) []splice {
	if found[1].start < found[0].end {
		return found[:1]
	}
	return found
}

// withoutNumbers removes the line numbers that read_file shows, and reports whether every line had one.
func withoutNumbers(text string) (string, bool) {
	var bare strings.Builder
	all := strings.Contains(text, "\t")
	for line := range strings.Lines(text) {
		digits := strings.TrimLeft(line, " ")
		rest := strings.TrimLeft(digits, "0123456789")
		if rest != digits && (rest == "\n" || strings.HasPrefix(rest, "\t")) {
			line = strings.TrimPrefix(rest, "\t")
		} else if bare.Len() > 0 && line != "\n" { // the first line may have been copied from its middle
			all = false
		}
		bare.WriteString(line)
	}
	return bare.String(), all && bare.Len() < len(text)
}

// lineList writes "line 3" or "lines 3, 8" for the first few splices.
func lineList(view string, splices []splice) string {
	const most = 8
	var numbers []string
	for _, s := range splices[:min(len(splices), most)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(view[:s.start], "\n")))
	}
	numbers = slices.Compact(numbers)
	if len(splices) > most {
		numbers = append(numbers, "…")
	}
	if len(numbers) == 1 {
		return "line " + numbers[0]
	}
	return "lines " + strings.Join(numbers, ", ")
}
