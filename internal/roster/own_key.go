package roster

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"deepagent/internal/config"
	"deepagent/internal/llm"
)

// standIn is the key of a client that callers share. Each request swaps it for its
// caller's, so no client keeps a key, and all share what is learned of the model.
const standIn = "key-of-the-caller"

const noKey = "This server uses each caller's own model key and does not keep it. Give your key again, and retry."

var keyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key"}

// model returns the client for some settings. Where callers bring their own key,
// it goes to [model]'s address only, and no key of the server's goes anywhere.
func (b *builder) model(settings config.Model) llm.Model {
	if !b.Config.OwnKey {
		return b.live.Models.Get(settings)
	}
	if b.seat.ModelKey == "" {
		return held{Cause: llm.NoKey, Message: noKey}
	}
	if settings = withoutKey(settings); settings.BaseURL == b.Config.Model.BaseURL {
		settings.APIKey = standIn
	}
	return keyed{b.live.Models.Get(settings), b.seat.ModelKey}
}

func withoutKey(settings config.Model) config.Model {
	settings.APIKey, settings.Headers = "", maps.Clone(settings.Headers)
	maps.DeleteFunc(settings.Headers, func(name, _ string) bool { return slices.Contains(keyHeaders, http.CanonicalHeaderKey(name)) })
	return settings
}

// Probe is Models.Probe. Where callers bring their own key, the lack of one is no fault.
func (r *Roster) Probe(ctx context.Context, settings config.Model) ([]string, *llm.Error) {
	if !r.Config.OwnKey {
		return r.live.Models.Probe(ctx, settings)
	}
	names, fault := r.live.Models.Probe(ctx, withoutKey(settings))
	if fault != nil && fault.Cause == llm.Unauthorized {
		return nil, nil
	}
	return names, fault
}

// keyed is a shared client as one caller uses it.
type keyed struct {
	llm.Model
	key string
}

type callerKey struct{}

func (k keyed) Describe(ctx context.Context) (llm.Info, error) {
	return k.Model.Describe(context.WithValue(ctx, callerKey{}, k.key))
}

func (k keyed) Stream(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	reply, err := k.Model.Stream(context.WithValue(ctx, callerKey{}, k.key), request, emit)
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		told := *failure
		if told.Message = (&config.Config{Secrets: []string{k.key}}).Mask(told.Message); told.Cause == llm.Unauthorized {
			told.Cause, told.Message = llm.NoKey, "The model's server refused your key. Give another, and retry."
		}
		return reply, &told
	}
	return reply, err
}

type keyTransport struct{ http.RoundTripper }

func (t keyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if key, brought := request.Context().Value(callerKey{}).(string); brought {
		request = request.Clone(request.Context())
		for _, name := range keyHeaders {
			if prefix, found := strings.CutSuffix(request.Header.Get(name), standIn); found {
				request.Header.Set(name, prefix+key)
			}
		}
	}
	return t.RoundTripper.RoundTrip(request)
}
