//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/standdown/standdown/e2e/tools"
	"github.com/standdown/standdown/internal/sample"
)

// A team has 25 documents: a pair, and six other Deployments, eight Services and nine ConfigMaps.
const documentsInTeam = 25

const workloadDetails = `          ports:
            - name: http
              containerPort: 8080
          env:
            - name: LOG_LEVEL
              value: info
            - name: REGION
              value: eu-west
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
`

const configMap = `apiVersion: v1
kind: ConfigMap
metadata:
  name: %s
data:
  LOG_LEVEL: info
  FEATURES: search,checkout,reviews
  app.properties: |
    server.port=8080
    server.shutdown=graceful
    cache.entries=10000
    cache.ttl=300s
    database.url=postgres://db.example.com:5432/shop
    database.pool=20
    queue.url=amqp://queue.example.com:5672/orders
    tracing.endpoint=https://traces.example.com/v1
    tracing.sample=0.05
    retry.attempts=3
    retry.backoff=250ms
`

func team(name string) []string {
	labels := []string{"labels:", "  app.kubernetes.io/part-of: " + name}
	documents := []string{sample.Deployment(name, labels...) + workloadDetails, sample.Rollout(name, labels...)}
	for i := range documentsInTeam - 2 {
		member := fmt.Sprint(name, "-", i)
		switch {
		case i < 6:
			documents = append(documents, sample.Deployment(member, labels...)+workloadDetails)
		case i < 14:
			documents = append(documents, sample.Service(member)+"      targetPort: http\n    - name: metrics\n      port: 9090\n")
		default:
			documents = append(documents, fmt.Sprintf(configMap, member))
		}
	}
	return documents
}

// format is a way to write documents into one file.
type format struct {
	head, between, tail string
	write               func(document string) string
}

var (
	asStream       = format{write: func(document string) string { return "---\n" + document }}
	asList         = format{head: "apiVersion: v1\nkind: List\nitems:\n", write: sample.Item}
	asResourceList = format{
		head:  "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n",
		tail:  "functionConfig:\n  apiVersion: standdown/v1alpha1\n  kind: Standdown\n  spec:\n    hook-image: " + sample.Image + "\n",
		write: sample.Item,
	}
	asJSONList = format{head: `{"apiVersion": "v1", "kind": "List", "items": [`, between: ",\n", tail: "]}\n", write: func(document string) string {
		text, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			panic(err)
		}
		return string(text)
	}}
)

// generate writes the file as it goes, since this process's memory would count towards its children's.
func generate(b *testing.B, f format, documents int) (path string, size int) {
	b.Helper()
	file, err := os.Create(filepath.Join(b.TempDir(), "input.yaml"))
	if err != nil {
		b.Fatal(err)
	}
	write := func(text string) {
		n, err := file.WriteString(text)
		if size += n; err != nil {
			b.Fatal(err)
		}
	}
	before := f.head
	for i := range documents / documentsInTeam {
		for _, document := range team(fmt.Sprint("team", i)) {
			write(before + f.write(document))
			before = f.between
		}
	}
	write(f.tail)
	if err := file.Close(); err != nil {
		b.Fatal(err)
	}
	b.Logf("%d objects, %.1f MB", documents, float64(size)/1e6)
	return file.Name(), size
}

// raceYq gives 10,000 objects to standdown and to yq on stdin, and also reports memory in sizes of the input.
func raceYq(b *testing.B, f format, ours []string, yq ...string) {
	b.Helper()
	file, size := generate(b, f, 10_000)
	first := command("standdown", append([]string{standdown(b)}, ours...)...)
	second := command("yq", append([]string{program(b, tools.Yq)}, yq...)...)
	first.input, second.input = file, file
	race(b, first, second)
	for _, r := range []*runner{first, second} {
		b.ReportMetric(float64(r.peakBytes)/float64(size), r.name+"-sizes")
	}
	first.expectStripped(b, 400)
}

func BenchmarkStream(b *testing.B) {
	raceYq(b, asStream, []string{"render"}, `del(select(.kind == "Deployment").spec.replicas)`)
}

func BenchmarkTenTimesTheStream(b *testing.B) {
	binary := standdown(b)
	largeFile, _ := generate(b, asStream, 100_000)
	smallFile, _ := generate(b, asStream, 10_000)
	large := command("large", binary, "render", largeFile)
	race(b, large, command("small", binary, "render", smallFile))
	large.expectStripped(b, 4000)
}

const stripItems = `del(.items[] | select(.kind == "Deployment").spec.replicas)`

func BenchmarkOneList(b *testing.B) { raceYq(b, asList, []string{"render"}, stripItems) }

func BenchmarkOneListInJSON(b *testing.B) {
	raceYq(b, asJSONList, []string{"render"}, "--input-format=json", "--output-format=json", stripItems)
}

// The function also adds hooks and results, which yq is spared.
func BenchmarkResourceList(b *testing.B) { raceYq(b, asResourceList, nil, stripItems) }

func BenchmarkKustomization(b *testing.B) {
	files := sample.Files{"kustomization.yaml": "namespace: shop\nimages:\n  - {name: registry.example.com/app, newTag: '2'}\nresources:\n"}
	for i := range 1000 / documentsInTeam {
		name := fmt.Sprint("team", i)
		files[name+".yaml"] = sample.Join(team(name)...)
		files["kustomization.yaml"] += "  - " + name + ".yaml\n"
	}
	dir := files.Write(b)
	ours := command("standdown", standdown(b), "render", dir)
	race(b, ours, command("kustomize", program(b, tools.Kustomize), "build", dir))
	ours.expectStripped(b, 40)
}

func BenchmarkStartUp(b *testing.B) {
	file := filepath.Join(sample.Files{"pair.yaml": sample.Pair("shop")}.Write(b), "pair.yaml")
	ours := command("standdown", standdown(b), "render", file)
	race(b, ours, command("helm", program(b, tools.Helm3), "version"))
	ours.expectStripped(b, 1)
}
