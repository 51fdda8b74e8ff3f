package audit

import (
	"fmt"
	"strings"
)

// fault is something that is wrong with a pair, or not known, whatever its state is. The zero value is none.
type fault struct {
	// what is the start of a sentence, and remedy the next step if the pair needs one.
	what, remedy string
	// note replaces the sentence that is made of those two.
	note string
}

func (f fault) String() string {
	switch {
	case f.note != "" || f.what == "":
		return f.note
	case f.remedy == "":
		return f.what + "."
	default:
		return f.what + "; " + f.remedy + "."
	}
}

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
		if text == "" {
			continue
		}
		if len(n.about[text]) == 0 {
			n.texts = append(n.texts, text)
		}
		n.about[text] = append(n.about[text], p.Namespace+"/"+p.Deployment)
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
