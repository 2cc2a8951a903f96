package todo

import "testing"

func TestAListIsReplacedEvenByAnEmptyOne(t *testing.T) {
	for list, want := range map[string]string{`[]`: "0 of 0 done", `[{"content":"a","status":"completed"},{"content":"b","status":"pending"}]`: "1 of 2 done"} {
		action, err := Tool().Plan(t.Context(), nil, []byte(`{"todos":`+list+`}`))
		if err != nil {
			t.Fatal(err)
		}
		if result, err := action.Run(t.Context()); err != nil || result.Todos == nil || result.View.Summary != want {
			t.Errorf("%s: got %+v, %v", list, result, err)
		}
	}
}
