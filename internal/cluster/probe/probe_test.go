package probe

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

// The command line of one version probes the guard of another, so paths and answers are fixed.
func TestEachProbeIsAllowedAndAnsweredWithItsOwnWarning(t *testing.T) {
	const review = `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "7", "operation": "CREATE", "dryRun": true}}`
	for path, want := range map[string]string{
		"/probe/deployments": "standdown guards deployments",
		"/probe/replicasets": "standdown guards replicasets",
	} {
		request, recorder := httptest.NewRequest(http.MethodPost, path, strings.NewReader(review)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/json")
		Handlers()[path].ServeHTTP(recorder, request)

		var got admissionv1.AdmissionReview
		if err := json.Unmarshal(recorder.Body.Bytes(), &got); err != nil {
			t.Fatal(err)
		}
		if r := got.Response; r.UID != "7" || !r.Allowed || len(r.Patch) > 0 || !slices.Equal(r.Warnings, []string{want}) {
			t.Errorf("%s answered %s", path, recorder.Body)
		}
	}
}
