package store

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
	"deepagent/internal/vfs"
)

func found(s *Store, query string, limit int) string {
	var ids []string
	for _, chat := range expect.Must(s.Search(ctx, "ann", query, limit)) {
		ids = append(ids, chat.ID)
	}
	return strings.Join(ids, " ")
}

func TestHistoryPagesWithoutGapsOrRepeats(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		var chats []*chat
		for i := range 12 {
			chats = append(chats, newChat(s, "ann", fmt.Sprint(i)))
			expect.OK(do(ctx, s.writer, `UPDATE threads SET active_at = $2 WHERE key = $1`, chats[i].Key, 1+i/4)) // with ties
		}
		newChat(s, "bob", "0")
		chats[0].child()
		expect.OK(s.Pin(ctx, chats[5].Key, true))
		expect.Must(s.Deliver(ctx, Delivery{Thread: chats[1].Thread, Mail: letter("back again")}))

		var seen []string
		for page := expect.Must(s.History(ctx, "ann", false, Cursor{}, 3)); page != nil; {
			for _, chat := range page {
				seen = append(seen, chat.ID)
			}
			last := page[len(page)-1]
			page = expect.Must(s.History(ctx, "ann", false, Cursor{last.ActiveAt, last.Key}, 3))
		}
		expect.Same(t, seen[0], "1")
		expect.Same(t, slices.Sorted(slices.Values(seen)), strings.Fields("0 1 10 11 2 3 4 6 7 8 9"))
		expect.Same(t, expect.Must(s.History(ctx, "ann", true, Cursor{}, 3)), []Thread{chats[5].row()})
		fails(t, errorOf(s.Thread(ctx, "bob", "1")), ErrNotFound)
	})
}

