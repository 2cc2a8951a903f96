package files

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

//go:embed apply_patch.md
var patchText string

const (
	maxSections = 1000
	// maxSearched bounds a patch's work, as each hunk and @@ line is looked for in its whole file.
	maxSearched = 256 << 20
)

type patchArgs struct {
	Patch string `json:"patch"`
}

// draft is the files as a patch leaves them, before any is written.
type draft struct {
	env      *tool.Env
	changes  []*vfs.Change
	byPath   map[string]*vfs.Change
	movedTo  map[*vfs.Change]*vfs.Change
	needs    []permission.Need
	searched int // bytes
}

func planPatch(ctx context.Context, env *tool.Env, args patchArgs) (tool.Action, error) {
	if len(args.Patch) > maxChange {
		return tool.Action{}, fmt.Errorf("The patch is over the limit of %d MB.", maxChange>>20)
	}
	d := &draft{env: env, byPath: map[string]*vfs.Change{}, movedTo: map[*vfs.Change]*vfs.Change{}}
	sections, err := parsePatch(args.Patch)
	if len(sections) > maxSections {
		err = fmt.Errorf("The patch is over the limit of %d files. Send it in parts.", maxSections)
	}
	for i := 0; err == nil && i < len(sections); i++ {
		err = d.take(ctx, sections[i])
	}
	if err != nil {
		return tool.Action{}, fmt.Errorf("No file was changed. %w", err)
	}
	return d.plan()
}

func (d *draft) take(ctx context.Context, s *section) error {
	if s.mark == addMark {
		content := ""
		if len(s.hunks) > 0 {
			content = joinLines(s.hunks[0].now)
		}
		_, err := d.create(ctx, s.path, []byte(content))
		return err
	}
	file, err := d.file(ctx, s.path, true)
	if err != nil {
		return err
	}
	if s.mark == deleteMark {
		return d.remove(file, s.path)
	}
	if len(s.hunks) == 0 && s.moveTo == "" {
		return fmt.Errorf("The patch has no lines for %s.", file.Node.Path)
	}
	if len(s.hunks) > 0 {
		if err := d.update(file, s.hunks); err != nil {
			return err
		}
	}
	if s.moveTo == "" {
		return nil
	}
	content := file.After
	if err := d.remove(file, s.path); err != nil {
		return err
	}
	target, err := d.create(ctx, s.moveTo, content)
	if err == nil {
		target.Mode, d.movedTo[file] = file.Mode, target
	}
	return err
}

// file returns the draft of a file that must be there, or must not.
func (d *draft) file(ctx context.Context, name string, wanted bool) (*vfs.Change, error) {
	node, err := d.env.Files.Resolve(name)
	if err != nil {
		return nil, err
	}
	file := d.byPath[node.Real]
	info, err := node.Stat(ctx)
	if !wanted && (file == nil && err == nil || file != nil && file.After != nil) {
		return nil, fmt.Errorf("%s already exists. To change it, use %q.", node.Path, updateMark)
	}
	if file == nil {
		before, err := load(ctx, d.env, node)
		if err != nil {
			return nil, err
		}
		file = &vfs.Change{Node: node, Before: before.raw, After: before.raw, Mode: info.Mode}
		d.changes, d.byPath[node.Real] = append(d.changes, file), file
	}
	switch {
	case !wanted || file.After != nil:
	case file.Before != nil:
		return nil, fmt.Errorf("%s is deleted or moved earlier in the patch.", node.Path)
	default:
		return nil, missing(ctx, d.env.Files, node)
	}
	for _, need := range tool.FileNeeds(permission.Write, node) {
		if !slices.Contains(d.needs, need) {
			d.needs = append(d.needs, need)
		}
	}
	return file, nil
}

func (d *draft) create(ctx context.Context, name string, content []byte) (*vfs.Change, error) {
	file, err := d.file(ctx, name, false)
	if err == nil {
		file.After = content
	}
	return file, err
}

