package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/standdown/standdown/e2e/bed"
	"github.com/standdown/standdown/e2e/scene"
	"github.com/standdown/standdown/internal/cluster/core"
)

// Whoever reaches the guard's port can send it any body.
func TestGuardWritesEventsOnlyOnADeploymentThatItKnows(t *testing.T) {
	const review = `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "operation": "UPDATE", "namespace": %[1]q,
		"options": {"fieldManager": "kubectl"}, "object": %[2]s, "oldObject": %[3]s}}`
	s := guardedTeam(t, scene.WithApply(inBackground))
	s.reach(drainedOf3)
	caller := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	raise := func(uid types.UID, count int32) {
		live := s.Deployment(web)
		live.UID = uid
		raised := live.DeepCopy()
		raised.Spec.Replicas = &count
		body := fmt.Appendf(nil, review, s.NS, s.json(raised), s.json(live))
		request, err := http.NewRequestWithContext(s.Ctx, http.MethodPost, "https://"+bed.Loopback(s.guard.Port)+"/deployments", bytes.NewReader(body))
		s.Must(err)
		request.Header.Set("Content-Type", "application/json")
		response, err := caller.Do(request)
		s.Must(err)
		answer, err := io.ReadAll(response.Body)
		s.Must(errors.Join(err, response.Body.Close()))
		s.Contains(string(answer), fmt.Sprint("kept spec.replicas at 0, not ", count))
	}
	raise("made-up", 40)
	raise(s.Deployment(web).UID, 41)
	told := func(text string) bool {
		return slices.ContainsFunc(s.Events(corev1.EventTypeNormal, core.WriteHeld), func(e corev1.Event) bool { return strings.Contains(e.Message, text) })
	}
	s.Await(func() error {
		if !told("not 41") {
			return errNotYet
		}
		return nil
	})
	s.ExpectSame("whether the made-up Deployment got an event", told("not 40"), false)
}

func (s *team) json(value any) []byte {
	text, err := json.Marshal(value)
	s.Must(err)
	return text
}
