package thread

import (
	"cmp"
	"strings"
)

const longestTitle = 120 // characters

// Title returns the first line of a text, short enough to name a chat.
func Title(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	letters := []rune(strings.Join(strings.Fields(line[:min(len(line), 8*longestTitle)]), " "))
	if len(letters) > longestTitle {
		letters = append(letters[:longestTitle-1], '…')
	}
	return cmp.Or(string(letters), "Untitled")
}
