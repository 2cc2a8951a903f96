package config

import (
	"flag"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"deepagent/internal/testkit/expect"
)

func TestAddresses(t *testing.T) {
	for table, want := range map[string]string{
		"endpoint = 'box'":                        "http://box:11434",
		"endpoint = 'https://box:1'\nport = '2'":  "https://box:2",
		"endpoint = 'box:1'":                      "http://box:1",
		"port = 3":                                "http://127.0.0.1:3",
		"base_url = 'Box:1/v1/'":                  "http://box:1",
		"provider = 'claude'":                     "https://api.anthropic.com",
		"provider = 'anthropic'\nbase_url='h/v1'": "https://h",
		"provider = 'OpenAI-Compatible'\nbase_url = 'http://h/v1/chat/completions'": "http://h/v1",
	} {
		expect.Same(t, clean(t, load(t, "[model]\nname = 'm'\n"+table, nil)).Model.BaseURL, want)
	}
	hasProblems(t, load(t, "[model]\nprovider = 'openai_compatible'", env{"OLLAMA_MODEL": "m"}),
		"error deepagent.toml:1 model.base_url is required", "error deepagent.toml:1 model.name is required")
}

func TestKeysStayWithTheirServer(t *testing.T) {
	keys := env{"OPENAI_API_KEY": "openai-key", "ANTHROPIC_API_KEY": "anthropic-key", "OWN": "own-key"}
	c := clean(t, load(t, `[model]
provider = "openai"
name = "m"
temperature = 0
headers = { X-Team = "${OWN}" }
[model.profiles]
same = { name = "n", max_retries = 0 }
moved = { base_url = "https://elsewhere/v1" }
own = { base_url = "https://elsewhere/v1", api_key = "${OWN}" }
claude = { provider = "anthropic", name = "c" }
local = { provider = "ollama" }
`, keys))
	for name, want := range map[string]string{"": "openai-key", "raw": "openai-key", "same": "openai-key", "moved": "", "own": "own-key", "claude": "anthropic-key", "local": ""} {
		model := c.ModelNamed(name)
		expect.Same(t, []any{name, model.APIKey, model.Headers != nil, *model.Temperature}, []any{name, want, want == "openai-key", 0.0})
	}
	expect.Same(t, c.Profiles["same"].MaxRetries, 0)

	expect.Same(t, load(t, "[model]\nprovider = 'openai'\nname = 'm'", merged(keys, env{"DEEPAGENT_MODEL_BASE_URL": "http://h/v1"})).Model.APIKey, "")
	const file = "[model]\nprovider = 'openai_compatible'\nbase_url = 'h/v1'\nname = 'm'\napi_key = 'file-key'"
	switched := clean(t, load(t, file, env{"DEEPAGENT_MODEL_PROVIDER": "openrouter"})).Model
	expect.Same(t, []string{switched.BaseURL, switched.APIKey}, []string{"https://openrouter.ai/api/v1", ""})
	expect.Same(t, load(t, file, env{"DEEPAGENT_MODEL_API_KEY": "env-key"}).Model.APIKey, "env-key")

	c = load(t, "model.api_key = '${ABSENT}'", nil)
	hasProblems(t, c, "warning deepagent.toml:1 ${ABSENT}")
	expect.Same(t, c.Model.APIKey, "")
}

func saved(t *testing.T, p project) string {
	content, err := os.ReadFile(p.path("deepagent.toml"))
	expect.NoError(t, err)
	return string(content)
}

