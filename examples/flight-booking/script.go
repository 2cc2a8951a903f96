package main

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
)

var (
	saysRoute     = regexp.MustCompile(`(?i)\bfrom (.+?) to (.+?)(?: on (\S+?)| tomorrow)?[.!?]*$`)
	saysFlight    = regexp.MustCompile(`(?i)\bPP\d{3}\b`)
	saysPassenger = regexp.MustCompile(`^(.+?)[, ]+(\S+@\S+)$`)
	saysBook      = regexp.MustCompile(`(?i)\b(book|confirm)\b`)
)

// demoModel stands in for a real one. It knows a few phrases; the tools are real.
func demoModel() llm.Model {
	return &scripted.Model{Script: func(_ context.Context, request scripted.Request) scripted.Reply {
		reply := scripted.Steps(request, scene(strings.TrimSpace(request.User))...)
		if len(request.Results) > 0 {
			// How a call failed, or how a confirmation ended, is told in the tool's own words.
			last := request.Results[len(request.Results)-1]
			if failure, failed := strings.CutPrefix(last, "Error: "); failed {
				reply = scripted.Reply{Text: failure}
			} else if strings.HasPrefix(last, "Booked") {
				reply.Text = last + " It is in your cart, and as imaginary as the flight."
			}
		}
		reply.Pace = 20 * time.Millisecond
		return reply
	}}
}

func scene(said string) []scripted.Reply {
	calls := func(name string, args ...any) scripted.Reply {
		return scripted.Reply{Calls: []llm.Call{scripted.Call("flights_"+name, args...)}}
	}
	confirming := []scripted.Reply{calls("confirm"), {Text: "Nothing was booked. Pick another flight, or say “book it” if you change your mind."}}
	if found := saysRoute.FindStringSubmatch(said); found != nil {
		return []scripted.Reply{
			calls("search", "from", found[1], "to", found[2], "date", found[3]),
			{Text: "I invented three flights from " + found[1] + " to " + found[2] + ". Which one would you like?"},
		}
	}
	if number := saysFlight.FindString(said); number != "" {
		return []scripted.Reply{calls("select", "number", number), {Text: "Good choice. Who is flying? Give me a name and an email address, like “Test Passenger, test@example.com”."}}
	}
	if found := saysPassenger.FindStringSubmatch(said); found != nil {
		return slices.Insert(confirming, 0, calls("save_passenger", "name", found[1], "email", found[2]))
	}
	if saysBook.MatchString(said) {
		return confirming
	}
	return []scripted.Reply{{Text: "I am a script, and know only a few phrases. Try “Find a flight from Lisbon to Oslo”."}}
}
