package paste

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestAShellReadsEveryWordAsItWasGiven(t *testing.T) {
	flags := []string{"--context=arn:aws:eks/prod", "--kubeconfig=/My Files/it's", "--user=$(id); *", "--as=a\\b \"c\"", ""}
	command := Commands{Program: `printf '%s\n'`, Flags: flags}.Standdown("shop", "drain", "web")
	output, err := exec.CommandContext(t.Context(), "sh", "-c", strings.Trim(command, "`")).Output()
	got := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if want := append([]string{"drain", "web", "-n", "shop"}, flags...); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%s gave %q, %v; want %q", command, got, err, want)
	}
}
