package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/internal/cluster/live"
	"github.com/standdown/standdown/internal/pair"
	"github.com/standdown/standdown/internal/preflight"
	"github.com/standdown/standdown/internal/render/option"
	"github.com/standdown/standdown/transform"
)

func newPreflightCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "preflight PATH",
		GroupID: groupCluster,
		Short:   "Predict what applying a render does to each live count, with and without a claim",
		Long: `Render PATH, and predict from the live cluster what applying it does to the count of each managed
Deployment, with and without a claim. It is for those who apply with kubectl, Flux or Helm, where no
hook makes the claim. It only reads, and does not see the guard, admission policies or ignore rules.

The kinds of apply are:
  client-side   kubectl apply
  server-side   kubectl apply --server-side, Flux's kustomize-controller, and Helm 4
  helm3         Helm 3, and Helm 4 or Flux's helm-controller for a Helm release that was
                installed client-side
  replace       kubectl replace, and Argo CD's Replace=true
A claim helps only with the first two.

It exits with 0 if no count would fall, 1 if one would, and 2 if it could not run.`,
		Example: `  standdown preflight overlays/production -n shop
  standdown preflight chart --apply server-side --field-manager kustomize-controller -o json`,
	}
	kube := addKubeFlags(cmd)
	flags := addOptionFlags(cmd, func(o option.Option) bool { return o.Name != "namespace" })
	kind := addOneOf(cmd, "apply", "", "how the render will be applied; auto is how each Deployment last was",
		preflight.Auto, preflight.ClientSide, preflight.ServerSide, preflight.Helm3, preflight.Replace)
	manager := cmd.Flags().String("field-manager", "", "who will apply server-side (default: whoever last did, or kubectl)")
	format := addOneOf(cmd, "output", "o", "format", "table", "json")
	giveVerdict(cmd, func(args []string) (bool, error) {
		if len(args) != 1 {
			return false, errors.New("name one file, directory, kustomization or chart, or - for stdin")
		}
		values, err := flags.values()
		if err != nil {
			return false, err
		}
		cluster, namespace, err := kube.connect()
		if err != nil {
			return false, err
		}
		values.Transform.Namespace = namespace
		targets, err := renderTargets(cmd, args[0], values)
		if err != nil {
			return false, err
		}
		predictions, err := predict(cmd.Context(), cluster, targets, preflight.Apply{Kind: kind.value, Manager: *manager})
		if err != nil {
			return false, err
		}
		write := writePredictions
		if format.value == "json" {
			write = writePredictionsJSON
		}
		good := !slices.ContainsFunc(predictions, preflight.Prediction.Shrinks)
		return good, write(cmd.OutOrStdout(), predictions)
	})
	return cmd
}

func renderTargets(cmd *cobra.Command, path string, values option.Values) ([]preflight.Target, error) {
	request, err := loadRequest(cmd.Context(), cmd.InOrStdin(), path, values)
	if err != nil {
		return nil, err
	}
	result, err := transform.Render(request)
	printRenderFindings(cmd, result)
	if err != nil {
		return nil, err
	}
	return preflight.Targets(result.Manifests, values.Transform.Namespace)
}

func predict(ctx context.Context, cluster *live.Cluster, targets []preflight.Target, apply preflight.Apply) ([]preflight.Prediction, error) {
	predictions := []preflight.Prediction{}
	for _, target := range targets {
		d, err := cluster.Deployment(ctx, client.ObjectKey{Namespace: target.Namespace, Name: target.Name})
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		p, err := preflight.Predict(target, d, apply)
		if err != nil {
			return nil, err
		}
		predictions = append(predictions, p)
	}
	return predictions, nil
}

func writePredictionsJSON(w io.Writer, predictions []preflight.Prediction) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Deployments []preflight.Prediction `json:"deployments"`
	}{predictions})
}

func writePredictions(w io.Writer, predictions []preflight.Prediction) error {
	if len(predictions) == 0 {
		_, err := fmt.Fprintf(w, "The render has no Deployment labelled %s.\n", pair.LabelManaged)
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAMESPACE\tDEPLOYMENT\tAPPLY\tNOW\tWITHOUT CLAIM\tWITH CLAIM")
	for _, p := range predictions {
		now := "absent"
		if p.Now != nil {
			now = fmt.Sprint(*p.Now)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%d\n", plainLine(p.Namespace), plainLine(p.Name), plainLine(p.String()), now, p.WithoutClaim, p.WithClaim)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, p := range predictions {
		advice := p.Advice()
		if advice != "" {
			printPair(w, p.Namespace, p.Name, advice)
		}
	}
	return nil
}
