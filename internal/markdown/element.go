package markdown

import (
	"html"
	"strings"
)

// element is a block of HTML. It holds either other elements or inline markup.
type element struct {
	tag, attributes string
	children        []*element
	inner           []byte

	// These are set on an element that a stream has put in a page.
	id string
	// settled counts the leading children, or bytes of inner, that are final.
	// Their source is no longer parsed, so newer versions of the element lack them.
	settled int
}

func holding(tag, attributes string, children ...*element) *element {
	return &element{tag: tag, attributes: attributes, children: children}
}

func (e *element) appendHTML(out []byte) []byte {
	out = append(append(append(out, '<'), e.tag...), e.attributes...)
	if e.id != "" {
		out = append(out, attribute("id", e.id)...)
	}
	out = append(append(out, '>'), e.inner...)
	for _, child := range e.children {
		out = child.appendHTML(out)
	}
	if e.tag == "hr" {
		return out
	}
	return append(append(append(out, "</"...), e.tag...), '>')
}

// last returns the element's last child, or nil.
func (e *element) last() *element {
	if len(e.children) == 0 {
		return nil
	}
	return e.children[len(e.children)-1]
}

func attribute(name, value string) string { return " " + name + `="` + html.EscapeString(value) + `"` }

func appendEscaped(out []byte, text string) []byte { return append(out, html.EscapeString(text)...) }

func appendProse(out []byte, text string) []byte {
	return append(out, strings.ReplaceAll(html.EscapeString(text), "\n", "<br>")...)
}
