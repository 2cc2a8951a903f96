package web

import (
	"encoding/json"
	"slices"

	"github.com/a-h/templ"

	"deepagent/internal/roster"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/templates"
)

// inspect rebuilds one model call of a turn. Requests are not stored, since each
// repeats the one before: the log before the call and its prompt's blob give it back.
func (r *request) inspect() error {
	turn, err := r.turnAt()
	if err != nil {
		return err
	}
	path, err := r.Store.Path(r.ctx, r.chat, turn.Last)
	if err != nil {
		return err
	}
	in := templates.Inspection{Chat: r.chat.ID, Last: turn.Last}
	for _, event := range path {
		if reply, ok := event.Body.(*thread.Replied); ok && event.Seq > turn.Seq && reply.Prompt != "" {
			in.Calls = append(in.Calls, event)
		}
	}
	if in.Calls == nil {
		return store.ErrNotFound
	}
	in.Shown = in.Calls[len(in.Calls)-1]
	if i := slices.IndexFunc(in.Calls, func(event thread.Event) bool { return event.Seq == int64(r.c.QueryInt("call")) }); i >= 0 {
		in.Shown = in.Calls[i]
	}
	before := path[:slices.IndexFunc(path, func(event thread.Event) bool { return event.Seq == in.Shown.Seq })]
	if err := r.rebuild(&in, thread.Fold(before)); err != nil {
		return err
	}
	return r.page(func(frame templates.Frame) templ.Component { return templates.InspectPage(frame, in) })
}

func (r *request) rebuild(in *templates.Inspection, state *thread.State) error {
	blob := func(name string) ([]byte, error) { return r.Store.Blob(r.ctx, r.chat.Key, name) }
	reply := *in.Shown.Body.(*thread.Replied)
	var prompt thread.Prompt
	stored, err := blob(reply.Prompt)
	if err == nil {
		err = json.Unmarshal(stored, &prompt)
	}
	if err != nil {
		return err
	}
	in.Request = state.Context.Request(prompt, reply.Summary)
	if err := thread.FillImages(in.Request, blob); err != nil {
		return err
	}
	sent, err := roster.Body(prompt.API, reply.Wire, in.Request)
	if err != nil {
		return err
	}
	reply.Wire = nil
	received, err := thread.Encode(reply.Reply)
	mask := r.roster.Config.MaskLong
	in.Sent, in.Received = []byte(mask(string(sent))), []byte(mask(string(received)))
	return err
}
