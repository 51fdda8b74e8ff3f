package gitops

// Answer keeps "could not tell" apart from "no".
type Answer int

// The answers are ordered so that "and" is the least, "or" the greatest, and "not" the negative.
const (
	No      Answer = -1
	Unknown Answer = 0
	Yes     Answer = 1
)

func (a Answer) String() string { return [...]string{"no", "unknown", "yes"}[a+1] }

func is(known bool) Answer {
	if known {
		return Yes
	}
	return No
}

func and(a, b Answer) Answer { return min(a, b) }
func or(a, b Answer) Answer  { return max(a, b) }
func not(a Answer) Answer    { return -a }
