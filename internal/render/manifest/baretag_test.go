package manifest

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestAnEditKeepsTheMeaningOfABareTag(t *testing.T) {
	const text = "kind: A\r\ndrop: 1\r\n! 1: key\r\né: [! 8080, 80, ! true, &a ! 1.5, *a, ! &b null]\r\nempty: !\r\nnext: !\r\n  7\r\ntext: wow! 5\r\nnumber: 5 # ! 5\r\n"
	edited := mustRewrite(t, text, func(o *Object) { o.Delete("drop") })
	got, err := yaml.YAMLToJSON([]byte(edited))
	want, _ := yaml.YAMLToJSON([]byte(strings.Replace(text, "drop: 1\r\n", "", 1)))
	if err != nil || string(got) != string(want) || !strings.Contains(string(got), `["8080",80,"true"`) {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
