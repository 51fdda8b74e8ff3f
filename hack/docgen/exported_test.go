package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestNothingIsExportedThatTheGoldenFileLacks(t *testing.T) {
	golden, err := os.ReadFile("surface.golden")
	if err != nil {
		t.Fatal(err)
	}
	var p pins
	if err := p.addExported("../.."); err != nil {
		t.Fatal(err)
	}
	pinned := slices.Collect(strings.Lines(string(golden)))
	for _, line := range p {
		if !slices.Contains(pinned, line) {
			t.Errorf("%s is new; unexport it, or run `make generate` to promise it for good", strings.TrimSpace(line))
		}
	}
}

func TestEveryKindOfExportIsFound(t *testing.T) {
	const source = `package a
const One, two = 1, 2
var Three int
type Box[T any] struct { Size, weight int; *other.Lid }
type Opener interface { Open() }
type hidden struct { Field int }
func (*Box[T]) Close() {}
func (hidden) Method() {}
func New() { var Local int }
`
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{
		"new/a/a.go": {Data: []byte(source)}, "new/a/b_test.go": {Data: []byte("package a\nfunc TestB() {}")},
		"internal/a.go": {Data: []byte(source)}, "module/a.go": {Data: []byte(source)}, "module/go.mod": {},
		"cmd/main.go": {Data: []byte("package main\nfunc Run() {}")},
	}); err != nil {
		t.Fatal(err)
	}
	var p pins
	err := p.addExported(root)
	slices.Sort(p)
	got := strings.Join(strings.Fields(strings.ReplaceAll(strings.Join(p, ""), "export new/a.", "")), " ")
	if want := "Box Box.Close Box.Lid Box.Size New One Opener Opener.Open Three"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
