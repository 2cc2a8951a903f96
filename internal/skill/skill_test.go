package skill

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func tree(t testing.TB, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func document(name, description string) string {
	return "---\nname: " + name + "\ndescription: " + description + "\n---\n\nBody.\n"
}

var writtenForms = map[string]string{
	document("tea", "Use when: brewing"):                                                    "Use when: brewing",
	document("tea", `"Say \"hi\""`):                                                         `Say "hi"`,
	document("tea", `"Say "hi" twice"`):                                                     `Say "hi" twice`,
	document("tea", "Triage bug #12"):                                                       "Triage bug #12",
	document("tea", "Brews # a note"):                                                       "Brews",
	document("tea", "[beta] Brews"):                                                         "[beta] Brews",
	document("tea", `{"for": "tea"}`):                                                       `{"for": "tea"}`,
	document("tea", "`tea` helper"):                                                         "`tea` helper",
	document("tea", ">-\n  One\n  two: three"):                                              "One two: three",
	document("tea", "|\n  One\n  ---\n  two\nargument-hint: [x] or y"):                      "One --- two",
	document("tea", "One and\nthen two"):                                                    "One and then two",
	document("Tea", "Brews\nallowed-tools:\n\t- a\nmetadata: {name: no}"):                   "Brews",
	"---\nmetadata:\n  description: no\ndescription: A: b\n---\nBody.":                      "A: b",
	"\ufeff\r\n--- \r\nName:tea\r\nDescription:Brews \r\n---\t\r\n \r\nBody. \r\n":          "Brews",
	"\xff\xfe" + strings.Join(strings.Split(document("tea", "Brews"), ""), "\x00") + "\x00": "Brews",
}

func TestFrontmatterAsPeopleWriteIt(t *testing.T) {
	for text, want := range writtenForms {
		set := Load([]string{tree(t, map[string]string{"tea/SKILL.md": text})})
		if skill, _ := set.Find("tea"); skill.Description != want || skill.Body != "Body." {
			t.Errorf("%q gave %+v", text, set)
		}
	}
}

func TestSourcesAndClashes(t *testing.T) {
	root := tree(t, map[string]string{
		"many/zed/SKILL.md":             document("../My Zed", "First"),
		"many/README.md":                "not a skill",
		"many/assets/logo.svg":          "",
		"one/skill.md":                  document("jam", "Own folder"),
		"one/example/SKILL.md":          document("example", "Part of jam"),
		".claude/skills/other/SKILL.md": document("my-zed", "Second"),
	})
	at := func(name string) string { return filepath.Join(root, name) }
	set := Load(append([]string{at("many"), at("one"), at("many/zed"), at("missing"), at("many/README.md")}, Discover(root, "")...))
	if got := set.Listing(1000); got != "- jam: Own folder\n- my-zed: First" {
		t.Errorf("listing: %q", got)
	}
	if len(set.Skipped) != 1 || set.Skipped[0].File != at(".claude/skills/other/SKILL.md") || !strings.Contains(set.Skipped[0].Reason, at("many/zed")) {
		t.Errorf("skipped: %v", set.Skipped)
	}
	if skill, _ := set.Find("/My Zed"); skill.Dir != at("many/zed") {
		t.Errorf("found %+v", skill)
	}
	for _, name := range []string{"missing", "many", "many/assets/SKILL.md", "one/skill.md", ".agents/skills"} {
		if !slices.Contains(set.Watched(), at(name)) {
			t.Errorf("%s is not watched", name)
		}
	}
}

func TestSkippedSkillsSayWhy(t *testing.T) {
	for _, c := range []struct{ file, text, reason string }{
		{"SKILL.md", "# Just a title", "--- lines"},
		{"SKILL.md", "---\nname: a\n", "closing"},
		{"SKILL.md", "---\nname: a\n---\n", "no description"},
		{"SKILL.md", document("a", strings.Repeat("x", 1<<20)), "1 MB"},
		{"SKILL.md", document("a", "caf\xe9"), "UTF-8"},
		{"SKILL.md.txt", document("a", "b"), "named SKILL.md"},
	} {
		root := tree(t, map[string]string{"bad/" + c.file: c.text, "good/SKILL.md": document("good", "Loads")})
		set := Load([]string{root})
		if len(set.Skills) != 1 || len(set.Skipped) != 1 || set.Skipped[0].File != filepath.Join(root, "bad", c.file) || !strings.Contains(set.Skipped[0].Reason, c.reason) {
			t.Errorf("want %q, got %v", c.reason, set.Skipped)
		}
	}
}

func TestFiles(t *testing.T) {
	files := map[string]string{"SKILL.md": document("a", "b"), "z.md": "", ".env": "", "node_modules/x": ""}
	for i := range 60 {
		files[fmt.Sprintf("refs/%02d.md", i)] = ""
	}
	got := Load([]string{tree(t, files)}).Skills[0].Files()
	if len(got) != 50 || got[0] != "z.md" || got[1] != "refs/00.md" {
		t.Errorf("got %v", got)
	}
}

func TestListingGivesWayInOrder(t *testing.T) {
	set := Set{Skills: []Skill{{Name: "alpha-skill", Description: strings.Repeat("x", 40)}, {Name: "beta-skill", Description: "Short"}}}
	for budget, want := range map[int]string{
		75: "- alpha-skill: " + strings.Repeat("x", 40) + "\n- beta-skill: Short",
		68: "- alpha-skill: " + strings.Repeat("x", 30) + "…\n- beta-skill: Short",
		50: "- alpha-skill\n- beta-skill",
		25: "- alpha-skill\n(1 more)",
		3:  "",
	} {
		if got := set.Listing(budget); got != want {
			t.Errorf("in %d bytes: %q", budget, got)
		}
	}
}

func TestListingNeverExceedsItsBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var set Set
		for i := range random.IntN(20) {
			set.Skills = append(set.Skills, Skill{Name: fmt.Sprint("s", i), Description: strings.Repeat([]string{"a", "é ", "茶"}[random.IntN(3)], 1+random.IntN(80))})
		}
		budget := random.IntN(1500)
		if got := set.Listing(budget); len(got) > budget || !utf8.ValidString(got) {
			t.Fatalf("in %d bytes: %q", budget, got)
		}
	}
}

func FuzzFrontmatter(f *testing.F) {
	for text := range writtenForms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		skill, err := parse(text, "folder")
		if err != nil {
			return
		}
		if !filepath.IsLocal(skill.Name) || strings.ContainsAny(skill.Name, "/\\ \n") || slug(skill.Name) != skill.Name {
			t.Errorf("unusable name %q", skill.Name)
		}
		if strings.Contains(skill.Description, "\n") || utf8.RuneCountInString(skill.Description) > longestDescription || len(skill.Body) > len(text) {
			t.Errorf("got %+v", skill)
		}
	})
}

func BenchmarkLoad200(b *testing.B) {
	files := map[string]string{}
	for i := range 200 {
		name := fmt.Sprint("skill-", i)
		files[name+"/SKILL.md"] = document(name, strings.Repeat("Does a thing. ", 20)) + strings.Repeat("A line of instructions.\n", 300)
	}
	sources := []string{tree(b, files)}
	for b.Loop() {
		if set := Load(sources); len(set.Skills) != 200 || set.Listing(8000) == "" {
			b.Fatal(set.Skipped)
		}
	}
}
