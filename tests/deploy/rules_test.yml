# For `promtool test rules`. Series come from two API replicas, which must give one alert.
rule_files: [../../deploy/prometheus/rules.yml]
evaluation_interval: 1m

tests:
  - name: a stalled job
    interval: 1m
    input_series:
      - {series: 'farm_job_stalled_seconds{instance="a"}', values: 0+60x60}
      - {series: 'farm_job_stalled_seconds{instance="b"}', values: 0+60x60}
    alert_rule_test:
      - {alertname: FacefarmJobStalled, eval_time: 30m}
      - alertname: FacefarmJobStalled
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A job has had no new image for 40m 0s.
              description: "`farm jobs` says what it waits for."

  - name: failures of 3%, among many preemptions, then of 9%
    interval: 1m
    input_series:
      - {series: 'farm_images_rendered_total{instance="a"}', values: 0+100x120}
      - {series: 'farm_images_rendered_total{instance="b"}', values: 0+100x120}
      - {series: 'farm_attempt_failures_total{instance="a",kind="sample"}', values: 0+3x60 190+10x59}
      - {series: 'farm_attempt_failures_total{instance="b",kind="sample"}', values: 0+3x60 190+10x59}
      - {series: 'farm_attempt_failures_total{instance="a",kind="preemption"}', values: 0+50x120}
    alert_rule_test:
      - {alertname: FacefarmFailureRateHigh, eval_time: 60m}
      - alertname: FacefarmFailureRateHigh
        eval_time: 100m
        exp_alerts: &failing
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More than 5% of renders fail.
              description: The status page groups each job's failures by cause, with their logs.

  - name: one failure on a quiet farm, then nothing but failures
    interval: 1m
    input_series:
      - {series: 'farm_images_rendered_total{instance="a"}', values: 0x90}
      - {series: 'farm_attempt_failures_total{instance="a",kind="worker"}', values: 0x5 1x40 2+1x40}
    alert_rule_test:
      - {alertname: FacefarmFailureRateHigh, eval_time: 19m}
      - {alertname: FacefarmFailureRateHigh, eval_time: 27m}
      - {alertname: FacefarmFailureRateHigh, eval_time: 80m, exp_alerts: *failing}

  - name: scaled to zero, then a queue with only a quarantined worker, then a working one
    interval: 1m
    input_series:
      - {series: 'farm_queue_images{instance="a"}', values: 0x30 500x60}
      - {series: 'farm_queue_images{instance="b"}', values: 0x30 500x60}
      - {series: 'farm_workers{instance="a",device="gpu",state="quarantined"}', values: 1x90}
      - {series: 'farm_workers{instance="a",device="gpu",state="busy"}', values: 0x60 1x30}
      - {series: 'farm_workers{instance="a",device="cpu",state="idle"}', values: 0x90}
    alert_rule_test:
      - {alertname: FacefarmNoWorkers, eval_time: 30m}
      - {alertname: FacefarmNoWorkers, eval_time: 40m}
      - alertname: FacefarmNoWorkers
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Images are queued and no worker can render them.
              description: Check that Ray has nodes, and whether the status page shows quarantined workers.
      - {alertname: FacefarmNoWorkers, eval_time: 65m}

  - name: a budget
    interval: 1m
    input_series:
      - {series: 'farm_budget_used_ratio{instance="a"}', values: 0.5 0.89 0.95}
      - {series: 'farm_budget_used_ratio{instance="b"}', values: 0.5 0.89 0.95}
    alert_rule_test:
      - {alertname: FacefarmBudgetNearlySpent, eval_time: 1m}
      - alertname: FacefarmBudgetNearlySpent
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A job or a token has spent 95% of its budget.
              description: Work pauses at 100%, and goes on when the budget is raised.

  - name: a takeover, then no dispatcher
    interval: 1m
    input_series:
      - {series: 'farm_dispatcher_up{instance="a"}', values: 1 0 1x10 0x10}
    alert_rule_test:
      - {alertname: FacefarmDispatcherDown, eval_time: 1m}
      - alertname: FacefarmDispatcherDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No dispatcher is running.
              description: Jobs are accepted, and nothing renders until one starts.

  - name: one replica loses the database, then both do, then both are gone
    interval: 1m
    input_series:
      - {series: 'farm_ledger_up{instance="a"}', values: 0x20}
      - {series: 'farm_ledger_up{instance="b"}', values: 1x10 0x9}
    alert_rule_test:
      - {alertname: FacefarmDown, eval_time: 10m}
      - alertname: FacefarmDown
        eval_time: 20m
        exp_alerts: &down
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No API replica answers, or none reaches the database.
              description: The other alerts can't fire until this is mended.
      - {alertname: FacefarmDown, eval_time: 40m, exp_alerts: *down}
