apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: standdown
spec:
  groups:
    - name: standdown
      rules:
        - alert: StanddownOrphaned
          expr: max by (namespace, deployment) (standdown_pair_state{state="Orphaned"})
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.deployment }} is at 0 and its Rollout is gone"
            description: "Nothing serves. Restore the Rollout, or run: standdown handback -n {{ $labels.namespace }} {{ $labels.deployment }}"
        - alert: StanddownDrainBlocked
          expr: max by (namespace, deployment, state) (standdown_pair_state{state=~"WriteRefused|Contested|RolloutTooSmall"})
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.deployment }} cannot drain: {{ $labels.state }}"
            description: "For the cause and the next step, run: standdown status -n {{ $labels.namespace }}"
        - alert: StanddownSurplus
          expr: max by (namespace, deployment) (standdown_surplus_replicas{drainer!="opted-out"}) > 0
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.deployment }} has run {{ $value }} surplus pods for an hour"
            description: "For the cause and the next step, run: standdown status -n {{ $labels.namespace }}"
        - alert: StanddownDown
          expr: absent(standdown_oldest_surplus_seconds)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No standdown controller is leading
            description: Nothing drains between syncs, and the other alerts cannot fire. Check the controller's pods and its PodMonitor.
