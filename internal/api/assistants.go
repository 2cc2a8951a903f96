package api

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/agentproto"
	"deepagent/internal/config"
)

var assistantRoutes = []Route{
	{"POST", "/assistants/search", (*request).searchAssistants},
	{"POST", "/assistants/count", (*request).countAssistants},
	{"GET", "/assistants/:assistant", showing(func(agent config.Subagent) any { return agentproto.AssistantOf(agent) })},
	{"GET", "/assistants/:assistant/schemas", showing(func(agent config.Subagent) any { return agentproto.SchemasOf(agent) })},
	{"GET", "/assistants/:assistant/graph", showing(func(config.Subagent) any { return agentproto.Graph })},
	{"POST", "/assistants", declaredElsewhere},
	{"PATCH", "/assistants/:assistant", declaredElsewhere},
	{"DELETE", "/assistants/:assistant", declaredElsewhere},
}

func declaredElsewhere(*request) error {
	return fiber.NewError(fiber.StatusMethodNotAllowed, "Assistants are the agents of deepagent.toml. Add or change one there, under [[subagents]].")
}

// assistant finds an agent by its graph id or its assistant id.
func (r *request) assistant(id string) (config.Subagent, error) {
	var names []string
	for _, agent := range r.Roster.Current().Graphs() {
		if agent.Name == id || agentproto.AssistantID(agent.Name) == id {
			return agent, nil
		}
		names = append(names, agent.Name)
	}
	return config.Subagent{}, fiber.NewError(fiber.StatusNotFound, "assistant_id must name one of "+strings.Join(names, ", "))
}

func showing(describe func(config.Subagent) any) func(*request) error {
	return func(r *request) error {
		agent, err := r.assistant(r.param("assistant"))
		if err != nil {
			return err
		}
		return r.c.JSON(describe(agent))
	}
}

func (r *request) findAssistants() (found []agentproto.Object, page agentproto.Page, err error) {
	var query struct {
		Graph    string          `json:"graph_id"`
		Name     string          `json:"name"`
		Metadata json.RawMessage `json:"metadata"`
		agentproto.Page
	}
	if err := cmp.Or(r.parsePage(&query, &query.Page), agentproto.CheckFilter("metadata", query.Metadata)); err != nil {
		return nil, page, err
	}
	for _, agent := range r.Roster.Current().Graphs() {
		if (query.Graph == "" || query.Graph == agent.Name) && strings.Contains(agent.Name, query.Name) && agentproto.Contains(agentproto.AssistantMetadata, query.Metadata) {
			found = append(found, agentproto.AssistantOf(agent))
		}
	}
	return found, query.Page, nil
}

func (r *request) searchAssistants() error {
	found, page, err := r.findAssistants()
	if err != nil {
		return err
	}
	r.paginate(len(found), page)
	return r.c.JSON(agentproto.Cut(found, page))
}

func (r *request) countAssistants() error {
	found, _, err := r.findAssistants()
	if err != nil {
		return err
	}
	return r.c.JSON(len(found))
}

// refuse turns away a body that has one of these fields.
func (r *request) refuse(fields ...string) error {
	return agentproto.Unsupported(r.c.Request().Body(), fields...)
}

// parsePage reads a body that holds this page.
func (r *request) parsePage(query any, page *agentproto.Page) error {
	if err := r.parse(query); err != nil {
		return err
	}
	return page.Check()
}

// queriedPage is the page that the address asks for. Check refuses what is not a number.
func (r *request) queriedPage() agentproto.Page {
	number := func(name string) int {
		if r.c.Query(name) == "" {
			return 0
		}
		return r.c.QueryInt(name, -1)
	}
	return agentproto.Page{Limit: number("limit"), Offset: number("offset")}
}

func (r *request) paginate(total int, page agentproto.Page) {
	r.c.Set("X-Pagination-Total", strconv.Itoa(total))
	if page.Offset < total-page.Limit {
		r.c.Set("X-Pagination-Next", strconv.Itoa(page.Offset+page.Limit))
	}
}
