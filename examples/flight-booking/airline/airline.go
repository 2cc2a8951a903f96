// Package airline is an MCP server that sells invented flights. It keeps
// nothing: each call brings the chat's shared state, and returns a patch to it.
package airline

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/mail"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const (
	stateKey     = "deepagent/state"
	mostBookings = 10
)

// trip is the shared state. web/shared/trip.js describes it to the front ends.
type trip struct {
	Flights   []flight   `json:"flights"`
	Selected  *flight    `json:"selected"`
	Passenger *passenger `json:"passenger"`
	Cart      []booking  `json:"cart"`
}

type passenger struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

type booking struct {
	Reference string    `json:"reference"`
	Flight    flight    `json:"flight"`
	Passenger passenger `json:"passenger"`
}

type choice struct {
	Number string `json:"number" jsonschema:"A flight number from the last search."`
}

// patch replaces keys of the trip, and removes those that it sets to nil.
type patch = map[string]any

// call is what a tool gets besides its arguments.
type call struct {
	trip
	mcp.MultiRoundTripParams
}

// Handler serves the tools over HTTP.
func Handler() http.Handler {
	s := server.NewMCPServer("flights", "1")
	add(s, "search", "Finds flights between two cities.", search)
	add(s, "select", "Picks one of the flights that were found.", pick)
	add(s, "save_passenger", "Saves who is flying.", savePassenger)
	add(s, "confirm", "Asks the user to confirm, then books the selected flight for the saved passenger.", confirm)
	add(s, "review", "Shows the selected flight, the passenger and the bookings so far.", review)
	return server.NewStreamableHTTPServer(s, server.WithStateLess(true))
}

func add[Args any](s *server.MCPServer, name, description string, run func(Args, call) *mcp.CallToolResult) {
	s.AddTool(mcp.NewTool(name, mcp.WithDescription(description), mcp.WithInputSchema[Args]()),
		mcp.NewTypedToolHandler(func(_ context.Context, request mcp.CallToolRequest, args Args) (*mcp.CallToolResult, error) {
			c := call{MultiRoundTripParams: request.Params.MultiRoundTripParams}
			if meta := request.Params.Meta; meta != nil {
				state, _ := json.Marshal(meta.AdditionalFields[stateKey]) // it came as JSON
				if err := json.Unmarshal(state, &c.trip); err != nil {
					return mcp.NewToolResultErrorFromErr("The shared state is not a trip", err), nil
				}
			}
			return run(args, c), nil
		}))
}

func changed(change patch, format string, args ...any) *mcp.CallToolResult {
	result := mcp.NewToolResultText(fmt.Sprintf(format, args...))
	result.Meta = mcp.NewMetaFromMap(map[string]any{stateKey: change})
	return result
}

func search(r route, _ call) *mcp.CallToolResult {
	r.From, r.To = strings.TrimSpace(r.From), strings.TrimSpace(r.To)
	r.Date = cmp.Or(r.Date, time.Now().AddDate(0, 0, 1).Format(time.DateOnly))
	today := time.Now().Format(time.DateOnly)
	if _, err := time.Parse(time.DateOnly, r.Date); err != nil || r.Date < today {
		return mcp.NewToolResultErrorf("The date must be written YYYY-MM-DD, and not be past. Today is %s.", today)
	}
	if r.From == "" || r.To == "" || strings.EqualFold(r.From, r.To) {
		return mcp.NewToolResultError("Give two different cities.")
	}
	flights, listing := r.flights(), ""
	for _, f := range flights {
		listing += "\n" + f.String()
	}
	return changed(patch{"flights": flights, "selected": nil}, "These flights are invented:%s", listing)
}

func pick(chosen choice, c call) *mcp.CallToolResult {
	if len(c.Flights) == 0 {
		return mcp.NewToolResultError("Search for flights first.")
	}
	f, found := c.Flights[0].find(chosen.Number)
	if !found {
		return mcp.NewToolResultErrorf("The last search found no flight %s.", chosen.Number)
	}
	return changed(patch{"selected": f}, "Selected %s.", f)
}

func savePassenger(p passenger, _ call) *mcp.CallToolResult {
	address, err := mail.ParseAddress(p.Email)
	if p.Name = strings.TrimSpace(p.Name); err != nil || p.Name == "" {
		return mcp.NewToolResultError("A passenger needs a name and a valid email address.")
	}
	p.Email = address.Address
	return changed(patch{"passenger": p}, "Saved %s, %s.", p.Name, p.Email)
}

func review(_ struct{}, c call) *mcp.CallToolResult {
	text, _ := json.Marshal(c.trip) // strings and numbers always encode
	return mcp.NewToolResultText(string(text))
}

var consent = json.RawMessage(`{"type": "object", "required": ["book"], "properties": {"book": {"type": "boolean", "title": "Book this flight"}}}`)

// confirm runs twice: once to ask, and once with the answer.
func confirm(_ struct{}, c call) *mcp.CallToolResult {
	if c.Selected == nil || c.Passenger == nil {
		return mcp.NewToolResultError("Select a flight and save a passenger first.")
	}
	if len(c.Cart) >= mostBookings {
		return mcp.NewToolResultErrorf("The cart is full, at %d bookings.", mostBookings)
	}
	f, found := c.Selected.find(c.Selected.Number)
	if !found {
		return mcp.NewToolResultError("The selected flight is not in the timetable. Search again.")
	}
	question := fmt.Sprintf("Book %s, for %s (%s)?", f, c.Passenger.Name, c.Passenger.Email)
	answer := server.ElicitationResponse(c.InputResponses, "consent")
	// The trip may have changed while the question waited, and a yes covers only what was shown.
	if answer == nil || c.RequestState != question {
		return server.NewInputRequestBuilder(question).Elicit("consent", mcp.ElicitationParams{Message: question, RequestedSchema: consent}).ToolResult()
	}
	if content, _ := answer.Content.(map[string]any); answer.Action != mcp.ElicitationResponseActionAccept || content["book"] != true {
		return mcp.NewToolResultText("The user did not confirm, so nothing was booked.")
	}
	made := booking{Reference: rand.Text()[:6], Flight: f, Passenger: *c.Passenger}
	return changed(patch{"cart": append(c.Cart, made), "flights": nil, "selected": nil}, "Booked. The reference is %s.", made.Reference)
}
