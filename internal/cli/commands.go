package cli

import (
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A double click in Windows serves the page, which cobra would refuse.
func init() { cobra.MousetrapHelpText = "" }

// command is one thing that the program can be asked to do.
type command interface{ Run(*Host, Places) error }

// choice is what a command line asks for.
type choice struct {
	command command
	places  Places
}

// parse reads a command line. If that asks for help or the version, it prints them and chooses nothing.
func parse(args []string, out io.Writer) (choice, error) {
	c := &choice{}
	root := c.serve("deepagent", "A tool-using agent behind a chat page. Without a command, it serves the page.")
	showVersion := root.PersistentFlags().Bool("version", false, "Print the version.")
	root.SilenceErrors, root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true, true
	root.PersistentFlags().BoolP("help", "h", false, "Show this help.")
	c.places.declare(root.PersistentFlags())
	exporting, importing := &exportCommand{}, &importCommand{}
	root.AddCommand(
		c.serve("serve", "Serve the chat page and the APIs (the default)."), c.run(), c.check(),
		c.leaf("init", "Write starter files into the current folder.", initCommand{}), c.users(), c.tokens(),
		c.leaf("export FILE", "Write all chats, memories and accounts to a new file. A server may be running.", exporting, &exporting.File),
		c.leaf("import FROM", "Add what an export or another data folder holds. Nothing here is overwritten.", importing, &importing.From),
	)
	root.SetOut(out)
	root.SetHelpFunc(printHelp)
	root.SetArgs(append([]string{}, args...)) // given nil, it would read the process's own
	err := root.Execute()
	if *showVersion {
		fmt.Fprintf(out, "deepagent %s %s/%s %s\n", version(), runtime.GOOS, runtime.GOARCH, runtime.Version())
		return choice{}, nil
	}
	return *c, err
}

// printHelp leaves out the value that pflag shows after every switch, and keeps the columns.
func printHelp(command *cobra.Command, _ []string) {
	const value = "[=true|false]"
	command.Printf("%s\n\n%s", command.Short, strings.ReplaceAll(command.UsageString(), value, strings.Repeat(" ", len(value))))
}

func (p *Places) declare(flags *pflag.FlagSet) {
	flags.StringVar(&p.Config, "config", "", "The settings `FILE`. Default: deepagent.toml, or DEEPAGENT_CONFIG.")
	flags.StringVar(&p.Workspace, "workspace", "", "The `DIR` that the agent works in. Default: the settings file's.")
	flags.StringVar(&p.DataDir, "data-dir", "", "The `DIR` for chats and keys. Default: under XDG_DATA_HOME.")
	flags.StringVar(&p.Mode, "mode", "", "The `MODE` of new chats, and of the thread that run continues: build, plan or ask.")
	flags.BoolVar(&p.Trust, "trust", false, "Trust the commands, addresses and allow rules of settings that came with a repository.")
}

// leaf declares a command. The words of use after the first name its
// arguments, with the optional ones in brackets.
func (c *choice) leaf(use, help string, chosen command, arguments ...*string) *cobra.Command {
	return &cobra.Command{Use: use, Short: help, RunE: func(_ *cobra.Command, given []string) error {
		names := strings.Fields(use)[1:]
		if len(given) > len(arguments) {
			return fmt.Errorf("unexpected argument %s", given[len(arguments)])
		}
		if len(given) < len(names) && !strings.HasPrefix(names[len(given)], "[") {
			return fmt.Errorf("expected %s", names[len(given)])
		}
		for i, value := range given {
			*arguments[i] = value
		}
		c.command = chosen
		return nil
	}, Args: cobra.ArbitraryArgs}
}

// group declares a command that only holds others.
func group(name, help string, members ...*cobra.Command) *cobra.Command {
	var names []string
	for _, member := range members {
		names = append(names, member.Name())
	}
	declared := &cobra.Command{Use: name, Short: help, RunE: func(*cobra.Command, []string) error {
		return fmt.Errorf("expected one of %s after %s", strings.Join(names, ", "), name)
	}}
	declared.AddCommand(members...)
	return declared
}

func (c *choice) serve(use, help string) *cobra.Command {
	serve := &serveCommand{}
	declared := c.leaf(use, help, serve)
	flags := declared.Flags()
	flags.StringVar(&serve.Host, "host", "127.0.0.1", "The `ADDRESS` to listen on.")
	flags.IntVar(&serve.Port, "port", 8000, "The `PORT` to listen on.")
	flags.StringVar(&serve.RootPath, "root-path", "", "The `/PATH` that a reverse proxy serves this under.")
	flags.BoolVar(&serve.NoBrowser, "no-browser", false, "Do not open the page in a browser.")
	flags.BoolVar(&serve.Demo, "demo", false, "Try it without a model: a scripted one drives the real tools in a temporary folder.")
	return declared
}

func (c *choice) run() *cobra.Command {
	run := &runCommand{}
	declared := &cobra.Command{Use: "run [PROMPT ...]", Short: "Run one turn without a page. Piped input is appended to the prompt."}
	declared.Run = func(_ *cobra.Command, words []string) { c.command, run.Prompt = run, words }
	flags := declared.Flags()
	flags.StringVar(&run.Thread, "thread", "", "Continue the thread with this `ID`, or start it.")
	flags.BoolVar(&run.Yes, "yes", false, "Approve every request, except for secret files and the agent's own settings.")
	flags.BoolVar(&run.JSON, "json", false, "Print one JSON object instead of the answer.")
	return declared
}

func (c *choice) check() *cobra.Command {
	check := &checkCommand{}
	declared := c.leaf("check", "Check the settings, then try the database, model and MCP servers.", check)
	declared.Flags().BoolVar(&check.Offline, "offline", false, "Only read the files; contact nothing.")
	return declared
}

func (c *choice) users() *cobra.Command {
	add, passwd, remove := &userAdd{}, &userPasswd{}, &userRemove{}
	adding := c.leaf("add NAME", "Create an account, which turns the login page on. The password is asked for, or read from standard input.", add, &add.Name)
	adding.Flags().BoolVar(&add.Admin, "admin", false, "Make it an administrator. An account named admin is one anyway.")
	return group("user", "Manage accounts.", adding,
		c.leaf("passwd NAME", "Change a password, which signs its user out.", passwd, &passwd.Name),
		c.leaf("remove NAME", "Close an account. Its chats are kept.", remove, &remove.Name),
		c.leaf("list", "List the accounts.", userList{}))
}

func (c *choice) tokens() *cobra.Command {
	create, revoke := &tokenCreate{}, &tokenRevoke{}
	creating := c.leaf("create [USER]", "Make an API token for a user, by default the administrator, and print it, this once.", create, &create.User)
	creating.Flags().StringVar(&create.Label, "label", "", "A `TEXT` that says what it is for.")
	revoking := c.leaf("revoke ID", "Revoke an API token, by its id in the list.", revoke, &revoke.ID)
	creating.Aliases, revoking.Aliases = []string{"add"}, []string{"remove"}
	return group("token", "Manage API tokens.", creating, c.leaf("list", "List the API tokens.", tokenList{}), revoking)
}
