package wire

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strconv"

	"deepagent/internal/llm"
)

// lessons are what refusals and replies have taught about a model.
type lessons struct {
	quirks  []string
	dropped []dropped
	tools   []string // refused, by toolKey
	stale   []uint32 // Native data that was refused, with all before it
	window  int
	output  int // the largest max_tokens

	openThought bool
	notices     []string
	told        int // how many of the notices
}

// dropped is a refused parameter. A server that takes a level of reasoning may
// refuse to switch it off, and one that takes a temperature may refuse it
// beside reasoning, so the two cases are learned apart.
type dropped struct {
	name string
	off  bool
}

func (l lessons) with(more lessons) lessons {
	l.quirks, l.dropped = union(l.quirks, more.quirks), union(l.dropped, more.dropped)
	l.tools, l.stale = union(l.tools, more.tools), union(l.stale, more.stale)
	l.window, l.output = least(l.window, more.window), least(l.output, more.output)
	l.notices = union(l.notices, more.notices)
	return l
}

// union never writes to first, which plans in flight may share.
func union[T comparable](first, second []T) []T {
	for _, item := range second {
		if !slices.Contains(first, item) {
			first = append(slices.Clip(first), item)
		}
	}
	return first
}

// toolKey changes with the schema, so a corrected tool gets another chance.
func toolKey(tool llm.Tool) string {
	return tool.Name + " " + strconv.Itoa(int(crc32.ChecksumIEEE(tool.Schema)))
}

func nativeKey(native *llm.Native) uint32 { return crc32.ChecksumIEEE(native.Data) }

// makePlan joins the settings, the facts and the lessons, those on trial too.
func (c *call) makePlan() {
	c.mu.Lock()
	facts, known, window := c.facts, c.lessons.with(c.trial), least(c.window(), c.trial.window)
	c.mu.Unlock()

	plan := c.base
	plan.Dialect, plan.Quirks = facts.Dialect, union(facts.Quirks, known.quirks)
	plan.Effort = cmp.Or(c.request.Reasoning, c.settings.Reasoning)
	if asked := least(c.request.MaxTokens, cmp.Or(c.settings.MaxTokens, facts.MaxTokens)); asked > 0 {
		plan.MaxTokens = least(asked, known.output, c.room)
	}
	if c.format.SetsWindow {
		plan.Window = window
	}
	for _, parameter := range known.dropped {
		if parameter.off == (plan.Effort == "off") {
			plan.Dropped = append(plan.Dropped, parameter.name)
		}
	}
	for _, tool := range c.request.Tools {
		if len(known.tools) > 0 && slices.Contains(known.tools, toolKey(tool)) {
			plan.Without = append(plan.Without, tool.Name)
		}
	}
	for i, message := range c.request.Messages {
		if len(known.stale) > 0 && message.Native != nil && slices.Contains(known.stale, nativeKey(message.Native)) {
			plan.Stale = i + 1
		}
	}
	c.plan, c.openThought = plan, known.openThought && plan.Effort != "off"
}
