// Package expect is the few assertions that the tests share.
package expect

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

// Patience only bounds a test that is going to fail.
const Patience = 2 * time.Minute

// NoError ends the test on an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// OK panics on an error. It is for set-up that has no test at hand.
func OK(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is OK for a call that returns a value.
func Must[T any](value T, err error) T {
	OK(err)
	return value
}

// Same compares two values deeply.
func Same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// Has checks that a text holds each of the parts. For tables, a part that
// starts with "!" is one that it must lack.
func Has(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if unwanted, negated := strings.CutPrefix(part, "!"); negated {
			Lacks(t, text, unwanted)
		} else if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// Lacks checks that a text holds none of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.3000s", part, text)
		}
	}
}

// Eventually waits for something that sends no signal.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	tick, deadline := time.Tick(10*time.Millisecond), time.After(Patience)
	for !holds() {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}
