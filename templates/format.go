package templates

import (
	"fmt"
	"strings"
	"time"

	"deepagent/internal/thread"
)

func duration(millis int64) string {
	switch {
	case millis < 1000:
		return fmt.Sprintf("%d ms", max(millis, 1))
	case millis < 60_000:
		return fmt.Sprintf("%.1f s", float64(millis)/1000)
	}
	return fmt.Sprintf("%d min %d s", millis/60_000, millis/1000%60)
}

func size(bytes int64) string {
	switch {
	case bytes < 1<<10:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KB", float64(bytes)/(1<<10))
	case bytes < 1<<30:
		return fmt.Sprintf("%.1f MB", float64(bytes)/(1<<20))
	}
	return fmt.Sprintf("%.1f GB", float64(bytes)/(1<<30))
}

// thousands writes a count with commas.
func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func plural(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return thousands(n) + " " + thing + "s"
}

func percent(part, whole int) int { return min(100, (200*part+whole)/max(1, 2*whole)) }

// joined puts a dot between the parts that are not empty.
func joined(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " · ")
}

// leastTimed is how long a model must write for its speed to mean anything.
const leastTimed = 50 // ms

func statsLine(stats thread.Stats) string {
	tokens, speed := "", ""
	if stats.Tokens > 0 {
		tokens = plural(stats.Tokens, "token")
		if stats.Estimated {
			tokens = "about " + tokens
		}
		if stats.Writing >= leastTimed {
			rate := float64(stats.Tokens) * 1000 / float64(stats.Writing)
			if speed = fmt.Sprintf("%.0f tokens/s", rate); rate < 10 {
				speed = fmt.Sprintf("%.1f tokens/s", rate)
			}
		}
	}
	return joined(tokens, speed, duration(stats.Millis))
}

// age names the group of the history that a time falls in, by now's calendar.
func age(millis int64, now time.Time) string {
	at := time.UnixMilli(millis).In(now.Location())
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	for _, group := range []struct {
		days int
		name string
	}{{0, "Today"}, {1, "Yesterday"}, {7, "Previous 7 days"}, {30, "Previous 30 days"}} {
		if !at.Before(today.AddDate(0, 0, -group.days)) {
			return group.name
		}
	}
	return at.Format("January 2006")
}
