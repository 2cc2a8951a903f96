//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"deepagent/internal/testkit/expect"
	"deepagent/internal/testkit/rig"
)

// user has one chat, and reaches it as through a load balancer: each request
// goes to any server, and one that fails or hangs is sent again.
type user struct {
	t       testing.TB
	chat    string
	servers []*rig.Server
	random  *rand.Rand
	harmed  atomic.Bool // faults are being caused, which on a busy machine can starve a run for any time
	sent    []string    // the names of the messages that a server has acknowledged
}

// passing matches the errors that are the connection's, and not the run's.
var passing = regexp.MustCompile("The run goes on|cannot read its database")

func (u *user) request(method, path, body string) (gjson.Result, bool) {
	for deadline := time.Now().Add(expect.Patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if u.harmed.Load() {
			deadline = time.Now().Add(expect.Patience)
		}
		ctx, cancel := context.WithTimeout(u.t.Context(), 3*time.Second)
		said, err := u.servers[rand.N(len(u.servers))].Do(ctx, method, "/threads/"+u.chat+path, body)
		cancel()
		if refusal, ok := errors.AsType[*rig.Refusal](err); ok && refusal.Status != 503 {
			u.t.Errorf("%s: %s %s: %v", u.chat, method, path, err)
			return gjson.Result{}, false
		}
		if err == nil && gjson.Valid(said) && !passing.MatchString(said) {
			return gjson.Parse(said), true
		}
	}
	u.t.Errorf("%s: %s %s never succeeded", u.chat, method, path)
	return gjson.Result{}, false
}

// turn sends a message, approves what it asks, and reports whether it was answered.
func (u *user) turn(plan ...string) bool {
	name := fmt.Sprint(u.chat, "-", len(u.sent))
	run, ok := u.post(fmt.Sprintf(`"input":{"messages":[{"id":%q,"role":"user","content":%q}]}`, name, name+" "+strings.Join(plan, " ")))
	if ok {
		u.sent = append(u.sent, name)
	}
	for ok {
		var outcome gjson.Result
		if outcome, ok = u.request("GET", "/runs/"+run+"/join", ""); !ok {
			break
		}
		ask := outcome.Get("__interrupt__.0.id")
		if !ask.Exists() {
			if ok = strings.Contains(outcome.Raw, "Finished "+name+"."); !ok {
				u.t.Errorf("%s ended so: %s", name, outcome.Raw[max(0, len(outcome.Raw)-600):])
			}
			break
		}
		run, ok = u.post(fmt.Sprintf(`"command":{"resume":{%s:true}}`, ask.Raw))
	}
	return ok
}

func (u *user) post(fields string) (run string, ok bool) {
	created, ok := u.request("POST", "/runs", `{"assistant_id":"supervisor","if_not_exists":"create",`+fields+`}`)
	return created.Get("run_id").Str, ok
}

// chatUntil takes random turns until ctx ends, which is when the faults do.
func (u *user) chatUntil(ctx context.Context) {
	u.harmed.Store(true)
	context.AfterFunc(ctx, func() { u.harmed.Store(false) })
	for going := true; going && ctx.Err() == nil; {
		time.Sleep(time.Duration(u.random.IntN(3000)) * time.Millisecond)
		plan := make([]string, 1+u.random.IntN(4))
		for i := range plan {
			plan[i] = steps[u.random.IntN(len(steps))]
		}
		going = u.turn(plan...)
	}
}
