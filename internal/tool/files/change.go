package files

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

// maxChange is the size of the largest file that can be written or edited.
const maxChange = 16 << 20

const scratchNote = " This is a scratch file: it is not on disk, and commands cannot see it. The user's files are under /workspace/."

func hashOf(data []byte) string {
	digest := sha256.New()
	digest.Write(data)
	return hashText(digest)
}

// load returns a file that is about to change, which the thread must have read
// as it is now. So nothing said of it later can tell of a file that was never read.
func load(ctx context.Context, env *tool.Env, node vfs.Node) (document, error) {
	if err := node.Writable(ctx); err != nil {
		return document{}, err
	}
	shown := env.Shown && !permission.Secret(node.Real) // a diff would give an unread secret away
	info, err := node.Stat(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return document{}, nil
	case err != nil:
		return document{}, err
	case info.Size > maxChange:
		return document{}, tooLarge(node)
	case env.Seen(node.Real) == "" && !shown:
		return document{}, fmt.Errorf("%s exists, and you have not read it. Call read_file on it first, then try again.", node.Path)
	}
	raw, err := node.ReadAll(ctx)
	if err != nil {
		return document{}, err
	}
	if hashOf(raw) != env.Seen(node.Real) && !shown {
		return document{}, stale(node)
	}
	return newDocument(raw), nil
}

func tooLarge(node vfs.Node) error {
	return fmt.Errorf("%s is, or would be, over the limit of %d MB for a file that is changed.", node.Path, maxChange>>20)
}

func stale(node vfs.Node) error {
	return fmt.Errorf("%s has changed since you read it. Call read_file on it again, then try again.", node.Path)
}

// describe returns what the page shows of a change, and its size.
func describe(node vfs.Node, before document, after []byte) (thread.View, tally) {
	diff, size := unified(before.shown(), newDocument(after).view)
	return thread.View{Path: node.Path, Created: before.raw == nil, Diff: diff, Summary: size.String()}, size
}

func (d document) shown() string {
	if isBinary([]byte(d.view[:min(len(d.view), sniffSize)])) {
		return "(binary content)\n"
	}
	return d.view
}

// planChange plans to put after in the place of a document. done tells the model what was done.
func planChange(node vfs.Node, before document, after []byte, done string) (tool.Action, error) {
	if len(after) > maxChange {
		return tool.Action{}, tooLarge(node)
	}
	view, _ := describe(node, before, after)
	if !view.Created && bytes.Equal(before.raw, after) {
		done = node.Path + " already has this content."
	}
	if node.Area == vfs.Scratch {
		done += scratchNote
	}
	run := func(ctx context.Context) (thread.Result, error) {
		err := node.Replace(ctx, before.raw, after)
		if errors.Is(err, vfs.ErrChanged) {
			err = stale(node)
		}
		if err != nil {
			return thread.Result{}, err
		}
		return thread.Result{Text: done, View: view, Seen: map[string]string{node.Real: hashOf(after)}}, nil
	}
	return tool.Action{Needs: tool.FileNeeds(permission.Write, node), Preview: view, Run: run}, nil
}