func TestSaveModelKeepsTheFile(t *testing.T) {
	const all = "provider = \"ollama\"\nbase_url = \"http://h:1\"\nname = \"new\""
	for before, want := range map[string]string{
		"":                     "[model]\n" + all + "\n",
		"# mine\n[agent]":      "# mine\n[agent]\n\n[model]\n" + all + "\n",
		"[model] # m\n[agent]": "[model] # m\n" + all + "\n[agent]",
		"[model.profiles.a]\n": "[model.profiles.a]\n\n[model]\n" + all + "\n",
		"\ufeff[model]\r\n  name   = '''old''' # why\r\n\r\n# end\n": "\ufeff[model]\r\n  name   = \"new\" # why\r\n  provider = \"ollama\"\r\n  base_url = \"http://h:1\"\r\n\r\n# end\n",
		"model.'name' = 'old'\n[agent]\n":                            "model.'name' = \"new\"\nmodel.provider = \"ollama\"\nmodel.base_url = \"http://h:1\"\n[agent]\n",
		"model = {}\n":                                               "model = { provider = \"ollama\", base_url = \"http://h:1\", name = \"new\" }\n",
		"model = { name = 'old', api_key = 'k' }\n":                  "model = { name = \"new\", provider = \"ollama\", base_url = \"http://h:1\" }\n\n# model.api_key = 'k'\n",
		"[model]\nport = 2\n[model.headers]\nA = 'b'\n":              "[model]\n" + all + "\n# port = 2\n# [model.headers]\n# A = 'b'\n",
		"[agent]\nmodel = 'other'\n[model]\n":                        "[agent]\n# model = 'other'\n[model]\n" + all + "\n",
	} {
		p := newProject(t, files{"deepagent.toml": before})
		expect.NoError(t, SaveModel(p.load(nil), "ollama", "h:1/", "new", ""))
		expect.Same(t, saved(t, p), want)
		expect.Same(t, clean(t, p.load(nil)).Agent.Model.Name, "new")
	}
}

func TestSaveModelKeepsUTF16AndRefusesBrokenFiles(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	before, _ := utf16.NewEncoder().String("# é\r\n")
	p := newProject(t, files{"deepagent.toml": before})
	expect.NoError(t, SaveModel(p.load(nil), "ollama", "", "new", ""))
	expect.Same(t, strings.HasPrefix(saved(t, p), before), true)
	expect.Same(t, clean(t, p.load(nil)).Model.Name, "new")

	write(t, p.path("deepagent.toml"), "[model\n")
	expect.Same(t, SaveModel(p.load(nil), "ollama", "", "new", "") != nil, true)
	expect.Same(t, saved(t, p), "[model\n")
}

func TestSavedKeyIsTiedToItsAddress(t *testing.T) {
	p := newProject(t, files{"deepagent.toml": `[model]
provider = "openai_compatible"
base_url = "old/v1"
name = "m"
api_key = "old-key"
[model.profiles.paid]
api_key = "paid-key"
`})
	c := p.load(nil)
	for address, want := range map[string]string{"http://old/v1/": "old-key", "new/v1": ""} {
		model, err := c.Candidate("openai_compatible", address, "")
		expect.NoError(t, err)
		expect.Same(t, model.APIKey, want)
	}
	candidate, err := c.Candidate("openai_compatible", "new/v1", " ${HOME}-key ")
	expect.NoError(t, err)
	expect.NoError(t, SaveModel(c, "openai_compatible", "new/v1", "m", " ${HOME}-key "))

	c = clean(t, p.load(nil))
	expect.Same(t, c.Model, candidate)
	expect.Same(t, c.Mask("${HOME}-key"), "[secret]")
	expect.Same(t, c.Profiles["paid"].BaseURL, "http://old/v1")
	expect.Same(t, strings.Contains(saved(t, p), "HOME"), false)
	info, err := os.Stat(c.keyFile())
	expect.NoError(t, err)
	expect.Same(t, info.Mode().Perm(), 0o600)
	expect.Same(t, p.load(env{"DEEPAGENT_MODEL_BASE_URL": "third/v1"}).Model.APIKey, "")
}

func TestAnyNameSurvivesSaving(t *testing.T) {
	expect.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.String().Draw(t, "name")
		e := newEditor("f", rapid.SampledFrom([]string{"", "model = {}", "[model]\nname = 'x'", "model.top_p = 1"}).Draw(t, "file"))
		e.set("model", "name", name)
		if e.err != nil || e.values["model"].(map[string]any)["name"] != name || len(e.values) != 1 {
			t.Fatalf("%q: %v", e.text, e.err)
		}
	})
}
