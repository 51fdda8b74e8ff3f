// Package e2e has the stories: tests of the standdown binary against real servers. Files and tests
// start with the part that they are about. Package scene says how to write one.
package e2e

import (
	"os"
	"testing"

	"github.com/standdown/standdown/e2e/scene"
)

func TestMain(m *testing.M) { os.Exit(scene.Main(m)) }
