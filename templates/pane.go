package templates

import (
	"github.com/a-h/templ"

	"deepagent/internal/markdown"
	"deepagent/internal/thread"
)

// pane is the part of a live page that shows one thread: the chat's own, or a
// subagent's inside its step.
type pane struct {
	view       View
	transcript *thread.Transcript
	drawn      map[string]drawn            // by item
	streams    map[string]*markdown.Stream // the draft's items
	thinking   bool                        // the draft's reasoning is shown as going on

	output thread.Output // what is shown of a running command

	activityID string
	activity   string // the words on the page
	clock      int64  // what their clock counts from
}

type drawn struct {
	rev         int
	open, child bool
}

func drawnOf(item *thread.Item) drawn { return drawn{item.Rev, item.Finished == nil, item.Child} }

func newPane(view View, transcript *thread.Transcript, activityID string) *pane {
	return &pane{view: view, transcript: transcript, drawn: map[string]drawn{}, streams: map[string]*markdown.Stream{}, activityID: activityID, clock: -1}
}

func (p *pane) drawItems(s *screen, container string, turn *thread.Turn) {
	for i, item := range turn.Items {
		was, known := p.drawn[item.ID]
		p.drawn[item.ID] = drawnOf(item)
		switch {
		case p.streams[item.ID] != nil:
			p.finishStream(s, item)
		case !known && i+1 < len(turn.Items) && p.streams[turn.Items[i+1].ID] != nil:
			s.swap(p.view.element(turn.Items[i+1].ID), "beforebegin", itemView(p.view, item))
		case !known:
			s.swap(container, "beforeend", itemView(p.view, item))
		case item.Kind == thread.StepItem && (was.rev != item.Rev || was.open && !p.view.Active):
			p.updateStep(s, item, was)
		case was.rev != item.Rev:
			s.swap(p.view.element(item.ID), "outerHTML", itemView(p.view, item))
		}
	}
}

// updateStep leaves the details element in place, so that it stays as the reader set it.
func (p *pane) updateStep(s *screen, item *thread.Item, was drawn) {
	id := "#" + p.view.element(item.ID)
	s.patch(id+"-head", "innerHTML", stepHead(p.view, item))
	if was.child {
		s.patch(id+"-activity", "innerHTML", subagentEnd(item))
	} else {
		s.patch(id+"-body", "innerHTML", StepBody(p.view, item, nil))
	}
	s.send()
}

func (p *pane) finishStream(s *screen, item *thread.Item) {
	s.markdown(p.streams[item.ID].Finish(item.Text))
	delete(p.streams, item.ID)
	id := "#" + p.view.element(item.ID)
	if item.Kind == thread.ReasoningItem {
		s.patch(id+"-head", "innerHTML", stepHead(p.view, item))
	} else {
		s.patch(id+"-writing", "outerHTML", cutNote(item))
	}
	s.send()
}

func (p *pane) drawDraft(s *screen, container string, draft thread.Draft) {
	reasoning, text := thread.ReasoningID(draft.ID), thread.TextID(draft.ID)
	for id := range p.streams {
		if id != reasoning && id != text { // an attempt that was given up
			s.swap(p.view.element(id), "delete", templ.NopComponent)
			delete(p.streams, id)
		}
	}
	if draft.Reasoning != "" {
		if p.streams[reasoning] == nil {
			p.thinking = true
			if p.streams[text] != nil {
				p.open(s, p.view.element(text), "beforebegin", reasoning, draftReasoning)
			} else {
				p.open(s, container, "beforeend", reasoning, draftReasoning)
			}
		}
		s.markdown(p.streams[reasoning].Update(draft.Reasoning))
		if p.thinking && (draft.Text != "" || draft.Call != "") {
			p.thinking = false
			s.swap(p.view.element(reasoning)+"-head", "innerHTML", stepRow("done", "brain", "Reasoning", "", ""))
		}
	}
	if draft.Text != "" {
		if p.streams[text] == nil {
			p.open(s, container, "beforeend", text, draftText)
		}
		s.markdown(p.streams[text].Update(draft.Text))
	}
	p.drawOutput(s, draft.Output)
	p.drawActivity(s, draft)
}

func (p *pane) drawOutput(s *screen, output thread.Output) {
	if step := p.transcript.Step(output.Call); step != nil && output != p.output {
		p.output = output
		s.swap(p.view.element(step.ID)+"-body", "innerHTML", terminal(step.Call, output.Text))
	}
}

func (p *pane) open(s *screen, target, swap, item string, shell func(string) templ.Component) {
	s.swap(target, swap, shell(p.view.element(item)))
	p.streams[item] = markdown.NewStream(p.view.element(item) + "-md")
}

func (p *pane) drawActivity(s *screen, draft thread.Draft) {
	activity, clock := activityOf(p.transcript, draft)
	if p.view.Nested && !activity.Busy {
		activity = Activity{}
	}
	if p.view.Active && (activity.Words != p.activity || clock != p.clock) {
		p.activity, p.clock = activity.Words, clock
		s.swap(p.activityID, "innerHTML", activityView(activity))
	}
}
