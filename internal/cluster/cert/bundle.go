package cert

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applymetav1 "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/standdown/standdown/internal/pair"
)

var configurationKinds = map[string]string{
	"mutatingwebhookconfigurations":   "MutatingWebhookConfiguration",
	"validatingwebhookconfigurations": "ValidatingWebhookConfiguration",
}

// configuration is what both kinds have in common, and a patch for either.
type configuration struct {
	resource string
	Metadata metav1.ObjectMeta `json:"metadata"`
	Webhooks []webhook         `json:"webhooks"`
}

type webhook struct {
	Name         string                          `json:"name"`
	ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
}

func (c configuration) asOwner() *applymetav1.OwnerReferenceApplyConfiguration {
	return applymetav1.OwnerReference().WithAPIVersion(admissionv1.SchemeGroupVersion.String()).
		WithKind(configurationKinds[c.resource]).WithName(c.Metadata.Name).WithUID(c.Metadata.UID)
}

// configurations returns those that exist: deleting one is a way to turn half of the guard off.
func (k *Renewer) configurations(ctx context.Context) ([]configuration, error) {
	var all []configuration
	for _, resource := range slices.Sorted(maps.Keys(configurationKinds)) {
		result := k.Client.AdmissionregistrationV1().RESTClient().Get().Resource(resource).Name(k.Name).SetHeader("Accept", "application/json").Do(ctx)
		err := result.Error()
		if apierrors.IsNotFound(err) {
			continue
		}
		c := configuration{resource: resource}
		body, _ := result.Raw()
		if err == nil {
			err = json.Unmarshal(body, &c)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s %s: %w", configurationKinds[resource], k.Name, err)
		}
		all = append(all, c)
	}
	return all, nil
}

// hostsOf returns the names that the API server expects in the certificate. Users rename Services.
func hostsOf(configurations []configuration) (hosts []string) {
	for _, c := range configurations {
		for _, w := range c.Webhooks {
			if service := w.ClientConfig.Service; service != nil {
				hosts = append(hosts, service.Name+"."+service.Namespace+".svc")
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// publish writes the bundles that an edit changes, unless the configuration has changed since it was read.
func (k *Renewer) publish(ctx context.Context, c configuration, edit func(bundle []byte) []byte) error {
	changes := configuration{Metadata: metav1.ObjectMeta{ResourceVersion: c.Metadata.ResourceVersion}}
	for _, w := range c.Webhooks {
		bundle := edit(w.ClientConfig.CABundle)
		if !bytes.Equal(bundle, w.ClientConfig.CABundle) {
			changes.Webhooks = append(changes.Webhooks, webhook{w.Name, admissionv1.WebhookClientConfig{CABundle: bundle}})
		}
	}
	if len(changes.Webhooks) == 0 {
		return nil
	}
	patch, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	request := k.Client.AdmissionregistrationV1().RESTClient().Patch(types.StrategicMergePatchType).
		Resource(c.resource).Name(k.Name).Param("fieldManager", pair.FieldManager).Body(patch)
	if err := request.Do(ctx).Error(); err != nil {
		return fmt.Errorf("write the caBundle of %s %s: %w", configurationKinds[c.resource], k.Name, err)
	}
	return nil
}
