package markdown

import (
	"bytes"
	"strconv"
)

// Patch is one change to a page. It never targets an element made in the same batch.
type Patch struct {
	Target string // an element's id
	Swap   string // beforeend, innerHTML, outerHTML or delete
	HTML   string
}

// page mirrors what a browser shows, and works out the patches that bring it up to date.
type page struct {
	root    element
	made    int
	patches []Patch
}

func (p *page) send(target *element, swap string, html []byte) {
	p.patches = append(p.patches, Patch{target.id, swap, string(html)})
}

func (p *page) flush() []Patch {
	patches := p.patches
	p.patches = nil
	return patches
}

// name gives ids to an element and those within it.
func (p *page) name(e *element) *element {
	p.made++
	e.id = p.root.id + "-" + strconv.Itoa(p.made)
	for _, child := range e.children {
		p.name(child)
	}
	return e
}

// update makes the unsettled part of shown into next. Wherever it can it only
// appends, which costs least and keeps a reader's selection.
func (p *page) update(shown, next *element) {
	if len(shown.inner) > 0 || len(next.inner) > 0 {
		if added, ok := bytes.CutPrefix(next.inner, shown.inner[shown.settled:]); !ok {
			shown.inner = next.inner
			p.send(shown, "innerHTML", next.inner)
		} else {
			p.extend(shown, added)
		}
		return
	}
	open := shown.children[shown.settled:]
	both := min(len(open), len(next.children))
	for i, child := range next.children[:both] {
		if alike(open[i], child) {
			p.update(open[i], child)
			continue
		}
		p.send(open[i], "outerHTML", p.name(child).appendHTML(nil))
		open[i] = child
	}
	for _, child := range open[both:] {
		p.send(child, "delete", nil)
	}
	shown.children = shown.children[:shown.settled+both]
	var added []byte
	for _, child := range next.children[both:] {
		added = p.name(child).appendHTML(added)
		shown.children = append(shown.children, child)
	}
	if len(added) > 0 {
		p.send(shown, "beforeend", added)
	}
}

func (p *page) extend(shown *element, added []byte) {
	if len(added) > 0 {
		shown.inner = append(shown.inner, added...)
		p.send(shown, "beforeend", added)
	}
}

// alike reports whether shown can become next without being replaced.
func alike(shown, next *element) bool {
	if shown.tag == "div" && len(shown.children) == 0 && !bytes.Equal(shown.inner, next.inner) {
		return false // a formula, which the page may have typeset
	}
	// The rest of a numbered list starts at a later number.
	return shown.tag == next.tag && (shown.attributes == next.attributes || shown.settled > 0)
}

// continues reports whether next carries on from the settled part of shown.
func continues(shown, next *element) bool {
	for ; shown != nil && next != nil && alike(shown, next); shown, next = shown.last(), next.last() {
		if shown.settled > 0 {
			return len(shown.inner) == 0 || bytes.HasPrefix(next.inner, shown.inner[shown.settled:])
		}
	}
	return false
}

// unsettle lets all of an element change again.
func (e *element) unsettle() {
	e.settled = 0
	for _, child := range e.children {
		child.unsettle()
	}
}
