package llm

import "strings"

// FamilyNote returns a sentence for the system prompt that heads off a known
// habit of the model's family, or nothing.
func FamilyNote(modelName string) string {
	name := strings.ToLower(modelName)
	is := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(name, part) {
				return true
			}
		}
		return false
	}
	switch {
	case is("gpt-oss"):
		return "Call only the listed tools, with strict JSON arguments; there is no browser, python or container tool."
	case is("qwen") && is("coder"):
		return "Make each tool call in the exact format given, with its opening and closing tags, and never inside a code block."
	case is("llama3", "llama-3", "llama4", "llama-4"):
		return "Call a tool only when the request needs one; otherwise answer in plain words."
	case is("gemma", "gemini"):
		return "To use a tool, call it; a tool_code block or a description of the call does nothing."
	case is("mistral", "devstral", "ministral", "magistral"):
		return "When a step needs a tool, call it in the same reply instead of saying that you will."
	}
	return ""
}
