package files

import (
	"fmt"
	"go/build"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func project(t *testing.T) *desk {
	return newDesk(t, map[string]string{
		".gitignore": "out/\n", "main.go": "a needle(here)\r\nhay\r\nNeedle\r\n", "src/a.go": "\uFEFFneedle\n", "src/deep/b.ts": "needle needle\n",
		"out/built.go": "needle(there)\n", "blob": "needle\x00", ".git/config": "needle", "wide.txt": "\xFF\xFEp\x00i\x00n\x00",
	})
}

func TestLs(t *testing.T) {
	d := project(t)
	d.env.Files.Mounts = map[string]string{"/skills/pdf": filepath.Join(d.dir, "src"), "/skills/doc": d.dir}
	d.call("write_file", args{"file_path": "/notes/a\nb", "content": ""})
	d.prints("ls", args{"path": "src"}, "/workspace/src/a.go", "/workspace/src/deep/")
	d.prints("ls", args{"path": "main.go"}, "/workspace/main.go")
	d.prints("ls", args{"path": "/"}, "/memories/", "/notes/", "/skills/", "/workspace/")
	d.prints("ls", args{"path": "/skills"}, "/skills/doc/", "/skills/pdf/")
	d.prints("ls", args{"path": "/skills/pdf/deep"}, "/skills/pdf/deep/b.ts")
	d.prints("ls", args{"path": "/notes"}, `"/notes/a\nb"`)
	d.prints("ls", args{"path": "/memories/"}, "/memories is empty.")
}

func TestGlob(t *testing.T) {
	d := project(t)
	d.call("write_file", args{"file_path": "/memories/m.go", "content": ""})
	d.prints("glob", args{"pattern": "*.go"}, "/workspace/main.go", "/workspace/src/a.go")
	d.prints("glob", args{"pattern": "./*.go"}, "/workspace/main.go")
	d.prints("glob", args{"pattern": "src/*"}, "/workspace/src/a.go")
	d.prints("glob", args{"pattern": "/workspace/src/**/*.{go,ts}"}, "/workspace/src/a.go", "/workspace/src/deep/b.ts")
	d.prints("glob", args{"pattern": "*", "path": "out"}, "/workspace/out/built.go")
	d.prints("glob", args{"pattern": "**/m*.go", "path": "/"}, "/memories/m.go", "/workspace/main.go")
	d.refuses("glob", args{"pattern": "[a"}, "not a valid glob")
	d.refuses("glob", args{"pattern": "../*"}, "outside the workspace")
}

func TestGrep(t *testing.T) {
	d := project(t)
	d.prints("grep", args{"pattern": "needle("}, "/workspace/main.go:1: a needle(here)")
	d.prints("grep", args{"pattern": "pin"}, "/workspace/wide.txt:1: pin")
	d.prints("grep", args{"pattern": "(?i)^needle$", "regex": true}, "/workspace/main.go:3: Needle", "/workspace/src/a.go:1: needle")
	d.prints("grep", args{"pattern": "eedle", "glob": "*.go", "output_mode": "count"}, "/workspace/main.go: 2", "/workspace/src/a.go: 1")
	d.prints("grep", args{"pattern": "needle", "path": "src", "output_mode": "files_with_matches"}, "/workspace/src/a.go", "/workspace/src/deep/b.ts")
	d.prints("grep", args{"pattern": "hay", "path": "main.go"}, "/workspace/main.go:2: hay")
	d.refuses("grep", args{"pattern": "(", "regex": true}, "RE2")
	if text := d.call("grep", args{"pattern": "hay|straw"}).Text; !strings.Contains(text, "set regex to true") {
		t.Error(text)
	}
	d.put("long", numbered(50_000)+strings.Repeat("é", 300_000)+"thimble"+strings.Repeat("é", 300_000)+"\nthimble")
	d.prints("grep", args{"pattern": "thimble"},
		"/workspace/long:50001: …"+strings.Repeat("é", 50)+"thimble"+strings.Repeat("é", 96)+"…", "/workspace/long:50002: thimble")
}

func TestListsSayWhatWasLeftOut(t *testing.T) {
	d := newDesk(t, nil)
	for i := range 300 {
		d.put(fmt.Sprintf("%02d/%d", i/5, i%5), "x\nx\n")
	}
	d.env.Budget = 270
	d.prints("glob", args{"pattern": "*"}, "/workspace/00/0", "/workspace/00/1", "/workspace/00/2", "/workspace/00/3", "[Showing 4 of 300 files. Narrow the pattern or the path.]")
	d.prints("grep", args{"pattern": "x"}, "/workspace/00/0:1: x", "/workspace/00/0:2: x", "/workspace/00/1:1: x", "[Showing 3 of 600 matches. Narrow the pattern, path or glob.]")
}

func TestCluesNeverHideAMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(count int, parts ...string) (text string) {
		for range count {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 3000 {
		pattern := pick(1, "", "(?i)") + pick(1+random.IntN(5), "a", "B", "ks", "é", "(ab|K)", "(?i:b)", "|", "?", "+", "*", "{0,2}", ".", "^", "$", `\b`, `\B`, "(?m)", "(?s)", `[^a]`, `\pL`, `\n`, "{2}", "[aZ]", "\uFFFD")
		reference, err := regexp.Compile(pattern)
		if err != nil {
			continue
		}
		text := pick(60, "a", "A", "b", "B", "ks", "KS", "\u212Aſ", "é", "É", "Z", "@[", "\xFF", " ", "\n", "\n") + "."
		var got, want []int
		for i, line := range strings.Split(text, "\n") {
			if reference.MatchString(line) {
				want = append(want, i+1)
			}
		}
		matcher, _ := newMatcher(pattern, true)
		err = matcher.scan(t.Context(), strings.NewReader(text), func(number int, _ []byte) bool {
			got = append(got, number)
			return true
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q in %q: lines %v, want %v (%v)", pattern, text, got, want, err)
		}
	}
}

func TestAPatternWithTooManyStatesStillMatches(t *testing.T) {
	const pattern = `[a][ab]{14}$`
	random, reference := rand.New(rand.NewPCG(7, 8)), regexp.MustCompile(pattern)
	m, _ := newMatcher(pattern, true)
	quick := m.automata.Get().(*automaton)
	for range 2000 {
		line := make([]byte, 40)
		for i := range line {
			line[i] = "ab"[random.IntN(2)]
		}
		if m.matches(quick, line) != reference.Match(line) {
			t.Fatalf("wrong about %s", line)
		}
	}
	if quick.room > 0 {
		t.Error("the automaton never filled up")
	}
}

func BenchmarkGrepGoSource(b *testing.B) {
	d := openDesk(b, filepath.Join(build.Default.GOROOT, "src"))
	for _, pattern := range []string{"ErrShortWrite", "return", `func \w+Handler\(`, "(?i)deadline exceeded", "TODO|FIXME|XXX", `[A-Z]{12}\d`, `^.{200,}$`, `\b\w+\s\d{5}\b`} {
		b.Run(pattern, func(b *testing.B) {
			for b.Loop() {
				d.call("grep", args{"pattern": pattern, "regex": regexp.QuoteMeta(pattern) != pattern})
			}
		})
	}
}

func BenchmarkGlobGoSource(b *testing.B) {
	d := openDesk(b, filepath.Join(build.Default.GOROOT, "src"))
	for b.Loop() {
		d.call("glob", args{"pattern": "**/*_plan9.go"})
	}
}
