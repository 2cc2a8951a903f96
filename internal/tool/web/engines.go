package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

const robotCheck = "it asks for proof of being human, so try later, or ask the user to configure another engine"

func (s searcher) duckDuckGo(ctx context.Context, query string) ([]hit, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, strings.NewReader(url.Values{"q": {query}}.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	body, err := s.send(request, map[int]string{http.StatusAccepted: robotCheck})
	if err != nil {
		return nil, err
	}
	page, err := html.Parse(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if find(page, "form#challenge-form") != nil {
		return nil, errors.New(robotCheck)
	}
	var hits []hit
	for _, result := range cascadia.QueryAll(page, cascadia.MustCompile(".result:not(.result--ad)")) {
		if link := find(result, "a.result__a"); link != nil {
			hits = append(hits, hit{textOf(link), unwrapped(dom.GetAttribute(link, "href")), textOf(find(result, ".result__snippet"))})
		}
	}
	if hits == nil && find(page, "#links, .no-results") == nil {
		return nil, errors.New("its answer is not a page of results")
	}
	return hits, nil
}

// unwrapped returns where a link through DuckDuckGo's own redirect leads.
func unwrapped(link string) string {
	if address, err := url.Parse(link); err == nil && address.Path == "/l/" {
		return cmp.Or(address.Query().Get("uddg"), link)
	}
	return link
}

func (s searcher) searXNG(ctx context.Context, query string) ([]hit, error) {
	var answer struct {
		Results      []struct{ Title, URL, Content string }
		Unresponsive [][]any `json:"unresponsive_engines"`
	}
	hints := map[int]string{http.StatusForbidden: "json must be among search.formats in its settings.yml"}
	if err := s.getJSON(ctx, "/search", url.Values{"q": {query}, "format": {"json"}}, hints, &answer); err != nil {
		return nil, err
	}
	if len(answer.Results) == 0 && len(answer.Unresponsive) > 0 {
		return nil, fmt.Errorf("it found nothing, and some of its engines did not answer: %v", answer.Unresponsive)
	}
	var hits []hit
	for _, result := range answer.Results {
		hits = append(hits, hit{result.Title, result.URL, result.Content})
	}
	return hits, nil
}

func (s searcher) brave(ctx context.Context, query string) ([]hit, error) {
	var answer struct {
		Web struct {
			Results []struct{ Title, URL, Description string }
		}
	}
	const badKey = "ask the user to check the API key"
	hints := map[int]string{http.StatusUnauthorized: badKey, http.StatusUnprocessableEntity: "shorten the query, or " + badKey}
	values := url.Values{"q": {query}, "count": {strconv.Itoa(maxHits)}, "text_decorations": {"false"}}
	if err := s.getJSON(ctx, "", values, hints, &answer); err != nil {
		return nil, err
	}
	var hits []hit
	for _, result := range answer.Web.Results {
		hits = append(hits, hit{html.UnescapeString(result.Title), result.URL, html.UnescapeString(result.Description)})
	}
	return hits, nil
}

// getJSON asks the engine's address, with a path that it may already end in.
func (s searcher) getJSON(ctx context.Context, path string, values url.Values, hints map[int]string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL, nil)
	if err != nil {
		return err
	}
	request.URL.Path = strings.TrimSuffix(strings.TrimSuffix(request.URL.Path, "/"), path) + path
	request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+values.Encode(), "&")
	request.Header.Set("Accept", "application/json")
	if s.Engine == "brave" {
		request.Header.Set("X-Subscription-Token", s.APIKey)
	}
	body, err := s.send(request, hints)
	if err == nil && json.Unmarshal(body, answer) != nil {
		err = errors.New("its answer is not JSON results, so ask the user to check search.url")
	}
	return err
}
