package agent

import (
	"context"
	"errors"

	"deepagent/internal/thread"
	"deepagent/internal/vfs"
)

// withRecord adds the thread's full transcript to its scratch files. The text is
// made from the log when it is read, so it is never stored a second time.
type withRecord struct {
	vfs.Table
	log Log
	// replaced is State.Replaced. It stands in for the file's size, which only
	// reading the whole log would tell.
	replaced int
}

func (w withRecord) List(ctx context.Context) ([]vfs.Entry, error) {
	entries, err := w.Table.List(ctx)
	if w.replaced > 0 {
		entries = append(entries, vfs.Entry{Path: thread.TranscriptPath, Size: int64(w.replaced)})
	}
	return entries, err
}

func (w withRecord) Read(ctx context.Context, path string) ([]byte, error) {
	if path != thread.TranscriptPath {
		return w.Table.Read(ctx, path)
	}
	events, err := w.log.Path()
	return []byte(thread.FullRecord(events)), err
}

func (w withRecord) Write(ctx context.Context, path string, data []byte) error {
	if path == thread.TranscriptPath {
		return errors.New(path + " is the record of this conversation and cannot be changed. Use another name.")
	}
	return w.Table.Write(ctx, path, data)
}
