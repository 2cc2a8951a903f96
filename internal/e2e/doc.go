// Package e2e tests the whole product as its users meet it: in Chromium, over
// HTTP and on the command line. Only the model is scripted.
package e2e
