// Package config turns the environment, .env, deepagent.toml and chainlit.toml
// into settings that are checked once and never change afterwards.
package config

import "time"

// Config is everything that the files and the environment say. Paths are
// absolute, and variables are already expanded.
type Config struct {
	Path      string // deepagent.toml, whether or not it exists
	Found     bool   // the file exists
	Workspace string
	DataDir   string
	ClonesDir string // where repositories are cloned; never inside DataDir
	// Flags make another command, run in Path's folder, find these same places.
	Flags []string

	Model    Model
	Models   []string         // names offered by the model picker
	Profiles map[string]Model // complete: what they inherit is filled in
	OwnKey   bool             // each caller brings the key for Model's address
	MaxCalls int              // to any model at once; zero is no limit

	Agent          Agent
	Subagents      []Subagent
	AsyncSubagents []AsyncSubagent
	AsyncPoll      time.Duration
	MCP            map[string]MCPServer

	Permissions map[string]string // "tool/pattern" to allow, ask or deny
	Sandbox     Sandbox
	Search      Search
	Languages   map[string]LanguageServer // by name; these outrank the ones found on PATH

	Commands []Command
	Starters []Starter
	Page     Page
	Server   Server
	Auth     Auth
	Log      Log

	DatabaseURL string // empty for SQLite, "memory", or a PostgreSQL URL

	Problems []Problem // errors and warnings, in file order
	Notes    []string  // things worth saying at start-up, such as an ignored DATABASE_URL
	Secrets  []string  // every key, password and token of ours, for masking
	Files    []string  // every file that was read or looked for, for live reload

	knownKeys map[string]string // base URL to the key that was saved or exported for it
	overrides []string          // the variables that outrank [model]
}

// Model says which model to call and how.
type Model struct {
	Provider      string // as configured: ollama, openai_compatible, anthropic, or a preset
	API           API
	BaseURL       string
	Name          string
	APIKey        string
	Reasoning     string
	Temperature   *float64
	TopP          *float64
	MaxTokens     int
	ContextWindow int
	MaxRetries    int
	Timeout       time.Duration // longest silence from the server; zero waits for ever
	Headers       map[string]string
	ExtraBody     map[string]any
	Off           string // why it must not be contacted, as a whole message
}

// API is a wire format.
type API string

// The wire formats.
const (
	Ollama    API = "ollama"
	OpenAI    API = "openai"
	Anthropic API = "anthropic"
)

// Agent is the main agent.
type Agent struct {
	SystemPrompt   string
	PromptFile     string // where SystemPrompt was read from, if anywhere
	Model          Model
	Skills         []string // folders
	MCPServers     []string
	RecursionLimit int
	ToolTimeout    time.Duration
	Mode           string   // of new chats: build, plan or ask
	ShellUsers     []string // the accounts besides administrators that get a shell
	WebFetch       bool
	KnowledgeGraph bool // build one for each repository, if graphify is installed
	SnapshotDays   int
}

// Subagent is an agent that the main one hands a task to and waits for.
type Subagent struct {
	Name         string
	Description  string
	SystemPrompt string
	PromptFile   string
	Model        *Model // nil means the chat's model
	Skills       []string
	MCPServers   []string
	Tools        []string // nil means all
}

// AsyncSubagent is an agent that works in the background: in this server when
// URL is empty, else on an Agent Protocol server.
type AsyncSubagent struct {
	Name        string
	Description string
	GraphID     string
	URL         string
	Headers     map[string]string
}

// MCPServer says how to reach one MCP server.
type MCPServer struct {
	Name       string
	Transport  string // stdio, http, sse or websocket
	Command    string
	Args       []string
	Dir        string
	Env        map[string]string
	URL        string
	Headers    map[string]string
	Protocol   string // the revision to open with, or ""
	ShareState bool   // its calls carry the thread's shared state
	Prefix     bool   // its tools are called <name>_<tool>
	Off        string // why it cannot be used, such as an unset variable
}

// Sandbox says what commands may reach besides the workspace.
type Sandbox struct {
	Off       bool
	Read      []string // more folders or files that commands may read
	Write     []string // more that they may change
	NoNetwork bool
	Env       []string // names of more variables that commands may see
}

// Search says which engine web_search asks. Without one the tool is not offered.
type Search struct {
	Engine string // duckduckgo, searxng, brave, or empty
	URL    string // the engine's address; its usual one unless configured
	APIKey string
}

// LanguageServer says how to start one, and for which files.
type LanguageServer struct {
	Command    string
	Args       []string
	Extensions []string // with their dots
	Off        bool
}

// Command is a slash command of the composer.
type Command struct {
	Name        string
	Description string
	Target      string // prompt, subagent or mcp_tool
	Value       string
	Template    string
	MCPServer   string
}

// Starter is a suggestion on a new chat.
type Starter struct {
	Label   string
	Message string
	Command string
	Icon    string
}

// Page is how the page looks and behaves.
type Page struct {
	Name          string
	Logo          string // an image file, or empty
	Accent        string // #rrggbb, or empty
	CollapseDelay time.Duration

	ModelPicker     bool
	ReasoningPicker bool
	StartupStatus   bool
}

// Server says who may talk to this process.
type Server struct {
	PublicURL      string
	AllowedOrigins []string
	TrustedProxies []string // addresses or CIDR ranges
	OnInterrupt    bool     // AG-UI's older style
}

// Auth holds the credentials that the environment gives.
type Auth struct {
	APIToken string
	Secret   string
	Admin    string            // CHAINLIT_AUTH_USERNAME
	Users    map[string]string // name to password, the administrator included
}

// Problem is a fault in the settings.
type Problem struct {
	File    string // a file's path, or a variable's name
	Line    int    // zero when the fault has no line
	Key     string // the dotted key or the variable; Message names it too
	Message string
	Warning bool
}
