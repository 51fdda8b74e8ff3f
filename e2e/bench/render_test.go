//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

func stream(b *testing.B, documents int) string {
	b.Helper()
	file, err := os.Create(filepath.Join(b.TempDir(), "stream.yaml"))
	if err != nil {
		b.Fatal(err)
	}
	size := 0
	for i := range documents / documentsInTeam {
		n, err := file.WriteString("---\n" + sample.Join(team(fmt.Sprint("team", i))...))
		if size += n; err != nil {
			b.Fatal(err)
		}
	}
	if err := file.Close(); err != nil {
		b.Fatal(err)
	}
	b.Logf("%d documents, %.1f MB", documents, float64(size)/1e6)
	return file.Name()
}

func BenchmarkStream(b *testing.B) {
	file := stream(b, 10_000)
	ours := command("standdown", standdown(b), "render", file)
	race(b, ours, command("yq", program(b, tools.Yq), `del(select(.kind == "Deployment").spec.replicas)`, file))
	ours.expectStripped(b, 400)
}

func BenchmarkTenTimesTheStream(b *testing.B) {
	binary := standdown(b)
	large := command("large", binary, "render", stream(b, 100_000))
	race(b, large, command("small", binary, "render", stream(b, 10_000)))
	large.expectStripped(b, 4000)
}

// One document cannot be parsed in parts, so this is the worst case for memory.
func BenchmarkOneList(b *testing.B) {
	list := "apiVersion: v1\nkind: List\nitems:\n"
	for i := range 1000 / documentsInTeam {
		for _, document := range team(fmt.Sprint("team", i)) {
			list += sample.Item(document)
		}
	}
	b.Logf("1000 items, %.2f MB", float64(len(list))/1e6)
	file := filepath.Join(sample.Files{"list.yaml": list}.Write(b), "list.yaml")
	ours := command("standdown", standdown(b), "render", file)
	race(b, ours, command("yq", program(b, tools.Yq), `del(.items[] | select(.kind == "Deployment").spec.replicas)`, file))
	ours.expectStripped(b, 40)
}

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

func BenchmarkChart(b *testing.B) {
	for _, helm := range []tools.Program{tools.Helm3, tools.Helm4} {
		for _, objects := range []int{25, 1000} {
			b.Run(fmt.Sprint(helm.Name, "/", objects), func(b *testing.B) {
				files := sample.Files{"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "values.yaml": "replicas: 5\n"}
				for i := range objects / documentsInTeam {
					template := sample.Join(team(fmt.Sprint("{{ .Release.Name }}-", i))...)
					files[fmt.Sprint("templates/", i, ".yaml")] = strings.ReplaceAll(template, "replicas: 5", "replicas: {{ .Values.replicas }}")
				}
				dir, path := files.Write(b), program(b, helm)
				ours := command("standdown", standdown(b), "render", dir)
				b.Setenv("PATH", filepath.Dir(path)+string(os.PathListSeparator)+os.Getenv("PATH"))
				race(b, ours, command("helm", path, "template", dir))
				ours.expectStripped(b, objects/documentsInTeam)
			})
		}
	}
}

func BenchmarkStartUp(b *testing.B) {
	file := filepath.Join(sample.Files{"pair.yaml": sample.Pair("shop")}.Write(b), "pair.yaml")
	for _, helm := range []tools.Program{tools.Helm3, tools.Helm4} {
		b.Run(helm.Name, func(b *testing.B) {
			ours := command("standdown", standdown(b), "render", file)
			race(b, ours, command("helm", program(b, helm), "version"))
			ours.expectStripped(b, 1)
		})
	}
}
