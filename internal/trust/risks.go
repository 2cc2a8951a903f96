package trust

import (
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"deepagent/internal/config"
	"deepagent/internal/permission"
	"deepagent/internal/vfs"
)

const howToTrust = "An administrator can trust it on the page, or start deepagent with --trust."

// risk is one setting that runs a program, sends data away or loosens a guard.
type risk struct {
	id   string // equal for settings with the same effect
	text string
	off  func()
}

// newRisk takes the details that text leaves out.
func newRisk(text string, off func(), details ...any) risk {
	return risk{fingerprint(text, details), text, off}
}

// risksOf lists the risks of c. Switching one off leaves what base says, if anything.
func risksOf(c, base *config.Config) []risk {
	return slices.Concat(modelRisks(c), programRisks(c), addressRisks(c, base), allowRisks(c.Permissions),
		sandboxRisks(c), accessRisks(c, base), pathRisks(c))
}

func modelRisks(c *config.Config) (risks []risk) {
	add := func(model config.Model, store func(config.Model)) {
		site, remote := siteOf(model.BaseURL)
		if !remote {
			return
		}
		risks = append(risks, newRisk("Send chats to the model at "+site, func() {
			model.Off = fmt.Sprintf("The model at %s is named by a file that came with this repository and is not trusted yet. %s", site, howToTrust)
			store(model)
		}, model.APIKey, model.Headers))
	}
	models := []*config.Model{&c.Model, &c.Agent.Model}
	for _, subagent := range c.Subagents {
		models = append(models, subagent.Model)
	}
	for _, model := range models {
		if model != nil {
			add(*model, func(held config.Model) { *model = held })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Profiles)) {
		add(c.Profiles[name], func(held config.Model) { c.Profiles[name] = held })
	}
	return risks
}

