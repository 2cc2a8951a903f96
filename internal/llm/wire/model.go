package wire

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/llm"
)

// Ollama is the dialect of an Ollama server, by either of its APIs.
const Ollama = "ollama"

// maxAdaptations bounds the requests of one call.
const maxAdaptations = 10

// Format is one wire format.
type Format struct {
	Facts Facts // what is assumed until a probe succeeds
	Probe func(context.Context) (Facts, error)
	Body  func(Plan, llm.Request) ([]byte, error)
	Read  func(Plan, *Frames, *llm.Assembler) error

	Server Server
	Path   string // where a body is posted

	Rules      []Rule   // refusals that a quirk gets round
	Optional   []string // parameters that a call can do without
	SetsWindow bool     // the body says how large the window is
}

// Model implements llm.Model for a format.
type Model struct {
	format   Format
	settings config.Model
	base     Plan
	extra    json.RawMessage // masked
	address  string          // for messages: no password and no query
	local    bool
	secrets  []string

	mu        sync.Mutex
	facts     Facts
	known     bool
	probe     *probe
	backoff   time.Duration
	nextProbe time.Time
	answered  bool
	lastUsed  time.Time
	lessons   lessons
}

// New makes a model. It contacts nothing.
func New(settings config.Model, format Format) *Model {
	address := Address(settings)
	password, _ := address.User.Password()
	m := &Model{
		format: format, settings: settings, facts: format.Facts, local: isLocal(address.Hostname()),
		address: address.Scheme + "://" + address.Host + address.Path, secrets: []string{settings.APIKey, password},
	}
	for _, value := range settings.Headers {
		m.secrets = append(m.secrets, value, value[strings.LastIndexByte(value, ' ')+1:])
	}
	for _, values := range address.Query() {
		m.secrets = append(m.secrets, values...)
	}
	server := sha256.Sum256([]byte(m.address))
	m.base = Plan{Model: settings.Name, Server: hex.EncodeToString(server[:4]), Temperature: settings.Temperature, TopP: settings.TopP}
	if len(settings.ExtraBody) > 0 {
		m.base.Extra, _ = json.Marshal(settings.ExtraBody) // Stream reports a failure
		m.extra, _ = json.Marshal(maskExtra("", settings.ExtraBody, &m.secrets))
	}
	return m
}

// call is the state of one Stream.
type call struct {
	*Model
	request     llm.Request
	plan        Plan
	trial       lessons // remembered only if the server then takes the request
	room        int     // an output allowance that fits beside this prompt
	openThought bool
	emitted     bool
}

// Stream implements llm.Model.
func (m *Model) Stream(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	_ = m.awaitFacts(ctx) // the call will meet the same failure
	c := &call{Model: m, request: request}
	c.makePlan()
	reply, err := c.run(ctx, func(delta llm.Delta) {
		c.emitted = true
		emit(delta)
	})
	if err == nil {
		err = c.check(&reply)
	}
	err = m.Explain(ctx, err)
	c.remember(&reply, err)

	stored := c.plan
	stored.Extra = m.extra
	reply.Role = llm.Assistant
	reply.Wire, _ = json.Marshal(stored)
	return reply, err
}

// run sends the request, again and again while a refusal leads to another body.
func (c *call) run(ctx context.Context, emit func(llm.Delta)) (llm.Reply, error) {
	body, err := c.format.Body(c.plan, c.request)
	if err != nil || len(c.settings.ExtraBody) > 0 && c.base.Extra == nil {
		return llm.Reply{}, sentence(llm.Refused, "The [model] settings hold a value that JSON cannot carry, such as nan or inf; correct it.")
	}
	for try := 0; ; try++ {
		reply, err := c.attempt(ctx, c.plan, c.request, body, emit)
		var failure *Failure
		if !errors.As(err, &failure) {
			return reply, err
		}
		c.noteWindow(failure)
		if c.emitted || try == maxAdaptations {
			return reply, err
		}
		if body = c.adapt(ctx, failure, body); body == nil {
			return reply, err
		}
	}
}

