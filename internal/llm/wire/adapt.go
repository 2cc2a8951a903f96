package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"deepagent/internal/llm"
)

const (
	smallestWindow = 2048
	smallestOutput = 256
)

// Rule names the quirk behind a refusal that says one of Any and, if there are
// any, one of And.
type Rule struct {
	Quirk    string
	Any, And []string
}

var commonRules = []Rule{
	{Quirk: NoTools, Any: []string{"does not support tools", "requires --jinja", "--enable-auto-tool-choice", "support tool use",
		"does not support function calling", "tool calling is not supported", "tools is not supported", "tools are not supported"}},
	{Quirk: Blind, Any: []string{"image", "multimodal", "vision"}, And: []string{"not support", "only supported", "unsupported content",
		"not a multimodal", "unknown variant", "no endpoints", "missing data required", "at most 0", "not enabled"}},
	{Quirk: Alternate, Any: []string{"must alternate", "after role 'tool'", "successive user", "should alternate"}},
	{Quirk: NoSystem, Any: []string{"system role not supported", "only user and assistant roles", "developer instruction is not enabled", "does not support 'system'"}},
	{Quirk: ShortIDs, Any: []string{"call id"}, And: []string{"length of 9", "length 9"}},
	{Quirk: PlainIDs, Any: []string{"].id", "tool_use.id", "tool_call_id", "tool_use_id"}, And: []string{"too long", "pattern"}},
}

// adapt tries each remedy for a failure, and returns the first body that
// differs from the one that failed, or nil.
func (c *call) adapt(ctx context.Context, f *Failure, failed []byte) []byte {
	sent, before := c.plan, c.trial
	for _, remedy := range c.remedies(ctx, f) {
		remedy()
		c.makePlan()
		if body, err := c.format.Body(c.plan, c.request); err == nil && !bytes.Equal(body, failed) {
			return body
		}
		c.plan, c.trial = sent, before
	}
	return nil
}

func (c *call) remedies(ctx context.Context, f *Failure) []func() {
	switch cause := f.cause(); {
	case cause == llm.Overflow:
		return []func(){func() { c.makeRoom(f) }}
	case cause != llm.Refused && cause != llm.NoModel, f.isQuota(), errors.Is(f, errRedirect):
		return nil
	case f.IsMemory():
		return []func(){c.halveWindow}
	case f.isSchema():
		return []func(){c.assume(PlainSchemas), func() { c.dropTools(ctx, f) }}
	}
	var remedies []func()
	for _, rule := range slices.Concat(c.format.Rules, commonRules) {
		if f.Says(rule.Any...) && (rule.And == nil || f.Says(rule.And...)) {
			remedies = append(remedies, c.assume(rule.Quirk))
		}
	}
	if f.Says("signature", "cannot be modified", "reasoning_details", "encrypted content") {
		remedies = append(remedies, c.dropNative)
	}
	if f.Says("max_tokens", "max_completion_tokens", "maxoutputtokens") {
		remedies = append(remedies, func() { c.capOutput(f) })
	}
	for _, name := range c.blamed(f) {
		remedies = append(remedies, func() { c.dropParameter(name) })
	}
	return remedies
}

func (c *call) learn(more lessons) { c.trial = c.trial.with(more) }

func (c *call) assume(quirk string) func() {
	return func() {
		c.learn(lessons{quirks: []string{quirk}})
		if quirk == Blind {
			c.learn(lessons{notices: []string{c.plan.Model + " cannot see images, so they are left out."}})
		}
	}
}

// blamed lists the parameters that a failure names, the first named first. A
// field of extra_body may be a safeguard, such as a privacy setting, so it goes
// only when the server says that it does not know it.
func (c *call) blamed(f *Failure) []string {
	at := map[string]int{}
	find := func(name, expression string) {
		if match := regexp.MustCompile(expression).FindStringIndex(f.Detail); match != nil {
			at[name] = match[0]
		}
	}
	for _, name := range c.format.Optional {
		find(name, `\b`+strings.ReplaceAll(name, "_", "[_ ]?")+`\b`)
	}
	for name := range c.plan.extra() {
		word := regexp.QuoteMeta(strings.ToLower(name))
		find(name, `(unrecognized|unknown|unsupported|unexpected) [a-z ]*(argument|parameter|field|name|key)s?( supplied)?\W+`+word+`\b|`+
			`\b`+word+`\W+(extra inputs|is unsupported)|extra_forbidden.*loc=[^|]*"`+word+`"`)
	}
	return slices.SortedFunc(maps.Keys(at), func(a, b string) int { return at[a] - at[b] })
}

