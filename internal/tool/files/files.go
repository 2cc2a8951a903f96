// Package files holds the tools that list, search, read and change files.
package files

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

// Tools returns ls, read_file, write_file, edit_file, apply_patch, glob and grep.
func Tools() []tool.Tool {
	return []tool.Tool{
		tool.New("ls", strings.TrimSpace(lsText), true, planLs),
		tool.New("read_file", strings.TrimSpace(readText), true, planRead),
		tool.New("write_file", strings.TrimSpace(writeText), false, planWrite),
		tool.New("edit_file", strings.TrimSpace(editText), false, planEdit),
		tool.New("apply_patch", strings.TrimSpace(patchText), false, planPatch),
		tool.New("glob", strings.TrimSpace(globText), true, planGlob),
		tool.New("grep", strings.TrimSpace(grepText), true, planGrep),
	}
}

// secret reports whether a path names a secret file on the host.
func secret(node vfs.Node) bool {
	return onHost(node) && (permission.Secret(node.Path) || permission.Secret(node.Real))
}

func onHost(node vfs.Node) bool { return node.Area == vfs.Disk || node.Area == vfs.Mount }

// reading plans a call that only looks at these nodes.
func reading(run func(context.Context) (thread.Result, error), nodes ...vfs.Node) tool.Action {
	action := tool.Action{Run: run}
	for _, node := range nodes {
		action.Needs = append(action.Needs, tool.FileNeeds(permission.Read, node)...)
	}
	return action
}

// room is how much of a result's budget is left once its closing note is set aside.
func room(env *tool.Env) int {
	const note, least = 200, 64
	return max(env.Budget-note, least)
}

// count writes "1 file" or "7 files".
func count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	case strings.HasSuffix(noun, "y"):
		noun = noun[:len(noun)-1] + "ies"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// oneLine quotes a file name that would otherwise break a listing.
func oneLine(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// runeStart moves an offset back to the start of the character that it falls in.
func runeStart[Text string | []byte](text Text, at int) int {
	for back := at; back < len(text) && back > max(at-utf8.UTFMax, 0); back-- {
		if utf8.RuneStart(text[back]) {
			return back
		}
	}
	return at
}

// clip shortens text to about limit bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:runeStart(text, limit)] + "…"
}

// givenPath returns a path found under a node as it reads from the path that was asked for.
func givenPath(node vfs.Node, found string) string {
	if node.Path == node.Real {
		return found
	}
	return path.Join(node.Path, vfs.Rel(node.Real, found))
}
