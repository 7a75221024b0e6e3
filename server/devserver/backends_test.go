package devserver_test

import (
	"testing"

	"github.com/tabstep/tabstep/server/devserver"
)

// backends start a server with rows 1 (done) and 2 (not done) in todos. The postgres build tag adds one.
var backends = map[string]func(*testing.T, devserver.Config) *harness{"sqlite": startTodos}

func onEachBackend(t *testing.T, config devserver.Config, test func(*testing.T, *harness)) {
	for name, start := range backends {
		t.Run(name, func(t *testing.T) { test(t, start(t, config)) })
	}
}
