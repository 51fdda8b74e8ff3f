package controller_test

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/standdown/standdown/controller"
)

func ExampleAddToManager() {
	// Nothing is asked of the cluster until the manager starts.
	mgr, err := manager.New(&rest.Config{Host: "https://cluster.example.com"}, manager.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, selector := range []string{"team in shop", "team in (shop)"} {
		if err := controller.AddToManager(context.Background(), mgr, controller.Options{Selector: selector}); err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println("mgr.Start will now run standdown for", selector)
	}
	// Output:
	// label selector "team in shop": unable to parse requirement: found 'shop' expected: '('
	// mgr.Start will now run standdown for team in (shop)
}
