package audit

import (
	"fmt"
	"strings"
)

// mostNamed is how many pairs a note names before it counts the rest.
const mostNamed = 3

// noteSet says each sentence once, however many pairs it is about.
type noteSet struct {
	texts []string
	about map[string][]string
}

func (n *noteSet) add(p Pair, texts ...string) {
	if n.about == nil {
		n.about = map[string][]string{}
	}
	for _, text := range texts {
		if n.about[text] = append(n.about[text], p.Namespace+"/"+p.Deployment); len(n.about[text]) == 1 {
			n.texts = append(n.texts, text)
		}
	}
}

func (n *noteSet) lines() (lines []string) {
	for _, text := range n.texts {
		pairs := n.about[text]
		names := strings.Join(pairs[:min(len(pairs), mostNamed)], ", ")
		if len(pairs) > mostNamed {
			names += fmt.Sprintf(" and %d more", len(pairs)-mostNamed)
		}
		lines = append(lines, names+": "+text)
	}
	return lines
}
