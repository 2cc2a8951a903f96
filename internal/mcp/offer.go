package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"deepagent/internal/permission"
	"deepagent/internal/tool"
)

const longestName = 64

// offer is a server's tool on its way to a model.
type offer struct {
	listed
	server   *server
	prefixed bool
	name     string // what the model calls it
}

func (s *server) offers() []offer {
	tools := s.session.catalog.Load().tools
	offers := make([]offer, len(tools))
	for i, listed := range tools {
		offers[i] = offer{listed: listed, server: s, prefixed: s.prefixed}
	}
	return offers
}

func (o offer) prefixedName() string { return o.server.settings.Name + "_" + o.Name }

func (o offer) wantedName() string {
	if o.prefixed {
		return o.prefixedName()
	}
	return o.Name
}

// assignNames gives each tool a name that model servers accept and no other
// tool has. Names that are fine as they stand are served first.
func assignNames(offers []offer, reserved []string) {
	taken := make(map[string]bool, len(offers)+len(reserved))
	for _, name := range reserved {
		taken[name] = true
	}
	claim := func(o *offer, name string) {
		if o.name == "" && len(name) <= longestName && !taken[name] {
			o.name, taken[name] = name, true
		}
	}
	for i := range offers {
		if wanted := offers[i].wantedName(); wanted == legal(wanted) {
			claim(&offers[i], wanted)
		}
	}
	for i := range offers {
		o := &offers[i]
		if o.name == "" {
			claim(o, legal(o.wantedName()))
			claim(o, legal(o.prefixedName()))
		}
		for attempt := 0; o.name == ""; attempt++ {
			hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", o.server.settings.Name, o.Name, attempt))
			claim(o, fmt.Sprintf("%.*s_%x", longestName-7, legal(o.wantedName()), hash[:3]))
		}
	}
}

func legal(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' {
			return r
		}
		return '_'
	}, name)
	if name[0] < 'A' { // Gemini takes no digit or hyphen first
		return "_" + name
	}
	return name
}

func (o offer) tool() tool.Tool {
	return tool.Tool{Name: o.name, Description: o.Description, Schema: o.Schema, ReadOnly: o.readOnly, Plan: o.plan}
}

func (o offer) plan(_ context.Context, env *tool.Env, raw json.RawMessage) (tool.Action, error) {
	args, err := arguments(raw, o.Schema)
	if err != nil {
		return tool.Action{}, err
	}
	paths := pathFinder{workspace: o.server.pool.workspace, settings: o.server.settings}
	paths.walk("", args)
	var needs []permission.Need
	if !o.readOnly {
		needs = append(needs, permission.Need{Kind: permission.Effect})
	}
	for _, file := range paths.files() {
		if needs = append(needs, permission.Need{Kind: permission.Read, Target: file}); !o.readOnly {
			needs = append(needs, permission.Need{Kind: permission.Write, Target: file})
		}
	}
	call := toolCall{o.server, env, protocol.CallToolParams{Name: o.Name, Arguments: args}}
	return tool.Action{Needs: needs, Run: call.run}, nil
}
