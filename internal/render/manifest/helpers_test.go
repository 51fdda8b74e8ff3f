package manifest

import (
	"testing"
)

// rewrite parses text, lets change edit each object, and returns the result.
func rewrite(text string, change func(*Object)) (string, error) {
	stream, objects, err := Parse([]File{{Name: "in.yaml", Data: []byte(text)}}, func(o *Object, _ Node) (*Object, error) { return o, nil })
	if err != nil {
		return "", err
	}
	for _, o := range objects {
		change(o)
	}
	out, err := stream.Bytes()
	return string(out), err
}

func mustRewrite(t *testing.T, text string, change func(*Object)) string {
	t.Helper()
	out, err := rewrite(text, change)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return out
}

func leaveAlone(*Object) {}

// strip edits as the transformer does.
func strip(o *Object) {
	o.Set("true", "metadata", "labels", "managed")
	o.Delete("spec", "replicas")
}
