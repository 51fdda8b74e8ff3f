package pair

import (
	"fmt"
	"strconv"
	"strings"
)

// Direction is the way in which capacity moves.
type Direction string

// The directions, named for their commands.
const (
	Handover Direction = "handover"
	Handback Direction = "handback"
)

// Move is what handover and handback keep in AnnotationHold, so that they can resume.
type Move struct {
	Direction Direction `json:"direction"`
	Replicas  int32     `json:"replicas"`
}

func (m Move) String() string { return fmt.Sprintf("%s:%d", m.Direction, m.Replicas) }

// ParseMove reads a hold. Any other value is a hold that a person set.
func ParseMove(hold string) (Move, bool) {
	word, count, _ := strings.Cut(hold, ":")
	direction := Direction(word)
	replicas, err := strconv.ParseInt(count, 10, 32)
	if err != nil || replicas < 0 || (direction != Handover && direction != Handback) {
		return Move{}, false
	}
	return Move{Direction: direction, Replicas: int32(replicas)}, true
}
