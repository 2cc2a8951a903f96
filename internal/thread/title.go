package thread

import (
	"cmp"
	"strings"
)

const longestTitle = 120 // characters

// TitleOf returns the title of a chat that begins with this mail, or "" if
// nobody says anything in it.
func TitleOf(mail []Mail) string {
	for _, letter := range mail {
		if said, ok := letter.Body.(*Said); ok && said.Text == "" && len(said.Files) > 0 {
			return Title(said.Files[0].Name)
		} else if ok {
			return Title(said.Text)
		}
	}
	return ""
}

// Title returns the first line of a text, short enough to name a chat.
func Title(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	letters := []rune(strings.Join(strings.Fields(line[:min(len(line), 8*longestTitle)]), " "))
	if len(letters) > longestTitle {
		letters = append(letters[:longestTitle-1], '…')
	}
	return cmp.Or(string(letters), "Untitled")
}
