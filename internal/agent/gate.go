package agent

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"deepagent/internal/llm"
	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

// advance is the one place where a call is checked, asked about and started.
func (b *batch) advance(ctx context.Context, call *thread.Call, itsTurn bool) error {
	if err := b.refusal(call); err != nil {
		return b.finish(ctx, outcome{call: call, err: err})
	}
	if !itsTurn && (call.Answer() != nil || b.checked[call.ID]) {
		return nil
	}
	b.checked[call.ID] = true
	consent, err := b.consent(ctx)
	if err != nil {
		return err // the call is not at fault, so it stays open until the database is back
	}
	action, ask, err := b.examine(ctx, call, consent)
	switch {
	case ctx.Err() != nil:
		return nil //nolint:nilerr // nor is it at fault for a plan that was cut short
	case ask != nil:
		defer b.forward(ask)
		return b.log.Append(ask)
	case !itsTurn:
		return nil // even a failed plan may work once the calls before it have run
	case err != nil:
		return b.finish(ctx, outcome{call: call, err: err})
	}
	return b.launch(ctx, call, action)
}

// refusal says why a call cannot run at all, or returns nil.
func (b *batch) refusal(call *thread.Call) error {
	t, known := b.tools[call.Name]
	switch answer := call.Answer(); {
	case call.Fault != "":
		return errors.New(call.Fault)
	case call.Started && !t.ReadOnly:
		return errors.New("The server restarted while this call was running, so its outcome is unknown. Check before you repeat it.")
	case b.Mode == thread.Ask:
		return outOfMode(b.Mode)
	case !known:
		_, err := tool.Choose("tool", call.Name, b.offered(), func(t llm.Tool) string { return t.Name })
		return err
	case answer != nil && !answer.Approved && call.Memo() == nil && !call.Own.Frontend():
		return rejection(answer.Reason)
	}
	return nil
}

// rejection is a person's no, with their reason.
type rejection string

func (reason rejection) Error() string {
	if reason == "" {
		return "The user rejected this call, so it was not run. Do not try it again unless they ask."
	}
	return "The user rejected this call, so it was not run. They said: " + string(reason)
}

func outOfMode(mode thread.Mode) error {
	return fmt.Errorf("This call was not run, because the chat is in %s mode: %s. Only the user can change the mode.", mode, mode.Meaning())
}

// examine plans a call, and returns what must be asked before it runs or why it cannot.
func (b *batch) examine(ctx context.Context, call *thread.Call, consent Consent) (tool.Action, *thread.Asked, error) {
	policy, err := b.policyFor(call, consent)
	if err != nil {
		return tool.Action{}, nil, err
	}
	action, moved, err := b.planAsShown(ctx, call)
	if err != nil {
		return action, nil, err
	}
	verdict, answer := policy.Check(call.Name, action.Needs), call.Answer()
	if verdict.Deny {
		return action, nil, errors.New(verdict.Why)
	}
	if call.Memo() != nil {
		return action, nil, nil // it was allowed before it began
	}
	if moved || answer == nil && (verdict.Ask || action.Question != nil) {
		ask := &thread.Asked{
			ID: call.ID, Via: call.ID, Tool: call.Name, Args: call.Arguments(), Preview: b.masked(action.Preview),
			Guard: verdict.Guard, Rules: verdict.Rules, Question: action.Question, Again: moved,
		}
		if moved {
			ask.ID = nextAskID(call)
		}
		return action, ask, nil
	}
	if verdict.Guard != "" && !answer.Admin {
		return action, nil, fmt.Errorf("Only an administrator can approve this: %s", verdict.Guard)
	}
	return action, nil, nil
}

func nextAskID(call *thread.Call) string { return fmt.Sprint(call.ID, "-", len(call.Asked)+1) }

func (b *batch) consent(ctx context.Context) (Consent, error) {
	if b.Consent == nil {
		return Consent{Mode: b.Mode}, nil
	}
	return b.Consent(ctx)
}

// policyFor adds what the user has said to the configured rules, and refuses a
// call that the mode rules out.
func (b *batch) policyFor(call *thread.Call, consent Consent) (permission.Policy, error) {
	policy := b.Policy
	for _, mode := range []thread.Mode{b.Mode, consent.Mode} {
		if mode == thread.Ask || mode == thread.Plan && !b.tools[call.Name].ReadOnly {
			return policy, outOfMode(mode)
		}
	}
	policy.Auto, policy.Rules = consent.Auto, slices.Concat(policy.Rules, consent.Rules)
	return policy, nil
}

// planAsShown plans a call, and reports whether an approved change is no longer
// the one that was shown because its file has changed meanwhile.
func (b *batch) planAsShown(ctx context.Context, call *thread.Call) (action tool.Action, moved bool, err error) {
	action, err = b.plan(ctx, call, false)
	answer := call.Answer()
	if answer == nil || call.Own.Preview.Edits() == nil {
		return action, false, err
	}
	if err == nil {
		return action, answer.Args == nil && !slices.Equal(b.masked(action.Preview).Edits(), call.Own.Preview.Edits()), nil
	}
	afresh, stillFails := b.plan(ctx, call, true)
	if stillFails != nil {
		return action, false, err
	}
	return afresh, !call.Own.Again || !reflect.DeepEqual(b.masked(afresh.Preview), call.Own.Preview), nil
}

func (b *batch) plan(ctx context.Context, call *thread.Call, shown bool) (action tool.Action, err error) {
	defer contain(call.Name, &err)
	files := *b.Files
	files.Scratch = withRecord{files.Scratch, b.log, b.state.Replaced}
	env := &tool.Env{
		Call: call.ID, Files: &files, Budget: b.budget(), Shown: shown, Output: b.outputOf(call.ID), Readable: b.Policy.Readable,
		Seen: func(path string) string { return b.state.Seen[path] },
	}
	if answer := call.Answer(); answer != nil {
		env.Reply, env.Declined, env.Memo = answer.Reason, !answer.Approved, call.Memo()
	}
	if len(b.state.Values) > 0 {
		env.State = b.state.Values.JSON()
	}
	return b.tools[call.Name].Plan(ctx, env, call.Arguments())
}
