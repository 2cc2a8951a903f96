package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"

	"deepagent/examples/flight-booking/airline"
)

// bundle builds both front ends from their sources into a folder.
func bundle(ctx context.Context, sources, into string) error {
	for _, args := range [][]string{
		{"install", "--no-package-lock", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"},
		{"run", "build", "--", "--outdir=" + into},
	} {
		npm := exec.CommandContext(ctx, "npm", args...)
		npm.Dir = sources
		if output, err := npm.CombinedOutput(); err != nil {
			return fmt.Errorf("the front ends need Node and npm, and npm %s failed: %w\n%s", args[0], err, output)
		}
	}
	return nil
}

// site serves the front ends, and beside them the MCP server. It is another
// origin than the agent, as a front end of your own would be.
func site(pages, agent string, demo bool) http.Handler {
	mux, files := http.NewServeMux(), http.FileServer(http.Dir(pages))
	mux.Handle("/mcp", airline.Handler())
	mux.Handle("/{$}", http.RedirectHandler("/vanilla/", http.StatusFound))
	mux.HandleFunc("/settings.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"url": agent + "/agent/default", "demo": demo})
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; connect-src 'self' "+agent+"; frame-ancestors 'none'")
		files.ServeHTTP(w, r)
	})
	return mux
}
