package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

// bytesPerToken turns a share of the window into bytes. It is on the low
// side, because tool output is denser than prose.
const bytesPerToken = 3

// prompt is the fixed part of this run's requests.
type prompt struct {
	thread.Prompt
	blob   []byte
	tokens int
	loaded int // how many deferred tools it offers
}

// describe refreshes what is known of the model. A server that cannot be asked
// still gives a usable default, and the call itself will report the failure.
func (r *run) describe(ctx context.Context) {
	r.info, _ = r.Model.Describe(ctx)
	if r.ceiling > 0 {
		r.info.Window = min(r.info.Window, r.ceiling)
	}
}

// preparePrompt builds the prompt unless the one in hand still holds.
func (r *run) preparePrompt(ctx context.Context) (err error) {
	if r.prompt.blob != nil && r.prompt.loaded == len(r.state.Loaded) {
		return nil
	}
	next := prompt{loaded: len(r.state.Loaded),
		Prompt: thread.Prompt{Instructions: r.Instructions, Tools: r.offered(), API: string(r.Settings.API), Reasoning: r.Settings.Reasoning}}
	if next.Memory, err = r.memory(ctx); err != nil {
		return err
	}
	next.tokens = llm.Estimate(llm.Request{System: next.System(), Tools: next.Tools})
	next.blob, err = thread.Encode(next.Prompt)
	r.prompt = next
	return err
}

func (r *run) offered() (tools []llm.Tool) {
	for _, t := range r.Tools {
		tools = append(tools, t.Tool)
	}
	if len(r.Subagents) > 0 {
		tools = append(tools, r.tools[TaskTool].Tool)
	}
	for _, name := range r.state.Loaded {
		if i := slices.IndexFunc(r.Deferred, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
			tools = append(tools, r.Deferred[i].Tool)
		}
	}
	return tools
}

// memory returns the user's notes for the prompt. A thread keeps the notes that
// it began with while its instructions stand: a changed prefix would make a
// local server read the whole conversation again.
func (r *run) memory(ctx context.Context) (string, error) {
	if r.state.Prompt != "" {
		var last thread.Prompt
		blob, err := r.log.Blob(r.state.Prompt)
		if err == nil {
			err = json.Unmarshal(blob, &last)
		}
		if err != nil || last.Instructions == r.Instructions {
			return last.Memory, err
		}
	}
	notes, err := r.Files.Memories.Read(ctx, vfs.MainMemory)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(notes) == 0 {
		return "", nil
	}
	return "Your notes about this user, from " + vfs.MainMemory + ":\n" + thread.Clip(string(notes), r.info.Window/10*bytesPerToken), err
}

// request returns the next call with its pictures filled in.
func (r *run) request(ask *thread.SummaryAsk) (llm.Request, error) {
	request := r.state.Context.Request(r.prompt.Prompt, ask)
	return request, thread.FillImages(request, r.log.Blob)
}

// notify tells people each of these things once in a thread.
func (r *run) notify(texts ...string) error {
	var notices []thread.Body
	for _, text := range texts {
		if text = r.Mask(text); !slices.Contains(r.state.Notices, text) {
			notices = append(notices, &thread.Notice{Text: text})
		}
	}
	return r.log.Append(notices...)
}