func (c *call) attempt(ctx context.Context, plan Plan, request llm.Request, body []byte, emit func(llm.Delta)) (llm.Reply, error) {
	response, err := c.format.Server.Send(ctx, c.format.Path, body)
	if err != nil {
		return llm.Reply{}, err
	}
	defer response.Body.Close()
	streaming.Add(1)
	defer streaming.Add(-1)
	assembler := llm.NewAssembler(request, emit)
	assembler.OpenThought = c.openThought
	if err := c.format.Read(plan, NewFrames(response.Body), assembler); err != nil {
		return assembler.Partial(), err
	}
	reply, err := assembler.End()
	c.openThought = assembler.OpenThought
	return reply, err
}

// check fills in missing counts, and looks for an overflow behind a status 200.
func (c *call) check(reply *llm.Reply) error {
	empty := reply.Text == "" && reply.Reasoning == "" && len(reply.Calls) == 0
	counted := reply.Usage.Input > 0
	if counted && !empty && c.plan.Dialect != Ollama {
		return nil
	}
	estimate := c.estimate()
	c.mu.Lock()
	window := least(c.window(), c.trial.window)
	c.mu.Unlock()
	full := max(estimate, reply.Usage.Input) > window*9/10
	switch {
	case empty && full && reply.Finish != llm.Filtered:
		return &Failure{Detail: "context_length_exceeded"}
	case !counted:
		output := llm.Tokens(reply.Text) + llm.Tokens(reply.Reasoning)
		for _, call := range reply.Calls {
			output += llm.Tokens(call.Name + string(call.Args) + call.Raw)
		}
		reply.Usage = llm.Usage{Input: estimate, Output: cmp.Or(reply.Usage.Output, output), Estimated: true}
	case full && estimate > window && reply.Usage.Input < estimate*6/10:
		c.trial.notices = append(c.trial.notices, "Ollama seems to have dropped the start of this conversation to make it fit; use provider = \"ollama\" with a recent Ollama, or give the model a larger window.")
	}
	return nil
}

// estimate guesses the size of what was sent, which may lack images or tools.
func (c *call) estimate() int {
	hasImages := func(message llm.Message) bool { return len(message.Images) > 0 }
	if c.plan.Has(NoTools) || c.plan.Has(Blind) && slices.ContainsFunc(c.request.Messages, hasImages) {
		return llm.Estimate(llm.Normalise(c.request, c.plan.Target()))
	}
	return llm.Estimate(c.request)
}

// remember keeps what the call taught, if the server took its last request.
func (c *call) remember(reply *llm.Reply, err error) {
	var failed *llm.Error
	taken := err == nil || c.emitted || errors.As(err, &failed) && (failed.Cause == llm.Overflow || failed.Cause == llm.BadCall)
	if !taken {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.plan.Has(NoTools) && len(c.request.Tools) > 0 {
		c.trial.notices = append(c.trial.notices, c.plan.Model+" cannot call tools on this server, so this is chat only: it cannot read or change your files.")
	}
	if c.trial.window > 0 {
		c.trial.notices = append(c.trial.notices, fmt.Sprintf("%s did not fit in memory, so its context window is now %d tokens.", c.plan.Model, c.trial.window))
	}
	c.lessons = c.lessons.with(c.trial)
	c.noteLoaded()
	if err == nil {
		reply.Notices = append(reply.Notices, c.lessons.notices[c.lessons.told:]...)
		c.lessons.told = len(c.lessons.notices)
		if c.plan.Effort != "off" {
			c.lessons.openThought = c.openThought
		}
	}
}

// EndOfStream is the error of a stream whose frames ran out with err.
func EndOfStream(err error) error {
	if errors.Is(err, io.EOF) {
		return ErrCut
	}
	return err
}