func (c *call) dropParameter(name string) {
	c.learn(lessons{dropped: []dropped{{name, c.plan.Effort == "off"}}})
	if _, extra := c.plan.extra()[name]; extra || name == "temperature" || name == "top_p" {
		c.learn(lessons{notices: []string{fmt.Sprintf("The server refused the %s setting for %s, so it is left out.", name, c.plan.Model)}})
	}
}

// dropNative gives up the signed reasoning so far, but not that of later turns.
func (c *call) dropNative() {
	for _, message := range slices.Backward(c.request.Messages) {
		if message.Native != nil {
			c.learn(lessons{stale: []uint32{nativeKey(message.Native)}})
			return
		}
	}
}

// capOutput takes the model's limit to be the largest number below ours.
func (c *call) capOutput(f *Failure) {
	limit := 0
	for _, digits := range numberPattern().FindAllString(f.Detail, -1) {
		if number, _ := strconv.Atoi(digits); number < c.plan.MaxTokens {
			limit = max(limit, number)
		}
	}
	c.learn(lessons{output: limit})
}

// noteWindow learns the window from an overflow, whatever happens next.
func (c *call) noteWindow(f *Failure) {
	if window := f.number(windowPattern()); window >= smallestOutput && f.cause() == llm.Overflow {
		c.mu.Lock()
		defer c.mu.Unlock()
		// Ollama rounds the window that it was given, and a new one reloads the model.
		if !c.format.SetsWindow || window < c.plan.Window {
			c.lessons.window = window
		}
	}
}

// makeRoom lowers the output allowance when that, not the prompt, is too large.
func (c *call) makeRoom(f *Failure) {
	prompt := f.number(promptPattern())
	if prompt == 0 || f.Says("at least") { // only a lower bound
		prompt = max(prompt, c.estimate())
	}
	room := f.number(windowPattern()) - prompt
	if f.Says("at least") {
		room = min(room, c.plan.MaxTokens/2)
	}
	if room >= smallestOutput && room < c.plan.MaxTokens && f.Says("max_tokens", "completion", "output") {
		c.room = room
	}
}

func (c *call) halveWindow() {
	if half := c.plan.Window / 2; half >= smallestWindow {
		c.trial.window = half
	}
}

var toolIndexPattern = pattern(`(?:tools|function_declarations)[.\[](\d+)(?:\]?\.(?:function|custom|input_schema|parameters))\b`)

// dropTools switches off the tools whose schemas the server refuses.
func (c *call) dropTools(ctx context.Context, f *Failure) {
	offered := slices.DeleteFunc(slices.Clone(c.request.Tools), func(tool llm.Tool) bool { return slices.Contains(c.plan.Without, tool.Name) })
	var refused []llm.Tool
	if i := f.number(toolIndexPattern()); toolIndexPattern().MatchString(f.Detail) && i < len(offered) {
		refused = offered[i : i+1]
	} else if len(offered) > 0 && !c.refuses(ctx, nil) {
		refused = c.bisect(ctx, offered)
	}
	for _, tool := range refused {
		c.learn(lessons{tools: []string{toolKey(tool)}, notices: []string{
			fmt.Sprintf("The tool %s is switched off, because the model server refuses its schema.", tool.Name),
		}})
	}
}

// bisect finds the refused tools for a server that does not name them.
func (c *call) bisect(ctx context.Context, tools []llm.Tool) []llm.Tool {
	switch {
	case !c.refuses(ctx, tools):
		return nil
	case len(tools) == 1:
		return tools
	}
	half := len(tools) / 2
	return slices.Concat(c.bisect(ctx, tools[:half]), c.bisect(ctx, tools[half:]))
}

// refuses asks for one token with these tools.
func (c *call) refuses(ctx context.Context, tools []llm.Tool) bool {
	plan, request := c.plan, llm.Request{Tools: tools}
	plan.MaxTokens = 1
	body, err := c.format.Body(plan, request)
	if err == nil {
		_, err = c.attempt(ctx, plan, request, body, func(llm.Delta) {})
	}
	var failure *Failure
	return errors.As(err, &failure) && failure.isSchema()
}
