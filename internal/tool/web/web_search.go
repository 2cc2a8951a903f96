package web

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize/english"

	"deepagent/internal/config"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

//go:embed web_search.md
var searchText string

type searchArgs struct {
	Query string `json:"query"`
}

const maxHits = 8

type hit struct{ title, url, snippet string }

// searcher asks the operator's own engine, whose address may be local.
type searcher struct {
	config.Search
	client *http.Client
}

// Search returns web_search for an engine that is configured.
func Search(settings config.Search) tool.Tool {
	s := searcher{settings, newClient(http.DefaultTransport)}
	ask := s.duckDuckGo
	switch s.Engine {
	case "searxng":
		ask = s.searXNG
	case "brave":
		ask = s.brave
	}
	return tool.New("web_search", searchText, true, func(_ context.Context, _ *tool.Env, args searchArgs) (tool.Action, error) {
		query := strings.Join(strings.Fields(args.Query), " ")
		if query == "" {
			return tool.Action{}, errors.New("query is empty. Give a few words to search for.")
		}
		return asking(query, func(ctx context.Context) (thread.Result, error) {
			hits, err := ask(ctx, query)
			if err != nil {
				return thread.Result{}, fmt.Errorf("The search on %s failed: %w.", s.Engine, cause(err))
			}
			return listHits(hits[:min(len(hits), maxHits)]), nil
		}), nil
	})
}

func listHits(hits []hit) thread.Result {
	entries := make([]string, len(hits))
	for i, h := range hits {
		entries[i] = strings.TrimSpace(fmt.Sprintf("%d. %s\n%s\n%s", i+1, brief(h.title, 200), brief(h.url, 2000), brief(h.snippet, 400)))
	}
	if len(hits) == 0 {
		entries = []string{"No results. Try fewer or other words."}
	}
	return thread.Result{Text: strings.Join(entries, "\n\n"), View: thread.View{Summary: english.Plural(len(hits), "result", "")}}
}

// send returns the body of a good answer. hints say what the statuses of a bad one mean.
func (s searcher) send(request *http.Request, hints map[int]string) ([]byte, error) {
	request.Header.Set("User-Agent", userAgent)
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(strings.TrimSuffix(fmt.Sprintf("it answered %s; %s", response.Status, hints[response.StatusCode]), "; "))
	}
	return readBody(response)
}
