groups:
  - name: podfit-monitor
    rules:
      - alert: PodfitMonitorDown
        expr: absent(podfit_monitor_current == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: podfit's monitor is down or cannot work, so no pod is repaired or reported.
          description: Its /readyz and its log have the cause.
      - alert: PodfitPodCanNeverRun
        expr: max by (namespace, rule) (podfit_stuck_oldest_seconds{state="never"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pods in {{ $labels.namespace }} can never run ({{ $labels.rule }}).
          description: podfit audit -n {{ $labels.namespace }} gives the cause and the fix.
      - alert: PodfitLimitUsedUp
        # A full limit for which nothing waits is a cluster in good use.
        expr: |
          max by (limit, resource) (podfit_limit_provisioned >= (podfit_limit_size > 0))
          and on () max_over_time(podfit_stuck_pods{state=~"waiting|partial"}[10m])
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: All {{ $labels.resource }} of {{ $labels.limit }} has been used for an hour, and pods wait.
          description: podfit audit -A shows who holds it, and what waits for what.
      - alert: PodfitRepairsFailing
        expr: sum(increase(podfit_repairs_total{result="failed"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server refuses the monitor's repairs.
          description: The monitor's log has the cause, which is usually another admission webhook.
