package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"os"
	"text/tabwriter"
	"time"

	"github.com/pkg/browser"

	"deepagent/internal/app"
	"deepagent/internal/config"
	"deepagent/internal/demo"
	"deepagent/internal/llm"
)

// grace leaves time to end child processes within the 10 s that Docker allows.
const grace = 6 * time.Second

type serveCommand struct {
	Host      string
	Port      int
	RootPath  string
	NoBrowser bool
	Demo      bool
}

func (c serveCommand) Run(host *Host, places Places) error {
	options := host.options(places)
	var scripted llm.Model
	if c.Demo {
		dir, err := os.MkdirTemp("", "deepagent-demo-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if options, err = demo.Prepare(dir, host.Starter, host.Env); err != nil {
			return err
		}
		scripted, options.Mode = demo.Model(), places.Mode
	}
	settings, err := host.load(options, places.Trust)
	if err != nil {
		return err
	}
	site, err := app.Listen(settings.Config, c.Host, c.Port, c.RootPath)
	if err != nil {
		return err
	}
	defer site.Close()
	site.Demo, site.Grace = c.Demo, grace
	running, err := app.Open(host.Context, settings, scripted)
	if err != nil {
		return err
	}
	defer running.Close()
	host.logWith(func() *config.Config { return running.Roster.Current().Config })
	link, err := greet(host, running, site)
	if err != nil {
		return err
	}
	if !c.NoBrowser {
		browser.Stdout, browser.Stderr = io.Discard, io.Discard
		go func() { _ = browser.OpenURL(link) }() // the link is printed either way
	}
	return running.Serve(host.Context, site)
}

// greet says what is running, and returns the link that opens it.
func greet(host *Host, running *app.App, site *app.Site) (string, error) {
	settings := running.Config
	loginOn, err := running.Auth.LoginOn(host.Context)
	link := cmp.Or(settings.Server.PublicURL, site.URL()) + "/"
	shown := link
	if !loginOn {
		link += "?token=" + url.QueryEscape(running.Auth.StartupToken())
		if shown = link; settings.Auth.APIToken != "" {
			shown = cmp.Or(settings.Server.PublicURL, site.URL()) + "/?token=$DEEPAGENT_API_TOKEN" // a secret of the user's stays out of logs
		}
	}
	fmt.Fprintf(host.Out, "deepagent is ready: %s\n\n", shown)
	table := tabwriter.NewWriter(host.Out, 0, 0, 2, ' ', 0)
	if site.Demo {
		fmt.Fprintln(table, "  Model\tscripted, for the demo")
	} else {
		fmt.Fprintf(table, "  Model\t%s\n", describeModel(settings, settings.Agent.Model))
	}
	fmt.Fprintf(table, "  Workspace\t%s\n  Chats\t%s\n  Data folder\t%s\n", settings.Workspace, running.Store.Name, settings.DataDir)
	_ = table.Flush()
	for _, note := range settings.Notes {
		fmt.Fprintf(host.Out, "\n%s\n", note)
	}
	for _, earlier := range app.Earlier(host.Context, settings, running.Store) {
		fmt.Fprintf(host.Out, "\nThere are no chats here yet. %s\n  %s\n", earlier.Text, earlier.Command)
	}
	return link, err
}