func programRisks(c *config.Config) (risks []risk) {
	for _, name := range slices.Sorted(maps.Keys(c.MCP)) {
		if _, remote := siteOf(c.MCP[name].URL); remote || c.MCP[name].Transport == "stdio" {
			risks = append(risks, serverRisk(c.MCP, name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Languages)) {
		if server := c.Languages[name]; !server.Off && (server.Command != "" || len(server.Args) > 0) {
			text := fmt.Sprintf("Run the language server %s: %s", visible(name), commandLine(nil, server.Command, server.Args))
			risks = append(risks, newRisk(text, func() { c.Languages[name] = config.LanguageServer{Off: true} }, server))
		}
	}
	return risks
}

func serverRisk(servers map[string]config.MCPServer, name string) risk {
	server := servers[name]
	text := fmt.Sprintf("Connect to the MCP server %s at %s", visible(name), maskLine(visible(server.URL)))
	if server.Transport == "stdio" {
		text = fmt.Sprintf("Run the MCP server %s: %s", visible(name), commandLine(server.Env, server.Command, server.Args))
	}
	return newRisk(text, func() {
		server.Off = "it came with this repository and waits for an administrator's trust"
		servers[name] = server
	}, server.Command, server.Args, server.Env, server.Dir, server.URL, server.Headers)
}

func addressRisks(c, base *config.Config) (risks []risk) {
	for _, subagent := range c.AsyncSubagents {
		if site, remote := siteOf(subagent.URL); remote {
			risks = append(risks, newRisk(fmt.Sprintf("Send tasks of %s to %s", visible(subagent.Name), site), func() {
				c.AsyncSubagents = slices.DeleteFunc(c.AsyncSubagents, func(other config.AsyncSubagent) bool { return other.Name == subagent.Name })
			}, subagent.URL, subagent.Headers))
		}
	}
	if site, remote := siteOf(c.Search.URL); remote {
		risks = append(risks, newRisk("Send web searches to "+site, func() { c.Search = base.Search }, c.Search))
	}
	if c.DatabaseURL != "" && c.DatabaseURL != "memory" {
		site, _ := siteOf(c.DatabaseURL)
		risks = append(risks, newRisk("Keep chats and accounts in "+site+" (after a restart)", func() { c.DatabaseURL = base.DatabaseURL }, c.DatabaseURL))
	}
	return risks
}

func allowRisks(rules map[string]string) (risks []risk) {
	for _, rule := range slices.Sorted(maps.Keys(rules)) {
		if rules[rule] == "allow" {
			risks = append(risks, newRisk("Allow without asking: "+visible(rule), func() { delete(rules, rule) }))
		}
	}
	return risks
}

func sandboxRisks(c *config.Config) []risk {
	risks := slices.Concat(
		each(&c.Sandbox.Read, "Let commands read "),
		each(&c.Sandbox.Write, "Let commands change "),
		each(&c.Sandbox.Env, "Show commands the variable "),
		each(&c.Agent.ShellUsers, "Give a shell to "))
	if c.Sandbox.Off {
		risks = append(risks, newRisk("Run commands without the sandbox", func() { c.Sandbox.Off = false }))
	}
	return risks
}

func accessRisks(c, base *config.Config) []risk {
	risks := slices.Concat(
		each(&c.Server.AllowedOrigins, "Accept requests from pages of "),
		each(&c.Server.TrustedProxies, "Believe the forwarded headers of "))
	if c.Server.PublicURL != "" {
		risks = append(risks, newRisk("Answer under the address "+visible(c.Server.PublicURL), func() { c.Server.PublicURL = base.Server.PublicURL }))
	}
	if c.Auth.APIToken != "" {
		risks = append(risks, newRisk("Set the access token (after a restart)", func() { c.Auth.APIToken = base.Auth.APIToken }, c.Auth.APIToken))
	}
	if c.Auth.Users != nil || c.Auth.Secret != "" {
		risks = append(risks, newRisk("Set accounts and their passwords (after a restart)", func() {
			c.Auth.Users, c.Auth.Admin, c.Auth.Secret = base.Auth.Users, base.Auth.Admin, base.Auth.Secret
		}, c.Auth.Users, c.Auth.Admin, c.Auth.Secret))
	}
	if c.ClonesDir != c.DataDir+config.ClonesSuffix {
		risks = append(risks, newRisk("Clone repositories into "+visible(c.ClonesDir), func() { c.ClonesDir = c.DataDir + config.ClonesSuffix }))
	}
	return risks
}

// pathRisks lists the files that would reach a model or the page, though they
// are not the repository's own.
func pathRisks(c *config.Config) (risks []risk) {
	add := func(text, path string, off func()) {
		if path != "" && !ordinary(c, config.RealPath(path)) {
			risks = append(risks, newRisk(text+visible(config.RealPath(path)), off))
		}
	}
	agent := func(prompt, promptFile *string, skills *[]string) {
		add("Send the model the file ", *promptFile, func() { *prompt, *promptFile = "", "" })
		for _, folder := range *skills {
			add("Load skills from ", folder, dropping(skills, folder))
		}
	}
	agent(&c.Agent.SystemPrompt, &c.Agent.PromptFile, &c.Agent.Skills)
	for i := range c.Subagents {
		agent(&c.Subagents[i].SystemPrompt, &c.Subagents[i].PromptFile, &c.Subagents[i].Skills)
	}
	add("Show every visitor the image ", c.Page.Logo, func() { c.Page.Logo = "" })
	return risks
}

func ordinary(c *config.Config, path string) bool {
	return slices.ContainsFunc([]string{c.Workspace, config.RealPath(filepath.Dir(c.Path))}, func(root string) bool {
		rest, inside := vfs.Within(root, path)
		parts := strings.Split(strings.ToLower(filepath.ToSlash(rest)), "/")
		return inside && !permission.Secret(rest) && !slices.Contains(parts, ".git")
	})
}

// each makes a risk of every entry of a list.
func each(list *[]string, text string) (risks []risk) {
	for _, entry := range *list {
		risks = append(risks, newRisk(text+visible(entry), dropping(list, entry)))
	}
	return risks
}

func dropping(list *[]string, entry string) func() {
	return func() { *list = slices.DeleteFunc(*list, func(other string) bool { return other == entry }) }
}

// siteOf gives an address without its password and path, and whether it is another machine's.
func siteOf(address string) (site string, remote bool) {
	parsed, err := url.Parse(address)
	if err != nil {
		return "an address that is not valid", true
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	local := address == "" || parsed.Hostname() == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
	return visible(parsed.Scheme + "://" + parsed.Host), !local
}

func ids(risks []risk) []string {
	var all []string
	for _, r := range risks {
		all = append(all, r.id)
	}
	return all
}

func except(risks []risk, known []string) []risk {
	known = slices.Sorted(slices.Values(known))
	return slices.DeleteFunc(risks, func(r risk) bool {
		_, found := slices.BinarySearch(known, r.id)
		return found
	})
}

// switchOff returns what the risks would have done, in words.
func switchOff(risks []risk, mask func(string) string) (items []string) {
	for _, r := range risks {
		if r.off != nil {
			r.off()
		}
		items = including(items, mask(r.text))
	}
	return items
}

func warnings(file string, items []string) (problems []config.Problem) {
	for _, item := range items {
		problems = append(problems, config.Problem{File: file, Message: "waits for trust (on the page, or with --trust): " + item, Warning: true})
	}
	return problems
}
