# A Grafana dashboard. The chart turns it into JSON.
uid: podfit
title: podfit
tags: [kubernetes, podfit]
schemaVersion: 39
time: {from: now-6h, to: now}
refresh: 1m
templating:
  list:
    - {name: datasource, label: Data source, type: datasource, query: prometheus}
    - name: namespace
      label: Namespace
      type: query
      datasource: {type: prometheus, uid: $datasource}
      query: label_values(podfit_stuck_pods, namespace)
      refresh: 2
      multi: true
      includeAll: true
      allValue: ".*"
      current: {text: All, value: $__all}
panels:
  - title: Webhook replicas up
    id: 1
    type: stat
    gridPos: {x: 0, "y": 0, w: 6, h: 4}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        thresholds:
          mode: absolute
          steps: [{color: red, value: null}, {color: green, value: 1}]
      overrides: []
    targets:
      - refId: A
        expr: sum(up{job="podfit"}) or vector(0)
        instant: true
  - title: Monitor at work
    id: 2
    type: stat
    gridPos: {x: 6, "y": 0, w: 6, h: 4}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        thresholds:
          mode: absolute
          steps: [{color: red, value: null}, {color: green, value: 1}]
      overrides: []
    targets:
      - refId: A
        expr: max(podfit_monitor_current) or vector(0)
        instant: true
  - title: Pods that can never run
    id: 3
    type: stat
    description: No data means that the monitor does not know.
    gridPos: {x: 12, "y": 0, w: 6, h: 4}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        thresholds:
          mode: absolute
          steps: [{color: green, value: null}, {color: red, value: 1}]
      overrides: []
    targets:
      - refId: A
        expr: sum(max by (namespace, rule) (podfit_stuck_pods{state="never", namespace=~"$namespace"})) or 0 * max(podfit_monitor_current == 1)
        instant: true
  - title: Pods repaired
    id: 4
    type: stat
    description: Pods that missed the webhook, in this time range.
    gridPos: {x: 18, "y": 0, w: 6, h: 4}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        decimals: 0
        thresholds:
          mode: absolute
          steps: [{color: blue, value: null}]
      overrides: []
    targets:
      - refId: A
        expr: sum(increase(podfit_repairs_total{result="repaired"}[$__range]))
        instant: true
  - title: Stuck pods
    id: 5
    type: timeseries
    gridPos: {x: 0, "y": 4, w: 12, h: 8}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        min: 0
      overrides: []
    targets:
      - refId: A
        expr: max by (namespace, rule, state) (podfit_stuck_pods{namespace=~"$namespace"})
        legendFormat: "{{namespace}}: {{rule}} ({{state}})"
  - title: Longest wait
    id: 6
    type: bargauge
    gridPos: {x: 12, "y": 4, w: 12, h: 8}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        unit: s
        min: 0
        thresholds:
          mode: absolute
          steps: [{color: yellow, value: null}, {color: red, value: 900}]
      overrides: []
    options: {orientation: horizontal}
    targets:
      - refId: A
        expr: topk(10, max by (namespace, rule, state) (podfit_stuck_oldest_seconds{state!="held", namespace=~"$namespace"}))
        legendFormat: "{{namespace}}: {{rule}} ({{state}})"
        instant: true
  - title: Provisioned, of each limit
    id: 7
    type: timeseries
    gridPos: {x: 0, "y": 12, w: 12, h: 8}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        unit: percentunit
        min: 0
      overrides: []
    targets:
      - refId: A
        expr: max by (limit, resource) (podfit_limit_provisioned / (podfit_limit_size > 0))
        legendFormat: "{{resource}}: {{limit}}"
  - title: Requested, of what is provisioned
    id: 8
    type: timeseries
    description: The rest is paid for and idle.
    gridPos: {x: 12, "y": 12, w: 12, h: 8}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        unit: percentunit
        min: 0
      overrides: []
    targets:
      - refId: A
        expr: max by (limit, resource) (podfit_limit_requested{resource!="nodes"} / (podfit_limit_provisioned > 0))
        legendFormat: "{{resource}}: {{limit}}"
  - title: Denials and warnings
    id: 9
    type: timeseries
    gridPos: {x: 0, "y": 20, w: 8, h: 8}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        unit: reqps
      overrides: []
    targets:
      - refId: A
        expr: sum by (rule, action) (rate(podfit_decisions_total{dry_run="false"}[$__rate_interval]))
        legendFormat: "{{action}} {{rule}}"
  - title: Admission requests
    id: 10
    type: timeseries
    gridPos: {x: 8, "y": 20, w: 8, h: 8}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        unit: reqps
      overrides: []
    targets:
      - refId: A
        expr: sum by (webhook, result) (rate(podfit_requests_total[$__rate_interval]))
        legendFormat: "{{webhook}} {{result}}"
  - title: Time to answer, 99th percentile
    id: 11
    type: timeseries
    gridPos: {x: 16, "y": 20, w: 8, h: 8}
    datasource: {type: prometheus, uid: $datasource}
    fieldConfig:
      defaults:
        unit: s
      overrides: []
    targets:
      - refId: A
        expr: histogram_quantile(0.99, sum by (le, webhook) (rate(podfit_request_duration_seconds_bucket[$__rate_interval])))
        legendFormat: "{{webhook}}"
