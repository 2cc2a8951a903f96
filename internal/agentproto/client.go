// Package agentproto speaks the Agent Protocol, as LangGraph's servers and SDKs
// do: as a client of other servers, and for clients of this one.
package agentproto

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"deepagent/internal/thread"
)

const (
	requestTimeout = 20 * time.Second
	mostReplyBytes = 32 << 20
)

// ErrGone means that the server no longer has the thread or run.
var ErrGone = errors.New("the server does not know it")

// The configured headers may hold a key, so they follow no redirect.
var httpClient = &http.Client{
	Timeout:       requestTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Client talks to one server. It sends Headers and no credentials of its own.
type Client struct {
	URL     string
	Headers map[string]string
}

// CreateThread returns the id of a new thread.
func (c Client) CreateThread(ctx context.Context) (string, error) {
	return c.create(ctx, "/threads", struct{}{}, "thread_id")
}

// StartRun sends a message to a graph, in place of any run that is going, and
// returns the new run's id.
func (c Client) StartRun(ctx context.Context, threadID, graph, message string) (string, error) {
	return c.create(ctx, "/threads/"+url.PathEscape(threadID)+"/runs", map[string]any{
		"assistant_id":       graph,
		"input":              map[string]any{"messages": []map[string]string{{"role": "user", "content": message}}},
		"multitask_strategy": "interrupt",
	}, "run_id")
}

func (c Client) create(ctx context.Context, path string, body any, field string) (string, error) {
	var created map[string]any
	err := c.do(ctx, http.MethodPost, path, body, &created)
	id, _ := created[field].(string)
	if err == nil && id == "" {
		err = fmt.Errorf("the server sent no %s; check that the subagent's url is that of an Agent Protocol server", field)
	}
	return id, err
}

// Cancel stops a run.
func (c Client) Cancel(ctx context.Context, threadID, runID string) error {
	return c.do(ctx, http.MethodPost, runPath(threadID, runID)+"/cancel?wait=0&action=interrupt", nil, nil)
}

func runPath(threadID, runID string) string {
	return "/threads/" + url.PathEscape(threadID) + "/runs/" + url.PathEscape(runID)
}

// Outcome returns how far a run has got, and its result once it has ended.
func (c Client) Outcome(ctx context.Context, threadID, runID string) (thread.TaskStatus, string, error) {
	var run struct {
		Status thread.TaskStatus
		Error  json.RawMessage
	}
	if err := c.do(ctx, http.MethodGet, runPath(threadID, runID), nil, &run); err != nil {
		return "", "", err
	}
	switch run.Status {
	case thread.TaskSuccess:
	case thread.TaskError:
		return run.Status, cmp.Or(textOf(run.Error), c.failure(ctx, threadID)), nil
	case thread.TaskTimeout, thread.TaskInterrupted:
		return run.Status, textOf(run.Error), nil
	default:
		return thread.TaskRunning, "", nil
	}
	remote, err := c.Thread(ctx, threadID)
	if remote.Status == "interrupted" {
		// A run that pauses for a person counts as a success; only its thread tells.
		return thread.TaskInterrupted, "The remote agent is waiting for an approval, which must be given on its own server.", err
	}
	if messages := remote.Values.Messages; len(messages) > 0 {
		return run.Status, messages[len(messages)-1].Text(), err
	}
	return run.Status, "", err
}

// failure finds why a run failed, which LangGraph records only in the thread's state.
func (c Client) failure(ctx context.Context, threadID string) string {
	var state struct {
		Tasks []struct{ Error json.RawMessage }
	}
	_ = c.do(ctx, http.MethodGet, "/threads/"+url.PathEscape(threadID)+"/state", nil, &state) // not every server has the route
	for _, task := range state.Tasks {
		if why := textOf(task.Error); why != "" {
			return why
		}
	}
	return "Its server gave no reason."
}

// Thread is a thread on the server.
type Thread struct {
	Status string
	Values struct{ Messages []Message }
}

// Message is one message of a thread.
type Message struct {
	Type    string
	Content json.RawMessage
}

// Text returns the message's words.
func (m Message) Text() string { return textOf(m.Content) }

// Thread fetches a thread.
func (c Client) Thread(ctx context.Context, id string) (remote Thread, err error) {
	err = c.do(ctx, http.MethodGet, "/threads/"+url.PathEscape(id), nil, &remote)
	return remote, err
}

// textOf reads content that is a string or a list of blocks. Anything else
// stays JSON.
func textOf(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var blocks []struct{ Text string }
	if json.Unmarshal(content, &blocks) != nil {
		return string(content)
	}
	for _, block := range blocks {
		text += block.Text
	}
	return text
}

func (c Client) do(ctx context.Context, method, path string, body, into any) error {
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // strings and maps of them
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range c.Headers {
		request.Header.Set(name, value)
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach the Agent Protocol server at %s: %w", request.URL.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, mostReplyBytes))
	switch said := thread.Clip(strings.TrimSpace(string(reply)), 300); {
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%w (%s: %s)", ErrGone, request.URL.Host, said)
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("the Agent Protocol server at %s answered %s: %s", request.URL.Host, response.Status, said)
	case err != nil || into == nil:
		return err
	}
	if err := json.Unmarshal(reply, into); err != nil {
		return fmt.Errorf("the server at %s does not answer in the Agent Protocol: %w", request.URL.Host, err)
	}
	return nil
}
