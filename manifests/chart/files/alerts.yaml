groups:
  - name: podfit
    rules:
      - alert: PodfitDown
        expr: absent(up{job="podfit"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No podfit replica answers, so pods are admitted unjudged and unpatched, or refused.
          description: Run podfit doctor.
      - alert: PodfitCallsFailing
        expr: |
          sum by (name) (
            rate(apiserver_admission_webhook_fail_open_count{name=~".+\\.podfit\\.dev"}[10m])
          ) > 0
          or sum by (name) (
            rate(apiserver_admission_webhook_rejection_count{name=~".+\\.podfit\\.dev", error_type="calling_webhook_error"}[10m])
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server cannot call podfit.
          description: Run podfit doctor.
      - alert: PodfitFailingOpen
        # The series starts at the first failure, so increase() alone would miss the first burst.
        expr: |
          sum by (name) (
            (
              apiserver_admission_webhook_fail_open_count{name=~".+\\.podfit\\.dev"}
              unless last_over_time(apiserver_admission_webhook_fail_open_count{name=~".+\\.podfit\\.dev"}[1h] offset 10m)
            )
            or increase(apiserver_admission_webhook_fail_open_count{name=~".+\\.podfit\\.dev"}[10m])
          ) >= 5
        labels: {severity: warning}
        annotations:
          summary: The API server admitted a burst of objects without {{ $labels.name }}.
          description: Pods made meanwhile may lack their tolerations. Run podfit audit.
      - alert: PodfitErrors
        expr: sum(increase(podfit_requests_total{result="error"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: podfit failed on a request.
          description: This is a bug. Its log has the traceback.
      - alert: PodfitPolicyNotLoaded
        expr: max(podfit_policy_state{podfit_policy_state=~"stale|fallback"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: podfit's ConfigMap is missing or invalid, so another policy is in force.
          description: podfit doctor gives the line and the cause.
      - alert: PodfitPolicyRemoved
        expr: |
          max(podfit_policy_state{podfit_policy_state="built-in"}) == 1
          and max(max_over_time(podfit_policy_state{podfit_policy_state="loaded"}[6h])) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: podfit's ConfigMap has lost its policy, so it knows no limits.
          description: Apply the policy again.
      - alert: PodfitSourceUnreadable
        expr: min by (source) (podfit_source_up) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: podfit cannot read {{ $labels.source }}.
          description: Its log has the cause, which is usually RBAC.
      - alert: PodfitCertificateExpiring
        expr: min by (certificate) (podfit_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: podfit's {{ $labels.certificate }} certificate expires within a week.
          description: Renewal is overdue. Its log has the cause.
      - alert: PodfitSlow
        # A stall is a single sample however long it lasts, so a quantile would hide it.
        expr: |
          sum(increase(podfit_event_loop_lag_seconds_bucket{le="+Inf"}[10m]))
            - sum(increase(podfit_event_loop_lag_seconds_bucket{le=~"1|1.0"}[10m])) > 0.5
        labels: {severity: warning}
        annotations:
          summary: Requests waited over a second for podfit, which nears the API server's timeout.
          description: Give it more CPU or more replicas.
