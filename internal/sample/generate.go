package sample

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"sigs.k8s.io/yaml"
)

// Stream is a generated stream, and what is known of it without parsing it.
type Stream struct {
	Text string
	// Untouched are the documents that no render may change.
	Untouched []string
	// Managed names the managed pairs. A Deployment and its Rollout have one name.
	Managed map[string]bool
}

// Generate makes a stream of pairs and bystanders, spelt in the many ways that YAML allows.
func Generate(seed uint64) Stream {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	s := Stream{Managed: map[string]bool{}}
	var documents []string
	for i := range 1 + g.IntN(6) {
		name := fmt.Sprint("app", i)
		deployment, rollout := g.decorate(Deployment(name)), Rollout(name)
		switch g.IntN(4) {
		case 0:
			bystanders := []string{g.respell(deployment), g.respell(Service(name))}
			s.Untouched, documents = append(s.Untouched, bystanders...), append(documents, bystanders...)
			continue
		case 1:
			rollout = With(rollout, "progressively", "never")
		default:
			s.Managed[name] = true
		}
		if g.IntN(4) == 0 {
			if strings.Contains(deployment, "&count") {
				rollout = With(rollout, "replicas: 5", "replicas: *count")
			}
			documents = append(documents, "apiVersion: v1\nkind: List\nitems:\n"+Item(deployment)+Item(rollout))
		} else {
			documents = append(documents, g.respell(deployment), g.respell(rollout))
		}
	}
	g.Shuffle(len(documents), func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
	s.Text = g.pick("", "---\n", "# head\n---\n")
	for i, document := range documents {
		if i > 0 {
			s.Text += g.pick("---\n", "--- # next\n", "...\n---\n", "---\n# empty\n---\n", "---  \r\n")
		}
		s.Text += document
	}
	s.Text += g.pick("", "---\n", "...\n", "---")
	if s.Text[0] == '{' {
		// Argo CD takes such a stream for JSON, and then cannot read an end marker.
		s.Text = "---\n" + s.Text
	}
	return s
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) decorate(deployment string) string {
	deployment = With(deployment, "  replicas: 5\n", g.pick(
		"  replicas: 5\n", "  # why\n  replicas: 5 # five\n", "  replicas: &count 5\n", "  replicas: 2\n  'replicas': 5\n",
		"  <<: {replicas: 5, minReadySeconds: 3}\n", "  <<: [{replicas: 1}]\n  replicas: 0x5\n",
	))
	if g.IntN(3) == 0 {
		deployment = With(deployment, "spec:\n", "  labels: &labels {tier: web}\nspec:\n", "      labels:\n", "      labels:\n        <<: *labels\n")
	}
	deployment = With(deployment, "\nspec:\n", "\n"+g.pick("", "  annotations:\n", "  annotations: {}\n", "  annotations:\n    note: >\n      folded\n        ---\n      text\n")+"spec:\n")
	return deployment + "          args:\n            - " + g.pick(`"yes"`, "'0755'", "12:30", "|\n              replicas: 9\n              ---", "é😀", `"a\tb"`) + "\n"
}

func (g generator) respell(document string) string {
	switch g.IntN(5) {
	case 0:
		return strings.ReplaceAll(document, "\n", "\r\n")
	case 1:
		asJSON, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			panic(err)
		}
		return g.pick("", "# flow\n") + string(asJSON) + "\n"
	default:
		return document
	}
}

// Item turns a document into an element of a List's items.
func Item(document string) string {
	return "- " + strings.ReplaceAll(strings.TrimSuffix(document, "\n"), "\n", "\n  ") + "\n"
}
