package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/standdown/standdown/internal/cluster/move"
	"github.com/standdown/standdown/internal/cluster/plan"
)

func TestAMoveIsRedrawnOnATerminalAndPlainElsewhere(t *testing.T) {
	pools := []move.Pool{{Name: "Deployment web", Pool: plan.Pool{Size: 3, Available: 3}}, {Name: "Rollout web", Pool: plan.Pool{Size: 2, Available: 1}}}
	const frame = "Deployment web     3/3 ███\nRollout web        1/2 █░\nwaiting for pods\n\x1b[3A\x1b[J"
	for width, want := range map[int]string{
		0:  "waiting for pods: Deployment web has 3 of 3 available, Rollout web has 1 of 2 available\ndone\n",
		80: frame + frame + "done\n",
	} {
		var out strings.Builder
		display := newMoveDisplay(&out, &out)
		display.width = width
		display.Waiting(pools, "pods")
		display.Waiting(pools, "pods")
		display.Did("done")
		if got := regexp.MustCompile(` \(\w+\)`).ReplaceAllString(out.String(), ""); got != want {
			t.Errorf("width %d: got %q, want %q", width, got, want)
		}
	}
}
