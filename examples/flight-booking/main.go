// Command flight-booking starts the example: deepagent, an MCP server of
// invented flights, and two front ends that talk to the agent over AG-UI.
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"deepagent/internal/app"
	"deepagent/internal/config"
	"deepagent/internal/llm"
)

//go:embed deepagent.toml
var settingsFile string

type options struct {
	port, agentPort int
	demo            bool
	env             map[string]string
}

func main() {
	o := options{env: map[string]string{}}
	flag.IntVar(&o.port, "port", 5173, "the port of the front ends; 0 takes a free one")
	flag.IntVar(&o.agentPort, "agent-port", 0, "the port of deepagent; 0 takes a free one")
	flag.BoolVar(&o.demo, "demo", false, "use a scripted model")
	flag.Parse()
	// Only these are passed on, so that the example cannot end up in your own database.
	for _, name := range []string{"DEEPAGENT_MODEL_PROVIDER", "DEEPAGENT_MODEL_BASE_URL", "DEEPAGENT_MODEL_NAME"} {
		o.env[name] = os.Getenv(name)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	fmt.Println("Building the front ends…")
	err := run(ctx, o, func(pages, agent, token string) {
		fmt.Printf("\n  Vanilla    %[1]s/vanilla/#token=%[3]s\n  React      %[1]s/react/#token=%[3]s\n  deepagent  %[2]s/?token=%[3]s\n", pages, agent, token)
	})
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "flight-booking:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends. All that it stores is in a temporary folder.
func run(ctx context.Context, o options, ready func(pages, agent, token string)) error {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", o.port))
	if err != nil {
		return fmt.Errorf("%w; choose another --port", err)
	}
	defer listener.Close()
	dir, err := os.MkdirTemp("", "flight-booking-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	_, source, _, _ := runtime.Caller(0)
	if err := bundle(ctx, filepath.Join(filepath.Dir(source), "web"), filepath.Join(dir, "pages")); err != nil {
		return err
	}
	settings, err := load(dir, listener.Addr().String(), o.env)
	if err != nil {
		return err
	}
	agent, err := app.Listen(settings.Config, "127.0.0.1", o.agentPort, "")
	if err != nil {
		return err
	}
	defer agent.Close()

	front := &http.Server{Handler: site(filepath.Join(dir, "pages"), agent.URL(), o.demo), ReadHeaderTimeout: time.Minute}
	go func() { _ = front.Serve(listener) }() // until Close
	defer front.Close()

	var scripted llm.Model
	if o.demo {
		scripted = demoModel()
	}
	running, err := app.Open(ctx, settings, scripted)
	if err != nil {
		return err
	}
	defer running.Close()
	ready("http://"+listener.Addr().String(), agent.URL(), settings.Auth.APIToken)
	return running.Serve(ctx, agent)
}

// load gives the agent an empty workspace, and settings that name the front ends' address.
func load(dir, address string, env map[string]string) (app.Settings, error) {
	file := filepath.Join(dir, "workspace", "deepagent.toml")
	if err := os.Mkdir(filepath.Dir(file), 0o700); err != nil {
		return app.Settings{}, err
	}
	if err := os.WriteFile(file, []byte(strings.ReplaceAll(settingsFile, "127.0.0.1:5173", address)), 0o600); err != nil {
		return app.Settings{}, err
	}
	env["DEEPAGENT_API_TOKEN"] = rand.Text()
	return app.Load(config.Options{Path: file, DataDir: filepath.Join(dir, "data"), Env: env}, nil, false)
}
