# A scraper that forces the label "namespace" to the controller's, as OpenShift's does, moves the pair's to
# "exported_namespace". Each label_replace copies it back. The results keep both, because that scraper forces
# the label of an alert too, and two alerts with the same labels are an error.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: standdown
spec:
  groups:
    - name: standdown
      rules:
        - alert: StanddownOrphaned
          expr: |-
            max by (namespace, exported_namespace, deployment) (label_replace(standdown_pair_state{state="Orphaned"},
              "namespace", "$1", "exported_namespace", "(.+)"))
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.deployment }} is at 0 and its Rollout is gone"
            description: "Nothing serves. Restore the Rollout, or run: standdown handback -n {{ $labels.namespace }} {{ $labels.deployment }}"
        - alert: StanddownDrainBlocked
          expr: |-
            max by (namespace, exported_namespace, deployment, state) (label_replace(standdown_pair_state{state=~"WriteRefused|PolicyRefuses|Contested|RolloutTooSmall"},
              "namespace", "$1", "exported_namespace", "(.+)"))
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.deployment }} cannot drain: {{ $labels.state }}"
            description: "For the cause and the next step, run: standdown status -n {{ $labels.namespace }}"
        - alert: StanddownSurplus
          expr: |-
            max by (namespace, exported_namespace, deployment) (label_replace(standdown_surplus_replicas{drainer!="opted-out"},
              "namespace", "$1", "exported_namespace", "(.+)")) > 0
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.deployment }} has run {{ $value }} surplus pods for an hour"
            description: "For the cause and the next step, run: standdown status -n {{ $labels.namespace }}"
        - alert: StanddownPodsKeptTooLong
          expr: |-
            time() - min by (namespace, exported_namespace, deployment) (label_replace(standdown_kept_since_timestamp_seconds,
              "namespace", "$1", "exported_namespace", "(.+)")) > 600
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.deployment }} has run on its old pods for {{ $value | humanizeDuration }}"
            description: "The way in or back does not finish, because the new pods are not ready. For the cause, run: standdown status -n {{ $labels.namespace }}"
        - alert: StanddownPaused
          expr: max(standdown_paused) == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: standdown is paused
            description: "It only finishes what it had begun, so releases can double and new removals are unguarded. When the incident is over, run: standdown resume"
        - alert: StanddownDown
          expr: absent(standdown_oldest_surplus_seconds)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No standdown controller is leading
            description: Nothing drains between syncs, the guard may be down too, and the other alerts cannot fire. Check the controller's pods and its PodMonitor.
        - alert: StanddownFailing
          expr: sum(rate(standdown_failed_passes_total[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The standdown controller keeps failing to read or change a Deployment
            description: Its log names the Deployment and the cause.
        - alert: StanddownGuardNotInForce
          expr: max by (webhook) (standdown_guard_in_force) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "The API server does not reach the guard's webhook for {{ $labels.webhook }}"
            description: Requests pass unguarded. Check that the guard's pods are Ready, and that no firewall or network policy blocks their port.
        - alert: StanddownGuardErrors
          expr: sum by (webhook) (increase(standdown_guard_errors_total[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: "The guard could not judge a request for {{ $labels.webhook }}, and let it through"
            description: "Its log has the cause. To see whether a Deployment came up or went down, run: standdown status -A"
        - alert: StanddownGuardSlow
          expr: histogram_quantile(0.99, sum by (webhook, le) (rate(standdown_guard_duration_seconds_bucket[10m]))) > 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "The guard takes over a second to answer for {{ $labels.webhook }}"
            description: A request that it does not answer in time passes unguarded. Check its CPU, and the API server's latency.
