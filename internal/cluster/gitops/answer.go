package gitops

// Answer keeps "could not tell" apart from "no".
type Answer int

// The answers are ordered so that And is the lesser of two, Or the greater, and Not the negative.
const (
	No      Answer = -1
	Unknown Answer = 0
	Yes     Answer = 1
)

func (a Answer) String() string { return [...]string{"no", "unknown", "yes"}[a+1] }

// And is No if either answer is, and Yes only if both are.
func (a Answer) And(b Answer) Answer { return min(a, b) }

// Or is Yes if either answer is, and No only if both are.
func (a Answer) Or(b Answer) Answer { return max(a, b) }

// Not swaps Yes and No.
func (a Answer) Not() Answer { return -a }

func yesIf(fact bool) Answer {
	if fact {
		return Yes
	}
	return No
}