func TestSearch(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		newChat(s, "ann", "french", "Un café à Zürich", "and a croissant")
		newChat(s, "ann", "cjk", "東京都の天気はどうですか", "안녕하세요 세계")
		newChat(s, "ann", "code", "call read_file() OR NOT, it's ПРИВЕТ").child().add(&thread.Said{Text: "subagent"})
		newChat(s, "bob", "private", "café secret")
		named := newChat(s, "ann", "named", "cafeteria")
		named.add(reply("an answer"), &thread.ToolFinished{Text: "output"})
		expect.OK(s.Rename(ctx, named.Key, "Old title"))
		expect.OK(s.Rename(ctx, named.Key, "Budget"))

		for query, want := range map[string]string{
			"caf": "named french", "CAFÉ": "named french", "cafe\u0301": "named french", "zurich caf": "french", "cafe croissant": "",
			"天気": "cjk", "京": "cjk", "か": "cjk", "東京都": "cjk", "東都": "", "하세": "cjk", "прив": "code", "read_f": "code",
			"answer": "named", "budg": "named", "old": "", "output": "", "subagent": "", "secret": "",
			"OR": "code", "NOT call": "code", `it's`: "code", `"call`: "code", "call:* & !(": "code", "call\x00\xff": "code",
			"": "", "*": "", `"`: "", `'); DROP TABLE texts; --`: "", `\`: "", "%": "", "{now} $1": "", strings.Repeat("x y", 1e5): "",
		} {
			if got := found(s, query, 10); got != want {
				t.Errorf("%.30q found %q, want %q", query, got, want)
			}
		}
		expect.Same(t, found(s, "caf", 1), "named")
		expect.Same(t, expect.Must(s.Search(ctx, "ann", "zur", 1))[0].Snippet, Snippet{"Un café à ", "Zür", "ich"})
	})
}

func TestSearchLooksPastLongChats(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		newChat(s, "ann", "old", "needle")
		if s.postgres != nil { // which reads the latest texts in another way than the rest
			expect.OK(do(ctx, s.writer, `INSERT INTO texts (thread, seq, terms) SELECT $1, 0, 'hay' FROM generate_series(1, 10000)`, newChat(s, "ann", "hay").Key))
		}
		newChat(s, "ann", "busy", slices.Repeat([]string{"needle"}, searchPage+1)...)
		expect.Same(t, found(s, "needle", 10), "busy old")
	})
}

func TestTheLongestMessageFitsATsvector(t *testing.T) {
	s := open(t, address(t, "postgres"))
	var long strings.Builder
	for i := 0; long.Len() < 1<<20; i++ {
		fmt.Fprintf(&long, "w%038d ", i)
	}
	newChat(s, "ann", "long", long.String()+"needle")
	expect.Same(t, expect.Must(s.Search(ctx, "ann", "needle", 1))[0].Snippet.Match, "needle")
}

func TestDeleteLeavesNoTrace(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		const word = "xylophonist"
		text := strings.Repeat("filler ", 2000) + word
		kept, gone := newChat(s, "ann", "kept", "stays"), newChat(s, "ann", "gone", text)
		expect.Must(kept.write(Batch{Blobs: map[string][]byte{"shared": []byte("prompt")}}))
		expect.Must(gone.child().write(Batch{Blobs: map[string][]byte{"shared": []byte("prompt"), "own": []byte(text)}}, reply(text)))
		task := Task{Thread: gone.Key, ID: "task", Title: word}
		expect.Must(s.Deliver(ctx, Delivery{Thread: gone.Thread, Mail: letter(word), Files: map[string][]byte{"/a": []byte(text)}, Task: &task}))
		expect.OK(s.Rename(ctx, gone.Key, word))
		for i := range 40 { // makes the index merge its segments
			kept.add(reply(fmt.Sprint("later ", i)))
		}

		expect.OK(s.DeleteThread(ctx, gone.Key))
		fails(t, errorOf(s.ThreadByKey(ctx, "call")), ErrNotFound)
		fails(t, errorOf(gone.write(Batch{}, reply("late"))), ErrLeaseLost)
		fails(t, errorOf(s.Deliver(ctx, Delivery{Thread: gone.Thread, Mail: letter("late")})), ErrNotFound)
		expect.Same(t, expect.Must(all(ctx, s.reader, column[string], `SELECT hash FROM blobs`)), []string{"shared"})
		expect.Same(t, found(s, word, 5)+found(s, "stays", 5), "kept")
		if s.file != "" {
			for _, file := range expect.Must(os.ReadDir(filepath.Dir(s.file))) {
				if bytes.Contains(expect.Must(os.ReadFile(filepath.Join(filepath.Dir(s.file), file.Name()))), []byte(word[1:])) {
					t.Errorf("%s still holds the text", file.Name())
				}
			}
		}
	})
}

func TestChatsThatShareABlobComeAndGoAtOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		var users sync.WaitGroup
		for user := range 4 {
			users.Go(func() {
				for range 10 {
					c := newChat(s, fmt.Sprint(user), "a")
					expect.Must(c.write(Batch{Blobs: map[string][]byte{"a": {1}, "b": {2}}}))
					expect.Must(s.Blob(ctx, c.Key, "a"))
					expect.OK(s.DeleteThread(ctx, c.Key))
				}
			})
		}
		users.Wait()
		expect.Same(t, expect.Must(all(ctx, s.reader, column[string], `SELECT hash FROM blobs`)), nil)
	})
}

func TestAdoptionKeepsBothOfOneName(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		clash := newChat(s, "", "same", "before")
		newChat(s, "", "other")
		own := newChat(s, "ann", "same")
		expect.OK(s.Memories("").Write(ctx, "/notes", []byte("old")))
		expect.OK(s.Memories("ann").Write(ctx, "/notes", []byte("own")))
		expect.OK(s.Adopt(ctx, "ann"))
		expect.Same(t, len(expect.Must(s.History(ctx, "ann", false, Cursor{}, 10))), 3)
		expect.Same(t, expect.Must(s.Thread(ctx, "ann", "same")).Key, own.Key)
		expect.Same(t, found(s, "before", 5), "same-"+clash.Key)
		expect.Same(t, len(expect.Must(s.Memories("ann").List(ctx))), 2)
		expect.Same(t, string(expect.Must(s.Memories("ann").Read(ctx, "/notes"))), "own")
	})
}

func TestFiles(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		c := newChat(s, "ann", "a")
		for _, files := range []Files{s.Memories("ann"), s.Scratch(c.Key)} {
			expect.OK(files.Write(ctx, "/a", []byte("first")))
			expect.OK(files.Write(ctx, "/a", []byte("é\x00\xff")))
			expect.OK(files.Write(ctx, "/B", nil))
			expect.Same(t, expect.Must(files.List(ctx)), []vfs.Entry{{Path: "/B"}, {Path: "/a", Size: 4}})
			expect.Same(t, string(expect.Must(files.Read(ctx, "/a")))+string(expect.Must(files.Read(ctx, "/B"))), "é\x00\xff")
			fails(t, errorOf(s.Memories("bob").Read(ctx, "/a")), fs.ErrNotExist)
			expect.OK(files.Delete(ctx, "/a"))
			fails(t, errorOf(files.Read(ctx, "/a")), fs.ErrNotExist)
		}
		expect.Must(c.write(Batch{Blobs: map[string][]byte{"empty": nil}}))
		fails(t, errorOf(s.Blob(ctx, newChat(s, "bob", "a").Key, "empty")), ErrNotFound)
	})
}

func TestNULAndBadUTF8AreStorable(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		const odd, cleaned = "a\x00b\xffc", "a\uFFFDb\uFFFDc"
		row := Thread{Owner: "ann", ID: odd, Title: odd, Model: odd, Reasoning: odd}
		receipt := expect.Must(s.Deliver(ctx, Delivery{Thread: row, Mail: letter(odd), Files: map[string][]byte{odd: nil}}))
		c := &chat{receipt.Thread, s, *receipt.Lease}
		expect.Must(c.write(Batch{Taken: []string{receipt.Accepted[0].Key}}, receipt.Accepted[0].Body))
		expect.OK(s.Rename(ctx, c.Key, odd))
		expect.OK(s.Configure(ctx, c.Key, row.Settings))
		expect.OK(s.PutTask(ctx, Task{Thread: c.Key, ID: "task", Title: odd, Result: odd}))
		expect.Same(t, expect.Must(s.Thread(ctx, "ann", odd)).Title, cleaned)
		expect.Same(t, expect.Must(s.Task(ctx, "task")).Result, cleaned)
		expect.Same(t, expect.Must(s.Event(ctx, c.Key, 1)).Body.(*thread.Said).Text, "a\x00b\uFFFDc")
		expect.Same(t, expect.Must(s.Account(ctx, odd)), nil)
		for _, err := range []error{errorOf(s.ThreadByKey(ctx, odd)), errorOf(s.Task(ctx, odd)), errorOf(s.Blob(ctx, c.Key, odd)), s.RevokeToken(ctx, odd)} {
			fails(t, err, ErrNotFound)
		}
	})
}
