package manifest

import "testing"

func TestJSONIsTheObjectAsArgoCDDecodesIt(t *testing.T) {
	const want = `{"a":true,"b":"x\n y\n","kind":"A"}`
	for _, text := range []string{
		"kind: A\r\na: yes\r\nb: >\r\n  x\r\n   y",
		"kind: List\nitems:\n- kind: B\n- kind: A\n  a: yes\n  b: >\n    x\n     y\n",
		"kind: List\nitems:\n- &b {kind: B, a: yes}\n- kind: List\n  items:\n  - {<<: *b, kind: A, b: \"x\\n y\\n\"}\n",
		"{\"kind\": \"List\", \"items\": [\n\t{\"kind\": \"B\"},\n\t" + want + "]}",
	} {
		var got []byte
		var err error
		mustRewrite(t, text, func(o *Object) { got, err = o.JSON() })
		if err != nil || string(got) != want {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}
