package gitops

import "github.com/standdown/standdown/internal/argocd"

// Settings is what one argocd-cm ignores.
type Settings struct {
	rules []argocd.IgnoreRule
	// Unread says why it is not known.
	Unread error
}

// ParseSettings reads the data of argocd-cm.
func ParseSettings(data map[string]string) Settings {
	rules, err := argocd.SettingsRules(data)
	return Settings{rules, err}
}
