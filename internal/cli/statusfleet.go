package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/standdown/standdown/internal/cluster/audit"
)

// clustersAtOnce bounds the memory, since each cluster's Deployments are listed.
const clustersAtOnce = 16

// statusSource is one cluster or several.
type statusSource interface {
	read(context.Context) (audit.Audit, error)
	noPairs() string
}

// fleetReader audits several contexts.
type fleetReader []fleetMember

type fleetMember struct {
	context string
	reader  *statusReader
	// unusable says why the kubeconfig gives no way to reach it.
	unusable error
}

func (c *statusCommand) newSource() (statusSource, error) {
	selector, err := labels.Parse(c.selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	if !c.severalContexts() {
		return c.newReader(c.kube, selector, pasteLike(c.Command))
	}
	contexts, err := c.chosenContexts()
	if err != nil {
		return nil, err
	}
	var fleet fleetReader
	for _, name := range contexts {
		kube, commands := *c.kube, pasteLike(c.Command)
		kube.overrides.CurrentContext = name
		commands.Flags = append(commands.Flags, "--context="+name)
		member := fleetMember{context: name}
		member.reader, member.unusable = c.newReader(&kube, selector, commands)
		fleet = append(fleet, member)
	}
	return fleet, nil
}

func (c *statusCommand) severalContexts() bool { return c.allContexts || c.Flags().Changed("contexts") }

// chosenContexts are sorted, and name none twice.
func (c *statusCommand) chosenContexts() ([]string, error) {
	for _, name := range []string{"cluster", "server", "user"} {
		if c.Flags().Changed(name) {
			return nil, fmt.Errorf("--%s would apply to every context; leave it out", name)
		}
	}
	if !c.allContexts {
		// An empty name would stand for the current context.
		if len(c.contexts) == 0 || slices.Contains(c.contexts, "") {
			return nil, errors.New("--contexts has an empty name")
		}
		return slices.Compact(slices.Sorted(slices.Values(c.contexts))), nil
	}
	kubeconfig, err := c.kube.loader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if len(kubeconfig.Contexts) == 0 {
		return nil, errors.New("the kubeconfig has no context; set KUBECONFIG or pass --kubeconfig")
	}
	return slices.Sorted(maps.Keys(kubeconfig.Contexts)), nil
}

func (f fleetReader) read(ctx context.Context) (audit.Audit, error) {
	audits, failures := make([]audit.Audit, len(f)), make([]error, len(f))
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for i, member := range f {
		group.Go(func() error {
			failures[i] = member.unusable
			if member.unusable == nil {
				audits[i], failures[i] = member.reader.read(ctx)
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	all := audit.Audit{Pairs: []audit.Pair{}}
	for i, member := range f {
		all.Add(member.context, audits[i])
		if failures[i] != nil {
			all.Unreachable = append(all.Unreachable, audit.Unreachable{Context: member.context, Error: failures[i].Error()})
		}
	}
	return all, err
}

func (f fleetReader) noPairs() string { return "No pairs found in any of these contexts." }
