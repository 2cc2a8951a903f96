package files

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

//go:embed read_file.md
var readText string

type readArgs struct {
	FilePath string `json:"file_path"`
	Offset   int    `json:"offset,omitempty" doc:"Lines to skip"`
	Limit    int    `json:"limit,omitempty" doc:"Most lines to show"`
}

const (
	defaultLimit = 2000
	// maxPicture is the most that every provider accepts, once in base64.
	maxPicture = 3_750_000
)

func planRead(_ context.Context, env *tool.Env, args readArgs) (tool.Action, error) {
	if args.Offset < 0 || args.Limit < 0 {
		return tool.Action{}, errors.New("offset and limit cannot be negative. offset is how many lines to skip from the start.")
	}
	node, err := env.Files.Resolve(args.FilePath)
	if err != nil {
		return tool.Action{}, err
	}
	if node.Area == vfs.Mount && secret(node) {
		return tool.Action{}, fmt.Errorf("%s holds secrets, and cannot be read.", node.Path)
	}
	action := reading(func(ctx context.Context) (thread.Result, error) { return read(ctx, env, node, args) }, node)
	action.Preview.Path = node.Path
	return action, nil
}

func read(ctx context.Context, env *tool.Env, node vfs.Node, args readArgs) (thread.Result, error) {
	info, err := stat(ctx, env.Files, node)
	if err != nil {
		return thread.Result{}, err
	}
	if info.Mode.IsDir() {
		return thread.Result{}, fmt.Errorf("%s is a folder. Use ls to list it, and give read_file the path of a file.", node.Path)
	}
	file, err := node.Open(ctx)
	if err != nil {
		return thread.Result{}, err
	}
	defer file.Close()
	// A file too large to change needs no hash, and so is read no further than the page.
	whole, digest := info.Size <= maxChange, sha256.New()
	var source io.Reader = file
	if whole {
		source = io.TeeReader(file, digest)
	}
	page := pager{skip: args.Offset, limit: cmp.Or(args.Limit, defaultLimit), room: room(env), countRest: whole}
	result, err := present(ctx, bufio.NewReader(source), info.Size, &page)
	if err == nil && whole {
		_, err = io.Copy(io.Discard, source)
		result.Seen = map[string]string{node.Real: hashText(digest)}
	}
	if err != nil {
		return thread.Result{}, fmt.Errorf("%s: %w", node.Path, err)
	}
	result.View.Path = node.Path
	return result, nil
}

func hashText(digest hash.Hash) string { return hex.EncodeToString(digest.Sum(nil)[:12]) }

// present returns a picture, a page of text, or a note that the file is neither.
func present(ctx context.Context, file *bufio.Reader, size int64, page *pager) (thread.Result, error) {
	head, _ := file.Peek(512) // an error comes again with the next read
	kind, _, _ := strings.Cut(http.DetectContentType(head), ";")
	about := fmt.Sprintf("%s, %s", kind, humanize.Bytes(uint64(size)))
	switch kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		if size > maxPicture {
			return thread.Result{}, fmt.Errorf("this picture (%s) is over the limit of %s.", about, humanize.Bytes(maxPicture))
		}
		data, err := io.ReadAll(file)
		return thread.Result{Text: "A picture (" + about + ").", Images: []llm.Image{{MIME: kind, Data: data}}, View: thread.View{Summary: "picture"}}, err
	}
	text := bufio.NewReaderSize(decoded(file), max(sniffSize, 2*maxRow))
	if head, _ := text.Peek(sniffSize); isBinary(head) || kind == "application/pdf" {
		return thread.Result{Text: "This is a binary file (" + about + "), which cannot be shown as text.", View: thread.View{Summary: "binary"}}, nil
	}
	return page.read(ctx, text)
}
