package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"deepagent/internal/auth"
	"deepagent/internal/edge"
	"deepagent/internal/runner"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/templates"
)

const (
	// frame is the least time between two drawings. What comes meanwhile is drawn
	// together, so a fast model costs the browser no more than a slow one.
	frame     = 80 * time.Millisecond
	heartbeat = 15 * time.Second
	// nudgePause is the least time between two nudges, each of which the tab answers with a request.
	nudgePause = 500 * time.Millisecond
	// recheck is how long a stream goes on trusting its session.
	recheck = time.Second
)

// pageStream is a tab's one stream: its chat, if it shows one, and a nudge
// whenever something around the chat has changed.
type pageStream struct {
	*Web
	ctx      context.Context
	out      bytes.Buffer
	identify func(context.Context) (auth.User, error)
	checked  time.Time
	around   <-chan struct{}
	rested   <-chan time.Time // set while around is not listened to
	unwatch  func()
	beat     *time.Ticker
	once     bool // the tab polls instead of holding a connection

	chat     store.Thread
	live     *templates.Live
	follower *runner.Follower
	drawn    time.Time
}

func (r *request) events() error {
	s := &pageStream{Web: r.Web, ctx: r.ctx, identify: r.identify(), checked: time.Now(), chat: r.chat, once: r.c.QueryBool("once"), beat: time.NewTicker(heartbeat)}
	s.around, s.unwatch = r.Runner.WatchAround(r.user.Name, r.chat.Key)
	s.out.WriteString(edge.Heartbeat)
	shown := templates.ParseCursor(cmp.Or(r.c.Get("Last-Event-ID"), r.c.Query("cursor")))
	if r.chat.Key != "" {
		if err := s.attach(shown); err != nil {
			s.Close()
			return err
		}
	}
	s.nudge() // for what happened before the stream opened
	return edge.Stream(r.c, &s.out, s)
}

// attach brings a page up to date from its cursor, and follows on from there.
func (s *pageStream) attach(shown templates.Cursor) error {
	turns := turnsShown
	if shown.Head == s.chat.Seq && !s.chat.Running {
		turns = 1
	}
	c, err := s.conversation(s.ctx, s.chat, s.chat.Seq, turns)
	if err != nil {
		return err
	}
	if s.follower != nil {
		s.follower.Close()
	}
	s.live, s.follower = templates.NewLive(s.ctx, &s.out, c, shown), s.Runner.Follow(s.chat.Key, c.Head)
	for _, call := range s.live.OpenChildren() {
		s.follower.FollowChild(call)
	}
	return nil
}

func (s *pageStream) nudge() { s.out.WriteString("event: around\ndata:\n\n") }

func (s *pageStream) Fill() (err error) {
	var bell <-chan struct{}
	if s.follower != nil {
		bell = s.follower.Bell
	}
	if s.once {
		if bell != nil {
			err = s.draw()
		}
		return cmp.Or(err, io.EOF)
	}
	around := s.around
	if s.rested != nil {
		around = nil
	}
	time.Sleep(time.Until(s.drawn.Add(frame)))
	select {
	case <-s.ctx.Done():
		return io.EOF
	case <-s.beat.C:
		s.out.WriteString(edge.Heartbeat)
		return s.stillAllowed()
	case <-s.rested:
		s.rested = nil
		return nil
	case <-around:
		s.nudge()
		s.rested = time.After(nudgePause)
		return s.stillThere()
	case <-bell:
		if err := s.stillAllowed(); err != nil {
			return err
		}
		return s.draw()
	}
}

// stillAllowed ends the stream of a session that has ended.
func (s *pageStream) stillAllowed() error {
	if time.Since(s.checked) < recheck {
		return nil
	}
	s.checked = time.Now()
	_, err := s.identify(s.ctx)
	if errors.Is(err, auth.ErrUnknown) {
		return io.EOF
	}
	return err
}

// stillThere ends the stream of a chat that was deleted.
func (s *pageStream) stillThere() error {
	if s.chat.Key == "" || s.follower.Here() {
		return nil
	}
	_, err := s.Store.ThreadByKey(s.ctx, s.chat.Key)
	if errors.Is(err, store.ErrNotFound) {
		return io.EOF
	}
	return err
}

func (s *pageStream) draw() error {
	updates, err := s.follower.Read(s.ctx)
	if err != nil {
		return err
	}
	events := updates[0].Events
	if slices.ContainsFunc(events, func(event thread.Event) bool { return event.After() != event.Seq-1 }) {
		s.chat.Seq = s.follower.Position()
		s.nudge()
		return s.attach(s.live.Cursor())
	}
	s.live.Apply(updates, s.follower.Queued())
	if slices.ContainsFunc(events, changesPanel) {
		s.nudge()
	}
	// Only tokens are paced, so that the first of them never waits.
	if s.out.Len() > 0 && slices.ContainsFunc(updates, func(update thread.Update) bool { return update.Draft.Wait.For == "" && update.Draft != thread.Draft{} }) {
		s.drawn = time.Now()
	}
	return nil
}

func changesPanel(event thread.Event) bool {
	switch body := event.Body.(type) {
	case *thread.ToolFinished:
		return body.Todos != nil || body.Changed() != nil
	case *thread.Said:
		return body.Files != nil
	case *thread.Asked, *thread.Answered:
		return true
	}
	return false
}

func (s *pageStream) Close() {
	s.beat.Stop()
	s.unwatch()
	if s.follower != nil {
		s.follower.Close()
	}
}
