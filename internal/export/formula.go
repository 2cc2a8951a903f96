package export

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// symbols pairs TeX commands with what they print. An underscore is a space.
const symbols = ` alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ iota ι kappa κ lambda λ mu μ nu ν xi ξ
 pi π rho ρ sigma σ tau τ phi ϕ varphi φ chi χ psi ψ omega ω Gamma Γ Delta Δ Theta Θ Lambda Λ Pi Π Sigma Σ Phi Φ Psi Ψ Omega Ω
 times × cdot · div ÷ pm ± mp ∓ le ≤ leq ≤ ge ≥ geq ≥ ne ≠ neq ≠ approx ≈ equiv ≡ sim ∼ propto ∝ infty ∞ partial ∂ nabla ∇ hbar ℏ
 sum ∑ prod ∏ int ∫ oint ∮ in ∈ notin ∉ subset ⊂ subseteq ⊆ cup ∪ cap ∩ emptyset ∅ forall ∀ exists ∃ neg ¬ land ∧ lor ∨ circ ∘
 to → rightarrow → leftarrow ← Rightarrow ⇒ implies ⇒ iff ⇔ mapsto ↦ ldots … dots … cdots ⋯ mid | langle ⟨ rangle ⟩ ell ℓ
 sin sin cos cos tan tan log log ln ln exp exp lim lim min min max max det det quad __ qquad ____ , _ ; _ : _ { { } } % % $ $ `

// maxFormula bounds the work of setting a formula, and how deep it can nest.
const maxFormula = 1000

// formula sets everyday TeX on one line. Anything more is shown as its source, rather than shown wrong.
func formula(tex string, base style) []span {
	reader := texReader{rest: oneLine(tex), failed: len(tex) > maxFormula}
	var spans []span
	for reader.rest != "" && !reader.failed {
		spans = append(spans, reader.atom(base)...)
	}
	if reader.failed {
		return []span{{tex, codeStyle(base)}}
	}
	return spans
}

type texReader struct {
	rest   string
	failed bool
}

// atom reads a character, a group, or a command with its arguments.
func (r *texReader) atom(look style) (spans []span) {
	next, size := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[size:]
	switch {
	case size == 0 || next == '}' || next == '&':
		r.failed = true
	case next == '{':
		for !r.failed && !r.skip("}") {
			spans = append(spans, r.atom(look)...)
		}
	case next == '^':
		return r.argument(look.raised(0.38))
	case next == '_':
		return r.argument(look.raised(-0.2))
	case next == '\\':
		return r.command(look)
	case next == '-':
		return []span{{"−", look}}
	default:
		look.italic = unicode.IsLetter(next)
		return []span{{string(next), look}}
	}
	return spans
}

func (r *texReader) skip(prefix string) (ok bool) {
	r.rest, ok = strings.CutPrefix(r.rest, prefix)
	return ok
}

func (r *texReader) argument(look style) []span {
	r.skip(" ")
	return r.atom(look)
}

func (r *texReader) command(look style) []span {
	length := len(r.rest) - len(strings.TrimLeftFunc(r.rest, unicode.IsLetter))
	name := r.rest[:min(max(length, 1), len(r.rest))]
	r.skip(name)
	switch name {
	case "left", "right", "displaystyle":
		return nil
	case "frac", "dfrac", "tfrac":
		over := bracketed(r.argument(look), look)
		fraction := append(append(over, span{"/", look}), bracketed(r.argument(look), look)...)
		// On one line, what follows could be read as part of the denominator.
		if after := strings.TrimSpace(r.rest); after != "" && strings.IndexAny(after, "=+-<>,.})") != 0 {
			return bracketed(fraction, look)
		}
		return fraction
	case "sqrt":
		r.failed = r.failed || r.skip("[")
		return append([]span{{"√", look}}, bracketed(r.argument(look), look)...)
	case "text", "mathrm", "operatorname", "mathbf":
		look.bold = look.bold || name == "mathbf"
		spans := r.argument(look)
		for i := range spans {
			spans[i].style.italic = false
		}
		return spans
	}
	for pairs := strings.Fields(symbols); len(pairs) > 0; pairs = pairs[2:] {
		if pairs[0] == name {
			return []span{{strings.ReplaceAll(pairs[1], "_", " "), look}}
		}
	}
	r.failed = true
	return nil
}

// bracketed puts brackets round anything but a single symbol or number.
func bracketed(spans []span, look style) []span {
	for _, s := range spans {
		if len(spans) > 1 && (strings.Trim(s.text, "0123456789.") != "" || s.style.rise != look.rise) {
			return append(append([]span{{"(", look}}, spans...), span{")", look})
		}
	}
	return spans
}
