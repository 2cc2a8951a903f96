package files

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"deepagent/internal/tool"
)

//go:embed write_file.md
var writeText string

type writeArgs struct {
	FilePath string `json:"file_path" doc:"such as /workspace/notes.txt"`
	Content  string `json:"content"`
}

func planWrite(ctx context.Context, env *tool.Env, args writeArgs) (tool.Action, error) {
	if strings.HasSuffix(args.FilePath, "/") {
		return tool.Action{}, fmt.Errorf("%s names a folder. Call write_file again with the file's name at the end of file_path, as in %[1]sname.txt.", args.FilePath)
	}
	node, err := env.Files.Resolve(args.FilePath)
	if err != nil {
		return tool.Action{}, err
	}
	before, err := load(ctx, env, node)
	if err != nil {
		return tool.Action{}, err
	}
	after, err := before.rewrite(args.Content)
	if err != nil {
		return tool.Action{}, fmt.Errorf("%s %w", node.Path, err)
	}
	return planChange(node, before, after, fmt.Sprintf("Wrote %s to %s.", count(len(linesOf(args.Content)), "line"), node.Path))
}

// rewrite returns content in the document's encoding. Lines that stay keep their own line ends.
func (d document) rewrite(content string) ([]byte, error) {
	if len(d.raw) == 0 || isBinary([]byte(d.text)) {
		return []byte(content), nil
	}
	old, now := linesOf(d.view), linesOf(viewOf(strings.TrimPrefix(content, "\uFEFF")))
	starts := lineStarts(old)
	var splices []splice
	for _, change := range diffLines(old, now) {
		splices = append(splices, splice{starts[change.Start], starts[change.End], strings.Join(now[change.ReplStart:change.ReplEnd], "")})
	}
	return d.apply(splices)
}

// lineStarts returns the offset of each line, and of the end.
func lineStarts(lines []string) []int {
	starts := make([]int, len(lines)+1)
	for i, line := range lines {
		starts[i+1] = starts[i] + len(line)
	}
	return starts
}
