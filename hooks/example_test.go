package hooks_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"k8s.io/client-go/rest"

	"github.com/standdown/standdown/hooks"
)

func ExamplePreSync() {
	// This stands for a cluster that the application has not been synced to yet.
	cluster := httptest.NewServer(http.NotFoundHandler())
	defer cluster.Close()

	results, err := hooks.PreSync(context.Background(), &rest.Config{Host: cluster.URL}, hooks.Options{Namespace: "shop", Deployments: []string{"basket"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, r := range results {
		switch {
		case r.Unsafe:
			fmt.Println("do not apply:", r.Summary)
		case r.Reason == hooks.Missing:
			fmt.Println(r.Deployment, "is new:", r.Summary)
		default:
			fmt.Println(r.Deployment, r.Reason)
		}
	}
	// Output: basket is new: does not exist yet, so there is nothing to claim
}
