package llm

import "unicode/utf8"

const (
	imageTokens   = 1200 // a screenshot, on most vision models
	framingTokens = 5    // the template's markers around a message, call or tool
)

// Estimate guesses the prompt tokens of a request.
func Estimate(request Request) int {
	total := Tokens(request.System) + framingTokens
	for _, tool := range request.Tools {
		total += Tokens(tool.Name) + Tokens(tool.Description) + count(tool.Schema) + 3*framingTokens
	}
	reasoning := 0 // templates show only the reasoning since the last user message
	for _, message := range request.Messages {
		total += Tokens(message.Text) + len(message.Images)*imageTokens + framingTokens
		for _, call := range message.Calls {
			total += Tokens(call.Name) + count(call.Args) + 2*framingTokens
		}
		reasoning += Tokens(message.Reasoning)
		if message.Role == User {
			reasoning = 0
		}
	}
	return total + reasoning
}

// Tokens guesses the tokens in a text, in one pass and without a vocabulary.
func Tokens(text string) int { return count(text) }

// count weighs each byte in twelfths of a token. Tokenisers keep common words
// whole, but split at digits, punctuation and changes of case, and spend about
// a token on each CJK character.
func count[T ~string | ~[]byte](text T) int {
	twelfths := 0
	var last byte
	for i := range len(text) {
		c := text[i]
		switch {
		case isLower(c):
			twelfths += 3
			if isDigit(last) {
				twelfths += 9
			}
		case c == ' ' || c == '\t':
			twelfths++
		case c >= 'A' && c <= 'Z':
			twelfths += 5
			if isLower(last) || isDigit(last) {
				twelfths += 9
			}
		case isDigit(c):
			twelfths += 12
		case c < utf8.RuneSelf && c == last:
			twelfths += 3
		case c < utf8.RuneSelf:
			twelfths += 8
		case c >= 0xF0: // emoji
			twelfths += 26
		case c >= 0xE0: // CJK, Indic scripts and symbols
			twelfths += 12
		case c >= 0xC0: // accented Latin, Greek, Cyrillic, Hebrew and Arabic
			twelfths += 6
		}
		last = c
	}
	return (twelfths + 11) / 12
}

func isLower(c byte) bool { return c >= 'a' && c <= 'z' }
func isDigit(c byte) bool { return c >= '0' && c <= '9' }