// remove refuses a link, because it is the file behind it that would go.
func (d *draft) remove(file *vfs.Change, name string) error {
	node, err := d.env.Files.Resolve(name)
	if err != nil {
		return err
	}
	if folder, err := d.env.Files.Resolve(path.Dir(node.Path)); err != nil || node.Real != node.Path && path.Join(folder.Real, path.Base(node.Path)) != node.Real {
		return fmt.Errorf("%s is a link to %s, and a patch cannot delete or move a link.", node.Path, node.Real)
	}
	file.After = nil
	return nil
}

func (d *draft) update(file *vfs.Change, hunks []*hunk) error {
	node, before := file.Node, newDocument(file.After)
	if isBinary([]byte(before.text)) {
		return fmt.Errorf("%s is a binary file, and cannot be edited.", node.Path)
	}
	for _, h := range hunks {
		if d.searched += (1 + len(h.anchors)) * len(before.view); d.searched > maxSearched {
			return fmt.Errorf("The patch has too many hunks for a file as large as %s. Send it in parts.", node.Path)
		}
	}
	splices, err := placeHunks(before, hunks, func(old string) string { return advise(d.env, node, before.view, old, "") })
	if err != nil {
		return fmt.Errorf("In %s, %w", node.Path, err)
	}
	after, err := before.apply(splices)
	if err != nil {
		return fmt.Errorf("%s %w", node.Path, err)
	}
	if len(after) > maxChange {
		return tooLarge(node)
	}
	file.After = append([]byte{}, after...) // nil would delete it
	return nil
}

func (d *draft) plan() (tool.Action, error) {
	result := thread.Result{Seen: map[string]string{}}
	var writes, removals []vfs.Change
	var lines []string
	var total tally
	for _, file := range d.changes {
		if (file.Before == nil) == (file.After == nil) && bytes.Equal(file.Before, file.After) {
			continue
		}
		part, size := describe(file.Node, newDocument(file.Before), file.After)
		part.Deleted = file.After == nil
		if part.Deleted {
			removals, result.Seen[file.Node.Real] = append(removals, *file), ""
		} else {
			writes, result.Seen[file.Node.Real] = append(writes, *file), hashOf(file.After)
		}
		total = tally{total.added + size.added, total.removed + size.removed}
		result.View.Parts, lines = append(result.View.Parts, part), append(lines, d.report(file, size))
	}
	if lines == nil {
		return tool.Action{}, errors.New("The patch changes nothing. Start the lines to remove with -, and those to add with +.")
	}
	result.Text = strings.Join(lines, "\n")
	result.View.Summary = fmt.Sprintf("%s, %s", count(len(lines), "file"), total)
	run := func(ctx context.Context) (thread.Result, error) {
		// Removals come last, so that not even a crash can lose a file that is being moved.
		err := vfs.Apply(ctx, slices.Concat(writes, removals))
		if errors.Is(err, vfs.ErrChanged) {
			err = fmt.Errorf("%w Call read_file on it again, then try again.", err)
		}
		if err != nil {
			return thread.Result{}, fmt.Errorf("The patch was not applied. %w", err)
		}
		return result, nil
	}
	return tool.Action{Needs: d.needs, Preview: result.View, Run: run}, nil
}

// report tells the model what became of a file.
func (d *draft) report(file *vfs.Change, size tally) string {
	name, verb, note := file.Node.Path, "Updated", ""
	switch {
	case file.After == nil && d.movedTo[file] != nil:
		return fmt.Sprintf("Moved %s to %s.", name, d.movedTo[file].Node.Path)
	case file.After == nil:
		return fmt.Sprintf("Deleted %s.", name)
	case file.Before == nil:
		verb = "Created"
	}
	if file.Node.Area == vfs.Scratch {
		note = scratchNote
	}
	return fmt.Sprintf("%s %s (%s).%s", verb, name, size, note)
}
