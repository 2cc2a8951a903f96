package config

// These types are the files as people write them. Their tags drive both the
// checks in bind.go and the published schema:
//
//	toml      the key
//	doc       its description
//	enum      the values that it takes
//	min, max  the range of a number
//	required  it may not be left out or blank

type configFile struct {
	Model          modelTable          `toml:"model" doc:"The model that chats use."`
	Agent          agentTable          `toml:"agent" doc:"The main agent."`
	Subagents      []subagentTable     `toml:"subagents" doc:"Agents that the main one hands a task to. An entry with graph_id is an async subagent."`
	AsyncSubagents []asyncTable        `toml:"async_subagents" doc:"Agents that work in the background."`
	MCP            mcpTable            `toml:"mcp" doc:"MCP servers, which agents attach by name."`
	Permissions    map[string]any      `toml:"permissions" doc:"Maps \"tool/pattern\" to allow, ask or deny. A tool may have a table of patterns, and an action a list of rules."`
	Sandbox        sandboxTable        `toml:"sandbox" doc:"What commands may reach besides the workspace."`
	Search         searchTable         `toml:"search" doc:"The engine behind web_search. Without one the tool is not offered."`
	LSP            map[string]lspTable `toml:"lsp" doc:"Language servers, by name. These outrank the ones found on PATH."`
	Chainlit       chatTable           `toml:"chainlit" doc:"Slash commands, starters and controls of the chat page."`
	Server         serverTable         `toml:"server" doc:"How browsers and proxies reach this server."`
}

type modelTable struct {
	modelSettings
	Models   []string                 `toml:"models" doc:"Model names that the picker offers."`
	OwnKey   bool                     `toml:"bring_your_own_key" doc:"Each caller gives their own key for this server, and no key of these settings is used for them."`
	MaxCalls int                      `toml:"max_concurrent_calls" min:"1" doc:"The most model calls at once, for all users and replicas together. More wait in a queue. By default there is no limit."`
	Profiles map[string]modelSettings `toml:"profiles" doc:"Named variants of [model], for agents and the picker."`
}

type modelSettings struct {
	Provider      string            `toml:"provider" enum:"ollama,openai_compatible,anthropic,claude,openai,openrouter,dashscope,nebius" doc:"The kind of server. The default is ollama."`
	BaseURL       string            `toml:"base_url" doc:"The server's address. Required for openai_compatible; other providers have a default."`
	Endpoint      string            `toml:"endpoint" doc:"Ollama's host, when base_url is not set."`
	Port          int               `toml:"port" min:"1" max:"65535" doc:"Ollama's port, when base_url is not set."`
	Name          string            `toml:"name" doc:"The model's name on the server. The default for Ollama is gpt-oss:20b."`
	APIKey        string            `toml:"api_key" doc:"The server's key, best given as ${VARIABLE}."`
	Reasoning     string            `toml:"reasoning_effort" enum:"off,low,medium,high" doc:"The reasoning level of new chats. The default is medium."`
	Temperature   *float64          `toml:"temperature" min:"0" doc:"Sampling temperature. Sent only if set."`
	TopP          *float64          `toml:"top_p" min:"0" max:"1" doc:"Nucleus sampling. Sent only if set."`
	MaxTokens     int               `toml:"max_tokens" min:"1" doc:"The most tokens in one reply."`
	ContextWindow int               `toml:"context_window" min:"1" doc:"The context size in tokens. By default the server is asked."`
	MaxRetries    *int              `toml:"max_retries" min:"0" max:"100" doc:"How often a failed call is tried again. The default is 4."`
	Timeout       *float64          `toml:"timeout_seconds" min:"0" max:"604800" doc:"The longest silence from the server. The default, 0, waits for ever."`
	Headers       map[string]string `toml:"headers" doc:"Extra request headers. Values may use ${VARIABLE}."`
	ExtraBody     map[string]any    `toml:"extra_body" doc:"Extra fields for the body of each request."`
}

// abilities is what the main agent and a subagent have in common.
type abilities struct {
	SystemPrompt     string   `toml:"system_prompt" doc:"The agent's instructions."`
	SystemPromptFile string   `toml:"system_prompt_file" doc:"A file that holds the agent's instructions."`
	Model            string   `toml:"model" doc:"A profile, or the name of a model on the server of [model]."`
	Skills           []string `toml:"skills" doc:"Folders of skills, or single skills' folders."`
	MCPServers       []string `toml:"mcp_servers" doc:"Names from [mcp.servers]."`
}

type agentTable struct {
	abilities
	RecursionLimit int      `toml:"recursion_limit" min:"1" doc:"Model steps in one run before it pauses. The default is 100."`
	ToolTimeout    float64  `toml:"tool_timeout_seconds" min:"0.001" max:"604800" doc:"The time allowed for one command or MCP call. The default is 120."`
	Mode           string   `toml:"mode" enum:"build,plan,ask" doc:"The mode of new chats. The default is build."`
	ShellUsers     []string `toml:"shell_users" doc:"The accounts besides administrators that get a shell."`
	WebFetch       *bool    `toml:"web_fetch" doc:"Offer the web_fetch tool. The default is true."`
	KnowledgeGraph *bool    `toml:"knowledge_graph" doc:"Build a graph of each repository, if graphify is installed. The default is true."`
	SnapshotDays   int      `toml:"snapshot_days" min:"1" max:"36500" doc:"How long snapshots are kept. The default is 7."`
}

type sandboxTable struct {
	Enabled *bool    `toml:"enabled" doc:"Confine commands, where the system can. The default is true."`
	Read    []string `toml:"read" doc:"More folders or files that commands may read."`
	Write   []string `toml:"write" doc:"More folders or files that commands may change."`
	Network *bool    `toml:"network" doc:"Let commands use the network. The default is true."`
	Env     []string `toml:"env" doc:"Names of more variables that commands may see."`
}

