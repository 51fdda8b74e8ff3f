package bed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// change is one write to a pod or a Service.
type change struct {
	object client.Object
	gone   bool
}

// revision is etcd's, which orders writes of different kinds.
func revision(o client.Object) int {
	number, _ := strconv.Atoi(o.GetResourceVersion())
	return number
}

// history has every change to a namespace's pods and Services.
type history struct {
	mu      sync.Mutex
	changes []change
}

// pretendTraffic sends one imaginary request to each of the Service's pods after every change.
func (b *Bed) pretendTraffic(ctx context.Context, service client.ObjectKey) (CountAnswers, error) {
	h := &history{}
	factory := informers.NewSharedInformerFactoryWithOptions(b.Clientset, 0, informers.WithNamespace(service.Namespace))
	for _, informer := range []cache.SharedIndexInformer{factory.Core().V1().Pods().Informer(), factory.Core().V1().Services().Informer()} {
		if _, err := informer.AddEventHandler(onChange(h.add)); err != nil {
			return nil, err
		}
	}
	factory.Start(ctx.Done())

	var start int
	if err := patiently(ctx, func() error {
		changes, err := h.upToNow(ctx, b.Client, service)
		if err != nil {
			return err
		}
		start = revision(changes[len(changes)-1].object)
		if replay(changes, service.Name, start).Failed > 0 {
			return fmt.Errorf("the Service %s selects no ready pod", service)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return func() (Answers, error) {
		changes, err := h.upToNow(ctx, b.Client, service)
		return replay(changes, service.Name, start), err
	}, nil
}

// onChange has an informer report every kind of event to one function.
func onChange(handle func(change)) cache.ResourceEventHandler {
	report := func(object any, gone bool) {
		if last, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = last.Obj
		}
		if o, ok := object.(client.Object); ok {
			handle(change{object: o, gone: gone})
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { report(object, false) },
		UpdateFunc: func(_, object any) { report(object, false) },
		DeleteFunc: func(object any) { report(object, true) },
	}
}

func (h *history) add(c change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changes = append(h.changes, c)
}

// upToNow waits until both watches have caught up with the API server, and returns the changes in order.
func (h *history) upToNow(ctx context.Context, c client.Client, service client.ObjectKey) (changes []change, err error) {
	var pods corev1.PodList
	var services corev1.ServiceList
	within := client.InNamespace(service.Namespace)
	if err := errors.Join(c.List(ctx, &pods, within), c.List(ctx, &services, within)); err != nil {
		return nil, err
	}
	var current []client.Object
	for i := range pods.Items {
		current = append(current, &pods.Items[i])
	}
	for i := range services.Items {
		current = append(current, &services.Items[i])
	}
	err = patiently(ctx, func() error {
		h.mu.Lock()
		changes = slices.Clone(h.changes)
		h.mu.Unlock()
		if len(changes) == 0 {
			return fmt.Errorf("there is no Service %s", service)
		}
		for _, o := range current {
			if !slices.ContainsFunc(changes, func(c change) bool { return c.object.GetUID() == o.GetUID() && revision(c.object) >= revision(o) }) {
				return fmt.Errorf("the watch has not seen the last write to %s", o.GetName())
			}
		}
		return nil
	})
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(revision(a.object), revision(b.object)) })
	return changes, err
}

// replay counts who would have answered for a Service after each change from a revision on.
func replay(changes []change, service string, from int) Answers {
	answers := Answers{ByTag: map[string]int{}}
	pods := map[string]*corev1.Pod{}
	var selector map[string]string
	for _, c := range changes {
		switch o := c.object.(type) {
		case *corev1.Pod:
			pods[o.Name] = o
			if c.gone {
				delete(pods, o.Name)
			}
		case *corev1.Service:
			if o.Name != service {
				break
			}
			selector = o.Spec.Selector
			if c.gone {
				selector = nil
			}
		}
		if revision(c.object) < from {
			continue
		}
		answered := false
		for _, pod := range pods {
			if len(selector) > 0 && Serving(pod) && labels.SelectorFromSet(selector).Matches(labels.Set(pod.Labels)) {
				answers.ByTag[Tag(pod)]++
				answered = true
			}
		}
		if !answered {
			answers.fail(fmt.Sprintf("after a write to %s, no ready pod had the labels %v", c.object.GetName(), selector))
		}
	}
	return answers
}
