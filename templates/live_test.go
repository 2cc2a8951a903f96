package templates

import (
	"testing"

	"deepagent/internal/thread"
)

func TestAWaitWithoutAStartShowsNoClock(t *testing.T) {
	running := thread.NewTranscript([]thread.Event{{Seq: 1, Body: &thread.RunStarted{Run: "run"}}})
	got, _ := activityOf(running, thread.Draft{Wait: thread.Wait{For: "Number 1 in the queue"}})
	if want := (Activity{Words: "Number 1 in the queue", Busy: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