type searchTable struct {
	Engine string `toml:"engine" enum:"duckduckgo,searxng,brave,none" doc:"The search engine. The default is none."`
	URL    string `toml:"url" doc:"The engine's address. Required for searxng."`
	APIKey string `toml:"api_key" doc:"The engine's key, best given as ${VARIABLE}. Brave's own address gets BRAVE_API_KEY by default."`
}

type lspTable struct {
	Command    string   `toml:"command" doc:"The program to start. It must speak LSP on its standard input and output."`
	Args       []string `toml:"args" doc:"The program's arguments."`
	Extensions []string `toml:"extensions" doc:"The endings of the files that it serves, such as .go."`
	Enabled    *bool    `toml:"enabled" doc:"Set to false to turn off the server of this name."`
}

type identity struct {
	Name        string `toml:"name" required:"true" doc:"What the main agent calls it."`
	Description string `toml:"description" required:"true" doc:"Tells the main agent when to use it."`
}

type background struct {
	GraphID string            `toml:"graph_id" doc:"The agent that does the work: a graph on the remote server, or here supervisor, async-researcher, general-purpose or a subagent's name."`
	URL     string            `toml:"url" doc:"An Agent Protocol server. Without it the work runs in this server."`
	Headers map[string]string `toml:"headers" doc:"Request headers for that server. Values may use ${VARIABLE}."`
}

type subagentTable struct {
	identity
	abilities
	Tools []string `toml:"tools" doc:"The only tools that it gets. By default it gets all."`
	background
}

type asyncTable struct {
	identity
	background
}

type mcpTable struct {
	Prefix   *bool                     `toml:"tool_name_prefix" doc:"Call tools <server>_<tool>. The default is true."`
	Stateful bool                      `toml:"stateful" doc:"Has no effect: sessions are always kept."`
	Servers  map[string]mcpServerTable `toml:"servers" doc:"The servers, by name."`
}

type mcpServerTable struct {
	Transport  string            `toml:"transport" enum:"stdio,http,streamable_http,streamable-http,sse,websocket" doc:"How to reach it. By default this follows from command or url."`
	Command    string            `toml:"command" doc:"The program to start, for stdio."`
	Args       []string          `toml:"args" doc:"The program's arguments. They may use ${VARIABLE}."`
	Cwd        string            `toml:"cwd" doc:"The program's folder. The default is the workspace."`
	Env        map[string]string `toml:"env" doc:"Variables for the program. Values may use ${VARIABLE}."`
	URL        string            `toml:"url" doc:"The server's address, for every transport but stdio. It may use ${VARIABLE}."`
	Headers    map[string]string `toml:"headers" doc:"Request headers. Values may use ${VARIABLE}."`
	Protocol   string            `toml:"protocol" enum:"2025-11-25,2026-07-28" doc:"The revision of MCP to open with. By default the older is tried first."`
	ShareState bool              `toml:"share_state" doc:"Send the chat's shared state with each call."`
}

type chatTable struct {
	Commands        []commandTable `toml:"commands" doc:"Slash commands of the composer."`
	Starters        []starterTable `toml:"starters" doc:"Suggestions on a new chat."`
	ModelPicker     *bool          `toml:"model_mode_enabled" doc:"Show the model picker. The default is true."`
	ReasoningPicker *bool          `toml:"reasoning_mode_enabled" doc:"Show the reasoning picker. The default is true."`
	StartupStatus   *bool          `toml:"startup_status_enabled" doc:"Show what loaded on a new chat. The default is true."`
}

type commandTable struct {
	Name        string `toml:"name" required:"true" doc:"What follows the slash."`
	Description string `toml:"description" required:"true" doc:"Shown in the composer's menu."`
	Target      string `toml:"target" required:"true" enum:"prompt,subagent,mcp_tool" doc:"What the command runs."`
	Value       string `toml:"value" required:"true" doc:"The prompt, the subagent's name or the tool's name."`
	Template    string `toml:"template" doc:"The text to send, or an MCP tool's JSON arguments. {input} stands for what follows the command."`
	MCPServer   string `toml:"mcp_server" doc:"The server that has the tool."`
}

type starterTable struct {
	Label   string `toml:"label" required:"true" doc:"The text of the button."`
	Message string `toml:"message" required:"true" doc:"The message that it sends."`
	Command string `toml:"command" doc:"A slash command or skill to send the message with."`
	Icon    string `toml:"icon" doc:"An icon's name."`
}

type serverTable struct {
	PublicURL      string   `toml:"public_url" doc:"The address that people type, when it is not this machine's own."`
	AllowedOrigins []string `toml:"allowed_origins" doc:"Other sites whose pages may call the APIs."`
	TrustedProxies []string `toml:"trusted_proxies" doc:"Addresses or CIDR ranges whose forwarded headers count."`
	Interrupts     string   `toml:"agui_interrupts" enum:"outcome,on_interrupt" doc:"How AG-UI clients are asked: by the run's outcome, the default, or by the older on_interrupt event."`
	ClonesDir      string   `toml:"clones_dir" doc:"Where repositories are cloned. The default is a folder beside the data folder."`
}

// pageFile is chainlit.toml.
type pageFile struct {
	Steps struct {
		CollapseDelay *float64 `toml:"auto_collapse_delay_seconds" min:"0" max:"604800"`
	} `toml:"steps"`
	App struct {
		Name   string `toml:"name"`
		Logo   string `toml:"logo"`
		Accent string `toml:"accent"`
	} `toml:"app"`
}
