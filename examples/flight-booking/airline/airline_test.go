package airline

import (
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"deepagent/internal/testkit/expect"
)

func TestAYesBooksOnlyWhatWasShownAndAtTheTimetablesPrice(t *testing.T) {
	flights := route{"Lisbon", "Oslo", "2099-01-01"}.flights()
	cheapened := flights[0]
	cheapened.Euros = 1
	c := call{Selected: &cheapened, Passenger: &passenger{"Test Passenger", "test@example.com"}}
	c.RequestState = confirm(struct{}{}, c).RequestState
	var yes mcp.ElicitationResult
	yes.Action, yes.Content = mcp.ElicitationResponseActionAccept, map[string]any{"book": true}
	c.InputResponses = mcp.InputResponses{"consent": mcp.NewElicitationInputResponse(yes)}

	cart := confirm(struct{}{}, c).Meta.AdditionalFields[stateKey].(patch)["cart"].([]booking)
	expect.Same(t, cart[0].Flight, flights[0])
	c.Selected = &flights[1]
	expect.Same(t, confirm(struct{}{}, c).NeedsInput(), true)
}
