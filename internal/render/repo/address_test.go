package repo

import "testing"

func TestARepositoryHasOneKeyHoweverItIsSpelt(t *testing.T) {
	repositories := [][]string{
		{
			"https://acme@dev.azure.com/acme/My%20Shop/_git/ops", "git@ssh.dev.azure.com:v3/acme/My%20Shop/ops", "ssh://git@ssh.dev.azure.com/v3/acme/My%20Shop/ops",
			"https://acme.visualstudio.com/DefaultCollection/My%20Shop/_git/ops", "acme@vs-ssh.visualstudio.com:v3/acme/My%20Shop/ops",
		},
		{"https://dev.azure.com/acme/_git/ops", "git@ssh.dev.azure.com:v3/acme/ops/ops", "https://acme.visualstudio.com/_git/ops"},
		{"https://github.com/acme/ops", "git@github.com:acme/ops.git", "ssh://git@ssh.github.com:443/acme/ops.git", "https://www.github.com/Acme/ops/"},
		{"https://gitlab.com/acme/ops.git", "ssh://git@altssh.gitlab.com:443/acme/ops.git"},
		{"https://git.example.com/scm/acme/ops.git", "https://git.example.com/bitbucket/scm/acme/ops.git", "ssh://git@git.example.com:7999/acme/ops.git"},
		{"https://git.example.com/acme/ops-old.git"},
	}
	keys := map[string]bool{}
	for _, addresses := range repositories {
		want := urlKey(addresses[0])
		keys[want] = true
		for _, address := range addresses {
			if got := urlKey(address); got != want {
				t.Errorf("%s: got %s, want %s", address, got, want)
			}
		}
	}
	if len(keys) != len(repositories) {
		t.Errorf("some repositories share a key: %v", keys)
	}
}
