package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"deepagent/internal/app"
	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/mcp"
	"deepagent/internal/roster"
	"deepagent/internal/skill"
)

const (
	// modelPatience allows for a large model that must first be loaded.
	modelPatience = 5 * time.Minute
	// mcpPatience allows for npx downloading a server.
	mcpPatience = time.Minute
)

type checkCommand struct {
	Offline bool
}

// report prints findings, and remembers whether any was an error.
type report struct {
	out    io.Writer
	failed bool
}

func (r *report) line(label, format string, args ...any) {
	fmt.Fprintf(r.out, "%-12s %s\n", label, fmt.Sprintf(format, args...))
}

func (r *report) fail(label string, err error) {
	r.failed = true
	r.line(label, "error: %v", err)
}

func (c checkCommand) Run(host *Host, places Places) error {
	loaded, _ := host.read(host.options(places), places.Trust) // its faults are printed below
	settings := loaded.Config
	r := &report{out: masked{host.Out, settings.Mask}, failed: settings.Err() != nil}
	skills := roster.LoadSkills(settings, len(settings.Auth.Users) == 0)
	r.loaded(settings, skills)
	if problems := slices.Concat(settings.Problems, loaded.Keeper.Project(settings.Workspace).Problems, skippedSkills(skills)); problems != nil {
		fmt.Fprintln(r.out)
		printProblems(r.out, problems)
	}
	if !c.Offline && !r.failed {
		fmt.Fprintln(r.out)
		r.tryDatabase(host.Context, settings)
		for _, model := range modelsInUse(settings) {
			r.tryModel(host.Context, model)
		}
		r.tryServers(host.Context, settings)
	}
	if r.failed {
		return errReported
	}
	return nil
}

func describeModel(settings *config.Config, model config.Model) string {
	return settings.Mask(fmt.Sprintf("%s (%s at %s)", model.Name, model.Provider, model.BaseURL))
}

func (r *report) loaded(settings *config.Config, skills map[string]skill.Set) {
	list := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
	if settings.Found {
		r.line("Settings", "%s", settings.Path)
	} else {
		r.line("Settings", "no %s, so the defaults", settings.Path)
	}
	r.line("Workspace", "%s", settings.Workspace)
	r.line("Data folder", "%s", settings.DataDir)
	r.line("Model", "%s", describeModel(settings, settings.Agent.Model))
	var skillNames, subagents []string
	for _, set := range skills {
		for _, s := range set.Skills {
			skillNames = append(skillNames, s.Name)
		}
	}
	for _, subagent := range settings.Subagents {
		subagents = append(subagents, subagent.Name)
	}
	for _, subagent := range settings.AsyncSubagents {
		subagents = append(subagents, subagent.Name+" (async)")
	}
	slices.Sort(skillNames)
	r.line("Skills", "%s", list(slices.Compact(skillNames)))
	r.line("MCP servers", "%s", list(slices.Sorted(maps.Keys(settings.MCP))))
	r.line("Subagents", "%s", list(subagents))
	for _, note := range settings.Notes {
		r.line("Note", "%s", note)
	}
}

func skippedSkills(sets map[string]skill.Set) (problems []config.Problem) {
	for _, agent := range slices.Sorted(maps.Keys(sets)) {
		for _, skipped := range sets[agent].Skipped {
			if problem := (config.Problem{File: skipped.File, Line: 1, Message: "skill skipped: " + skipped.Reason, Warning: true}); !slices.Contains(problems, problem) {
				problems = append(problems, problem)
			}
		}
	}
	return problems
}

func (r *report) tryDatabase(ctx context.Context, settings *config.Config) {
	db, err := app.OpenStore(ctx, settings)
	if err != nil {
		r.fail("Database", err)
		return
	}
	r.line("Database", "%s opens", db.Name)
	_ = db.Close()
}

func modelsInUse(settings *config.Config) []config.Model {
	models := []config.Model{settings.Agent.Model}
	for _, subagent := range settings.Subagents {
		if subagent.Model != nil && !slices.ContainsFunc(models, func(model config.Model) bool { return reflect.DeepEqual(model, *subagent.Model) }) {
			models = append(models, *subagent.Model)
		}
	}
	return models
}

// toolTrial can only be answered by calling its tool.
var toolTrial = llm.Request{
	System:   "You are a helpful assistant. Use your tools.",
	Messages: []llm.Message{{Role: llm.User, Text: "Read the file notes.txt."}},
	Tools: []llm.Tool{{
		Name: "read_file", Description: "Read a file.",
		Schema: json.RawMessage(`{"type":"object","properties":{"file_path":{"type":"string"}},"required":["file_path"]}`),
	}},
	MaxTokens: 2048,
}

func (r *report) tryModel(ctx context.Context, settings config.Model) {
	ctx, cancel := context.WithTimeout(ctx, modelPatience)
	defer cancel()
	model := roster.NewModels().Dial(settings)
	reply, err := model.Stream(ctx, toolTrial, func(llm.Delta) {})
	failure, _ := errors.AsType[*llm.Error](err)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%s did not answer within %s; check its server's log", settings.Name, modelPatience)
	}
	if err != nil && (failure == nil || failure.Cause != llm.BadCall) {
		r.fail("Model", err)
		return
	}
	info, _ := model.Describe(ctx) // it has just answered
	r.line("Model", "%s answers, with a context window of %d tokens", settings.Name, info.Window)
	if slices.ContainsFunc(reply.Calls, func(call llm.Call) bool { return call.Name == toolTrial.Tools[0].Name && call.Fault == "" }) {
		r.line("Tools", "%s calls tools", settings.Name)
	} else {
		r.line("Tools", "warning: %s did not call a tool when asked to, so it can chat but not work with files; pick a model that is trained for tools", settings.Name)
	}
}

func (r *report) tryServers(ctx context.Context, settings *config.Config) {
	pool, names := mcp.NewPool(settings.Workspace, nil), slices.Collect(maps.Keys(settings.MCP))
	defer pool.Close()
	ctx, cancel := context.WithTimeout(ctx, mcpPatience)
	defer cancel()
	pool.Configure(settings.MCP, names)
	for ctx.Err() == nil && slices.ContainsFunc(pool.Status(), func(s mcp.Status) bool { return s.State == mcp.Connecting && s.Error == "" }) {
		time.Sleep(50 * time.Millisecond)
	}
	for _, server := range pool.Status() {
		switch server.State {
		case mcp.Ready:
			r.line("MCP", "%s has %d tools", server.Name, len(server.Tools))
		case mcp.Off:
			r.line("MCP", "warning: %s is off: %s", server.Name, server.Error)
		default:
			r.fail("MCP", fmt.Errorf("%s: %s", server.Name, cmp.Or(server.Error, "it did not answer within a minute")))
		}
		for _, warning := range server.Warnings {
			r.line("MCP", "warning: %s: %s", server.Name, warning)
		}
	}
}
