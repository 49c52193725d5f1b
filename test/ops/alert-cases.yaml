# For `promtool test rules`. Samples are a minute apart.
rule_files: [../../config/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: NexoOnceUnknownOutcomes waits for late responses, and fires once for two replicas
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_worklist_entries{kind="unknown", instance="a"}', values: 0 0 2x60 }
      - { series: 'nexo_once_worklist_entries{kind="unknown", instance="b"}', values: 0 0 2x60 }
    alert_rule_test:
      - { alertname: NexoOnceUnknownOutcomes, eval_time: 11m, exp_alerts: [] }
      - alertname: NexoOnceUnknownOutcomes
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: warning, kind: unknown }
            exp_annotations:
              summary: "Advices that the host may or may not have booked: 2."
              runbook: docs/runbook.md#nexoonceunknownoutcomes
              runbook_url: http://prometheus.example/#nexoonceunknownoutcomes

  - name: NexoOnceUndeliveredAdvices waits for retransmissions
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_worklist_entries{kind="undelivered", instance="a"}', values: 0 0 2x60 }
      - { series: 'nexo_once_worklist_entries{kind="undelivered", instance="b"}', values: 0 0 2x60 }
    alert_rule_test:
      - { alertname: NexoOnceUndeliveredAdvices, eval_time: 31m, exp_alerts: [] }
      - alertname: NexoOnceUndeliveredAdvices
        eval_time: 33m
        exp_alerts:
          - exp_labels: { severity: warning, kind: undelivered }
            exp_annotations:
              summary: "Advices that the host does not have, and whose terminals may have given up: 2."
              runbook: docs/runbook.md#nexoonceundeliveredadvices
              runbook_url: http://prometheus.example/#nexoonceundeliveredadvices

  - name: NexoOnceDoubledAdvices fires at once
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_worklist_entries{kind="doubled", instance="a"}', values: 0 0 2x60 }
      - { series: 'nexo_once_worklist_entries{kind="doubled", instance="b"}', values: 0 0 2x60 }
    alert_rule_test:
      - { alertname: NexoOnceDoubledAdvices, eval_time: 1m, exp_alerts: [] }
      - alertname: NexoOnceDoubledAdvices
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, kind: doubled }
            exp_annotations:
              summary: "Advices that the host may have booked twice: 2."
              runbook: docs/runbook.md#nexooncedoubledadvices
              runbook_url: http://prometheus.example/#nexooncedoubledadvices

  - name: NexoOnceWorklistNeglected fires after a day for much money or many entries, and not for one small one
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_worklist_oldest_age_seconds{job="money", instance="a"}', values: 86100+60x60 }
      - { series: 'nexo_once_unresolved{job="money", instance="a"}', values: 1x60 }
      - series: 'nexo_once_worklist_amount{job="money", instance="a", kind="unknown", direction="charge", currency="EUR"}'
        values: 1000x60
      - { series: 'nexo_once_worklist_oldest_age_seconds{job="many", instance="a"}', values: 86100+60x60 }
      - { series: 'nexo_once_unresolved{job="many", instance="a"}', values: 20x60 }
      - series: 'nexo_once_worklist_amount{job="many", instance="a", kind="unknown", direction="charge", currency="EUR"}'
        values: 50x60
      - { series: 'nexo_once_worklist_oldest_age_seconds{job="small", instance="a"}', values: 900000+60x60 }
      - { series: 'nexo_once_unresolved{job="small", instance="a"}', values: 1x60 }
      - series: 'nexo_once_worklist_amount{job="small", instance="a", kind="unknown", direction="charge", currency="EUR"}'
        values: 12x60
      - { series: 'nexo_once_worklist_oldest_age_seconds{job="foreign", instance="a"}', values: 900000+60x60 }
      - { series: 'nexo_once_unresolved{job="foreign", instance="a"}', values: 1x60 }
      - series: 'nexo_once_worklist_amount{job="foreign", instance="a", kind="unknown", direction="charge", currency="other"}'
        values: 5000x60
      - { series: 'nexo_once_worklist_oldest_age_seconds{job="young", instance="a"}', values: 0+60x60 }
      - { series: 'nexo_once_unresolved{job="young", instance="a"}', values: 20x60 }
      - series: 'nexo_once_worklist_amount{job="young", instance="a", kind="unknown", direction="charge", currency="EUR"}'
        values: 5000x60
    alert_rule_test:
      - { alertname: NexoOnceWorklistNeglected, eval_time: 35m, exp_alerts: [] }
      - alertname: NexoOnceWorklistNeglected
        eval_time: 36m
        exp_alerts:
          - exp_labels: { severity: critical, job: money }
            exp_annotations:
              summary: "The worklist holds much money or many entries, and one has been there for more than a day."
              runbook: docs/runbook.md#nexoonceworklistneglected
              runbook_url: http://prometheus.example/#nexoonceworklistneglected
          - exp_labels: { severity: critical, job: many }
            exp_annotations:
              summary: "The worklist holds much money or many entries, and one has been there for more than a day."
              runbook: docs/runbook.md#nexoonceworklistneglected
              runbook_url: http://prometheus.example/#nexoonceworklistneglected

  - name: NexoOnceWorklistMoney adds up kinds, and neither replicas nor currencies nor a sale and its reversal
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - series: 'nexo_once_worklist_amount{instance="a", kind="unknown", direction="charge", currency="EUR"}'
        values: 6000x60
      - series: 'nexo_once_worklist_amount{instance="a", kind="doubled", direction="charge", currency="EUR"}'
        values: 4000x60
      - series: 'nexo_once_worklist_amount{instance="a", kind="unknown", direction="charge", currency="GBP"}'
        values: 6000x60
      - series: 'nexo_once_worklist_amount{instance="b", kind="unknown", direction="charge", currency="GBP"}'
        values: 6000x60
      - series: 'nexo_once_worklist_amount{instance="a", kind="unknown", direction="credit", currency="GBP"}'
        values: 6000x60
    alert_rule_test:
      - { alertname: NexoOnceWorklistMoney, eval_time: 29m, exp_alerts: [] }
      - alertname: NexoOnceWorklistMoney
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical, currency: EUR, direction: charge }
            exp_annotations:
              summary: "Money on the worklist: 10000 EUR to charge."
              runbook: docs/runbook.md#nexoonceworklistmoney
              runbook_url: http://prometheus.example/#nexoonceworklistmoney

  - name: NexoOnceUnlistedAdvices fires on one event, and not on a restart
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_unlisted_undelivered_total{instance="bad"}', values: 0x5 1x20 }
      - { series: 'nexo_once_unlisted_undelivered_total{instance="good"}', values: 3x5 0x20 }
    alert_rule_test:
      - { alertname: NexoOnceUnlistedAdvices, eval_time: 4m, exp_alerts: [] }
      - alertname: NexoOnceUnlistedAdvices
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad }
            exp_annotations:
              summary: "Undelivered advices are recorded only in the log."
              runbook: docs/runbook.md#nexoonceunlistedadvices
              runbook_url: http://prometheus.example/#nexoonceunlistedadvices

  - name: NexoOnceStoreForgot fires at once, once for two replicas, and ends with the gauge
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_store_forgot{instance="a"}', values: 0 0 1x10 0x10 }
      - { series: 'nexo_once_store_forgot{instance="b"}', values: 0 0 1x10 0x10 }
    alert_rule_test:
      - { alertname: NexoOnceStoreForgot, eval_time: 1m, exp_alerts: [] }
      - alertname: NexoOnceStoreForgot
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The store has lost records, so retransmissions that it does not know are held back as unknown.
              runbook: docs/runbook.md#nexooncestoreforgot
              runbook_url: http://prometheus.example/#nexooncestoreforgot
      - { alertname: NexoOnceStoreForgot, eval_time: 13m, exp_alerts: [] }

  - name: NexoOnceStillObserving allows the 48 hours of a rollout
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_build_info{instance="bad", mode="observe", version="1"}', values: 1x4400 }
      - { series: 'nexo_once_build_info{instance="good", mode="enforce", version="1"}', values: 1x4400 }
    alert_rule_test:
      - { alertname: NexoOnceStillObserving, eval_time: 71h, exp_alerts: [] }
      - alertname: NexoOnceStillObserving
        eval_time: 73h
        exp_alerts:
          - exp_labels: { severity: warning, mode: observe }
            exp_annotations:
              summary: "The proxy has been in observe mode for three days, and stops no doubles."
              runbook: docs/runbook.md#nexooncestillobserving
              runbook_url: http://prometheus.example/#nexooncestillobserving

  - name: NexoOnceHostUnreachable fires above the share only, and not with no traffic
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_host_outcomes_total{instance="bad", message="completion_advice", outcome="unsent"}', values: 0+60x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="bad", message="completion_advice", outcome="answered"}', values: 0+1000x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="good", message="completion_advice", outcome="unsent"}', values: 0+40x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="good", message="completion_advice", outcome="answered"}', values: 0+1000x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="idle", message="completion_advice", outcome="unsent"}', values: 0+0x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="idle", message="completion_advice", outcome="answered"}', values: 0+0x40 }
    alert_rule_test:
      - { alertname: NexoOnceHostUnreachable, eval_time: 2m, exp_alerts: [] }
      - alertname: NexoOnceHostUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad }
            exp_annotations:
              summary: "More than 5% of messages cannot be sent to the host."
              runbook: docs/runbook.md#nexooncehostunreachable
              runbook_url: http://prometheus.example/#nexooncehostunreachable

  - name: NexoOnceHostSick ignores a moment
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_host_sick{instance="bad"}', values: 0 1x10 }
      - { series: 'nexo_once_host_sick{instance="good"}', values: 0 1 0x10 }
    alert_rule_test:
      - { alertname: NexoOnceHostSick, eval_time: 1m, exp_alerts: [] }
      - alertname: NexoOnceHostSick
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad }
            exp_annotations:
              summary: "Advices are held back, because ten in a row got no usable answer from the host."
              runbook: docs/runbook.md#nexooncehostsick
              runbook_url: http://prometheus.example/#nexooncehostsick

  - name: NexoOnceHostRefusing fires above the share only, and not with no traffic
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_host_outcomes_total{instance="bad", message="completion_advice", outcome="refused"}', values: 0+60x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="bad", message="completion_advice", outcome="answered"}', values: 0+1000x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="good", message="completion_advice", outcome="refused"}', values: 0+40x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="good", message="completion_advice", outcome="answered"}', values: 0+1000x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="idle", message="completion_advice", outcome="refused"}', values: 0+0x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="idle", message="completion_advice", outcome="answered"}', values: 0+0x40 }
    alert_rule_test:
      - { alertname: NexoOnceHostRefusing, eval_time: 9m, exp_alerts: [] }
      - alertname: NexoOnceHostRefusing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "The host refuses more than 5% of messages."
              runbook: docs/runbook.md#nexooncehostrefusing
              runbook_url: http://prometheus.example/#nexooncehostrefusing

  - name: NexoOnceHostAnsweringTech goes by the share of advices, and not by a single one
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_tech_responses_total{instance="all"}', values: 0+10x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="all", message="completion_advice", outcome="answered"}', values: 0+10x40 }
      - { series: 'nexo_once_tech_responses_total{instance="some"}', values: 0+60x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="some", message="completion_advice", outcome="answered"}', values: 0+1000x40 }
      - { series: 'nexo_once_tech_responses_total{instance="few"}', values: 0+40x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="few", message="completion_advice", outcome="answered"}', values: 0+1000x40 }
      - { series: 'nexo_once_tech_responses_total{instance="once"}', values: 0 0 1x38 }
      - { series: 'nexo_once_host_outcomes_total{instance="once", message="completion_advice", outcome="answered"}', values: 0 0 1x38 }
      - { series: 'nexo_once_tech_responses_total{instance="idle"}', values: 0x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="idle", message="completion_advice", outcome="answered"}', values: 0x40 }
      - { series: 'nexo_once_host_outcomes_total{instance="some", message="authorisation", outcome="answered"}', values: 0+9000x40 }
    alert_rule_test:
      - { alertname: NexoOnceHostAnsweringTech, eval_time: 5m, exp_alerts: [] }
      - alertname: NexoOnceHostAnsweringTech
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, instance: all }
            exp_annotations:
              summary: The host answers more than 5% of advices with TECH, and does not book them.
              runbook: docs/runbook.md#nexooncehostansweringtech
              runbook_url: http://prometheus.example/#nexooncehostansweringtech
          - exp_labels: { severity: critical, instance: some }
            exp_annotations:
              summary: The host answers more than 5% of advices with TECH, and does not book them.
              runbook: docs/runbook.md#nexooncehostansweringtech
              runbook_url: http://prometheus.example/#nexooncehostansweringtech

  - name: NexoOnceDeliveriesFailing fires when most have failed, and not for one refusal or among many that succeed
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_deliveries_total{job="bad", instance="a", outcome="refused"}', values: 0 100 200x38 }
      - { series: 'nexo_once_deliveries_total{job="bad", instance="a", outcome="approved"}', values: 0x40 }
      - { series: 'nexo_once_deliveries_total{job="once", instance="a", outcome="refused"}', values: 0 0 1x38 }
      - { series: 'nexo_once_deliveries_total{job="once", instance="a", outcome="approved"}', values: 0x40 }
      - { series: 'nexo_once_deliveries_total{job="few", instance="a", outcome="unknown"}', values: 0+1x40 }
      - { series: 'nexo_once_deliveries_total{job="few", instance="b", outcome="approved"}', values: 0+9x40 }
    alert_rule_test:
      - { alertname: NexoOnceDeliveriesFailing, eval_time: 15m, exp_alerts: [] }
      - alertname: NexoOnceDeliveriesFailing
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: warning, job: bad }
            exp_annotations:
              summary: Most deliveries of kept advices are failing, so those sales are not being booked.
              runbook: docs/runbook.md#nexooncedeliveriesfailing
              runbook_url: http://prometheus.example/#nexooncedeliveriesfailing

  - name: NexoOnceStrayReplies fires for an hour after one
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_stray_replies_total{instance="bad"}', values: 0 0 1x90 }
      - { series: 'nexo_once_stray_replies_total{instance="good"}', values: 0x92 }
    alert_rule_test:
      - { alertname: NexoOnceStrayReplies, eval_time: 1m, exp_alerts: [] }
      - alertname: NexoOnceStrayReplies
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: The host has sent replies that belong to another exchange.
              runbook: docs/runbook.md#nexooncestrayreplies
              runbook_url: http://prometheus.example/#nexooncestrayreplies
      - { alertname: NexoOnceStrayReplies, eval_time: 70m, exp_alerts: [] }

  - name: NexoOnceHostSlow fires when 2% are slow, and not 0.5%
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_host_duration_seconds_bucket{instance="bad", le="5"}', values: 0+980x30 }
      - { series: 'nexo_once_host_duration_seconds_bucket{instance="bad", le="15"}', values: 0+1000x30 }
      - { series: 'nexo_once_host_duration_seconds_bucket{instance="bad", le="+Inf"}', values: 0+1000x30 }
      - { series: 'nexo_once_host_duration_seconds_bucket{instance="good", le="5"}', values: 0+995x30 }
      - { series: 'nexo_once_host_duration_seconds_bucket{instance="good", le="15"}', values: 0+1000x30 }
      - { series: 'nexo_once_host_duration_seconds_bucket{instance="good", le="+Inf"}', values: 0+1000x30 }
    alert_rule_test:
      - { alertname: NexoOnceHostSlow, eval_time: 9m, exp_alerts: [] }
      - alertname: NexoOnceHostSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "The host takes more than 5 s over one message in a hundred."
              runbook: docs/runbook.md#nexooncehostslow
              runbook_url: http://prometheus.example/#nexooncehostslow

  - name: NexoOnceDown allows a restart
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'up{job="nexo-once", instance="bad"}', values: 1 0x10 }
      - { series: 'up{job="nexo-once", instance="good"}', values: 1 0 0 1x10 }
    alert_rule_test:
      - { alertname: NexoOnceDown, eval_time: 2m, exp_alerts: [] }
      - alertname: NexoOnceDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, job: nexo-once, instance: bad }
            exp_annotations:
              summary: "Prometheus cannot reach the proxy, and terminals may not either."
              runbook: docs/runbook.md#nexooncedown
              runbook_url: http://prometheus.example/#nexooncedown

  - name: NexoOnceDown fires when there is no target at all
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'up{job="nexo-once", instance="bad"}', values: 1 1 stale }
    alert_rule_test:
      - { alertname: NexoOnceDown, eval_time: 3m, exp_alerts: [] }
      - alertname: NexoOnceDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, job: nexo-once }
            exp_annotations:
              summary: "Prometheus cannot reach the proxy, and terminals may not either."
              runbook: docs/runbook.md#nexooncedown
              runbook_url: http://prometheus.example/#nexooncedown

  - name: NexoOnceDegraded ignores a moment
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_degraded{instance="bad"}', values: 0 1x10 }
      - { series: 'nexo_once_degraded{instance="good"}', values: 0 1 0x10 }
    alert_rule_test:
      - { alertname: NexoOnceDegraded, eval_time: 1m, exp_alerts: [] }
      - alertname: NexoOnceDegraded
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad }
            exp_annotations:
              summary: "The store cannot record advices."
              runbook: docs/runbook.md#nexooncedegraded
              runbook_url: http://prometheus.example/#nexooncedegraded

  - name: NexoOnceTurningAway fires above the share only, and not with no traffic
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_messages_total{instance="bad", message="completion_advice", decision="unavailable"}', values: 0+15x40 }
      - { series: 'nexo_once_messages_total{instance="bad", message="completion_advice", decision="forwarded"}', values: 0+1000x40 }
      - { series: 'nexo_once_messages_total{instance="good", message="completion_advice", decision="unavailable"}', values: 0+5x40 }
      - { series: 'nexo_once_messages_total{instance="good", message="completion_advice", decision="forwarded"}', values: 0+1000x40 }
      - { series: 'nexo_once_messages_total{instance="idle", message="completion_advice", decision="unavailable"}', values: 0+0x40 }
      - { series: 'nexo_once_messages_total{instance="idle", message="completion_advice", decision="forwarded"}', values: 0+0x40 }
    alert_rule_test:
      - { alertname: NexoOnceTurningAway, eval_time: 9m, exp_alerts: [] }
      - alertname: NexoOnceTurningAway
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad }
            exp_annotations:
              summary: "More than 1% of messages are turned away."
              runbook: docs/runbook.md#nexoonceturningaway
              runbook_url: http://prometheus.example/#nexoonceturningaway

  - name: NexoOnceVolumeFilling fires below a fifth
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'kubelet_volume_stats_available_bytes{namespace="bad", persistentvolumeclaim="nexo-once"}', values: 19x30 }
      - { series: 'kubelet_volume_stats_capacity_bytes{namespace="bad", persistentvolumeclaim="nexo-once"}', values: 100x30 }
      - { series: 'kubelet_volume_stats_available_bytes{namespace="good", persistentvolumeclaim="nexo-once"}', values: 21x30 }
      - { series: 'kubelet_volume_stats_capacity_bytes{namespace="good", persistentvolumeclaim="nexo-once"}', values: 100x30 }
    alert_rule_test:
      - { alertname: NexoOnceVolumeFilling, eval_time: 14m, exp_alerts: [] }
      - alertname: NexoOnceVolumeFilling
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: bad, persistentvolumeclaim: nexo-once }
            exp_annotations:
              summary: "Less than a fifth of the store's volume is free."
              runbook: docs/runbook.md#nexooncevolumefilling
              runbook_url: http://prometheus.example/#nexooncevolumefilling

  - name: NexoOnceSlowCommits fires when 2% are slow, and not 0.5%
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_commit_duration_seconds_bucket{instance="bad", le="0.1"}', values: 0+980x30 }
      - { series: 'nexo_once_commit_duration_seconds_bucket{instance="bad", le="0.5"}', values: 0+1000x30 }
      - { series: 'nexo_once_commit_duration_seconds_bucket{instance="bad", le="+Inf"}', values: 0+1000x30 }
      - { series: 'nexo_once_commit_duration_seconds_bucket{instance="good", le="0.1"}', values: 0+995x30 }
      - { series: 'nexo_once_commit_duration_seconds_bucket{instance="good", le="0.5"}', values: 0+1000x30 }
      - { series: 'nexo_once_commit_duration_seconds_bucket{instance="good", le="+Inf"}', values: 0+1000x30 }
    alert_rule_test:
      - { alertname: NexoOnceSlowCommits, eval_time: 9m, exp_alerts: [] }
      - alertname: NexoOnceSlowCommits
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "The store takes more than 100 ms over one commit in a hundred."
              runbook: docs/runbook.md#nexoonceslowcommits
              runbook_url: http://prometheus.example/#nexoonceslowcommits

  - name: NexoOnceLargeWal allows a backup
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_store_wal_size_bytes{instance="bad"}', values: 300000000x30 }
      - { series: 'nexo_once_store_wal_size_bytes{instance="good"}', values: 300000000x10 4000000x20 }
    alert_rule_test:
      - { alertname: NexoOnceLargeWal, eval_time: 14m, exp_alerts: [] }
      - alertname: NexoOnceLargeWal
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "SQLite's write-ahead log stays above 256 MiB."
              runbook: docs/runbook.md#nexooncelargewal
              runbook_url: http://prometheus.example/#nexooncelargewal

  - name: NexoOnceSweeperBehind allows catching up after a stop
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_sweeper_lag_seconds{instance="bad"}', values: 4000x40 }
      - { series: 'nexo_once_sweeper_lag_seconds{instance="good"}', values: 9000-200x40 }
    alert_rule_test:
      - { alertname: NexoOnceSweeperBehind, eval_time: 29m, exp_alerts: [] }
      - alertname: NexoOnceSweeperBehind
        eval_time: 31m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "Expired rows wait more than an hour to be deleted."
              runbook: docs/runbook.md#nexooncesweeperbehind
              runbook_url: http://prometheus.example/#nexooncesweeperbehind

  - name: NexoOnceDuplicatesUnchecked fires when any counter keeps rising, and not on one event
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_unchecked_requests_total{instance="bad0"}', values: 0+1x40 }
      - { series: 'nexo_once_dropped_marks_total{instance="bad0"}', values: 0x40 }
      - { series: 'nexo_once_unchecked_requests_total{instance="bad1"}', values: 0x40 }
      - { series: 'nexo_once_dropped_marks_total{instance="bad1"}', values: 0+1x40 }
      - { series: 'nexo_once_unchecked_requests_total{instance="good"}', values: 0 0 1x40 }
      - { series: 'nexo_once_dropped_marks_total{instance="good"}', values: 0 0 1x40 }
    alert_rule_test:
      - { alertname: NexoOnceDuplicatesUnchecked, eval_time: 14m, exp_alerts: [] }
      - alertname: NexoOnceDuplicatesUnchecked
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad0 }
            exp_annotations:
              summary: "Exact copies of requests can reach the host."
              runbook: docs/runbook.md#nexoonceduplicatesunchecked
              runbook_url: http://prometheus.example/#nexoonceduplicatesunchecked
          - exp_labels: { severity: warning, instance: bad1 }
            exp_annotations:
              summary: "Exact copies of requests can reach the host."
              runbook: docs/runbook.md#nexoonceduplicatesunchecked
              runbook_url: http://prometheus.example/#nexoonceduplicatesunchecked

  - name: NexoOnceReloadFailed fires on one event, and not on a restart
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_reload_failures_total{instance="bad"}', values: 0x5 1x20 }
      - { series: 'nexo_once_reload_failures_total{instance="good"}', values: 3x5 0x20 }
    alert_rule_test:
      - { alertname: NexoOnceReloadFailed, eval_time: 4m, exp_alerts: [] }
      - alertname: NexoOnceReloadFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "A changed file was refused, and the old settings are still in force."
              runbook: docs/runbook.md#nexooncereloadfailed
              runbook_url: http://prometheus.example/#nexooncereloadfailed

  - name: NexoOnceRejectingAdvices fires above the share only, and not with no traffic
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_messages_total{instance="bad", message="completion_advice", decision="over_limit"}', values: 0+15x40 }
      - { series: 'nexo_once_messages_total{instance="bad", message="completion_advice", decision="forwarded"}', values: 0+1000x40 }
      - { series: 'nexo_once_messages_total{instance="good", message="completion_advice", decision="over_limit"}', values: 0+5x40 }
      - { series: 'nexo_once_messages_total{instance="good", message="completion_advice", decision="forwarded"}', values: 0+1000x40 }
      - { series: 'nexo_once_messages_total{instance="idle", message="completion_advice", decision="over_limit"}', values: 0+0x40 }
      - { series: 'nexo_once_messages_total{instance="idle", message="completion_advice", decision="forwarded"}', values: 0+0x40 }
    alert_rule_test:
      - { alertname: NexoOnceRejectingAdvices, eval_time: 19m, exp_alerts: [] }
      - alertname: NexoOnceRejectingAdvices
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "More than 1% of advices are invalid or past the retransmission limit."
              runbook: docs/runbook.md#nexooncerejectingadvices
              runbook_url: http://prometheus.example/#nexooncerejectingadvices

  - name: NexoOnceTerminalsShutOut fires on each cause, also when nothing gets through
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_failed_handshakes_total{instance="tls"}', values: 0+5x40 }
      - { series: 'nexo_once_malformed_requests_total{instance="tls"}', values: 0x40 }
      - { series: 'nexo_once_dropped_frames_total{instance="tls"}', values: 0x40 }
      - { series: 'nexo_once_messages_total{instance="tls", message="authorisation", decision="forwarded"}', values: 0x40 }
      - { series: 'nexo_once_failed_handshakes_total{instance="http"}', values: 0x40 }
      - { series: 'nexo_once_malformed_requests_total{instance="http"}', values: 0+20x40 }
      - { series: 'nexo_once_dropped_frames_total{instance="http"}', values: 0x40 }
      - { series: 'nexo_once_messages_total{instance="http", message="authorisation", decision="forwarded"}', values: 0+1000x40 }
      - { series: 'nexo_once_failed_handshakes_total{instance="tcp"}', values: 0x40 }
      - { series: 'nexo_once_malformed_requests_total{instance="tcp"}', values: 0x40 }
      - { series: 'nexo_once_dropped_frames_total{instance="tcp"}', values: 0+20x40 }
      - { series: 'nexo_once_messages_total{instance="tcp", message="authorisation", decision="forwarded"}', values: 0+1000x40 }
      - { series: 'nexo_once_failed_handshakes_total{instance="scanned"}', values: 0+5x40 }
      - { series: 'nexo_once_malformed_requests_total{instance="scanned"}', values: 0x40 }
      - { series: 'nexo_once_dropped_frames_total{instance="scanned"}', values: 0x40 }
      - { series: 'nexo_once_messages_total{instance="scanned", message="authorisation", decision="forwarded"}', values: 0+1000x40 }
      - { series: 'nexo_once_failed_handshakes_total{instance="idle"}', values: 0x40 }
      - { series: 'nexo_once_malformed_requests_total{instance="idle"}', values: 0x40 }
      - { series: 'nexo_once_dropped_frames_total{instance="idle"}', values: 0x40 }
      - { series: 'nexo_once_messages_total{instance="idle", message="authorisation", decision="forwarded"}', values: 0x40 }
    alert_rule_test:
      - { alertname: NexoOnceTerminalsShutOut, eval_time: 19m, exp_alerts: [] }
      - alertname: NexoOnceTerminalsShutOut
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, instance: tls }
            exp_annotations:
              summary: More than 1% of what terminals send is dropped unread, so its advices are on no worklist.
              runbook: docs/runbook.md#nexoonceterminalsshutout
              runbook_url: http://prometheus.example/#nexoonceterminalsshutout
          - exp_labels: { severity: warning, instance: http }
            exp_annotations:
              summary: More than 1% of what terminals send is dropped unread, so its advices are on no worklist.
              runbook: docs/runbook.md#nexoonceterminalsshutout
              runbook_url: http://prometheus.example/#nexoonceterminalsshutout
          - exp_labels: { severity: warning, instance: tcp }
            exp_annotations:
              summary: More than 1% of what terminals send is dropped unread, so its advices are on no worklist.
              runbook: docs/runbook.md#nexoonceterminalsshutout
              runbook_url: http://prometheus.example/#nexoonceterminalsshutout

  - name: NexoOnceStaleTrailers fires on one event, and not on a restart
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_stale_trailers_total{instance="bad"}', values: 0x5 1x20 }
      - { series: 'nexo_once_stale_trailers_total{instance="good"}', values: 3x5 0x20 }
    alert_rule_test:
      - { alertname: NexoOnceStaleTrailers, eval_time: 4m, exp_alerts: [] }
      - alertname: NexoOnceStaleTrailers
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: "Replays carry a MAC that their terminals will not accept."
              runbook: docs/runbook.md#nexooncestaletrailers
              runbook_url: http://prometheus.example/#nexooncestaletrailers

  - name: NexoOnceMacTrouble fires when any counter keeps rising, and not on one event
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_unverified_originals_total{instance="bad0"}', values: 0+1x40 }
      - { series: 'nexo_once_host_mac_mismatches_total{instance="bad0"}', values: 0x40 }
      - { series: 'nexo_once_signer_errors_total{instance="bad0"}', values: 0x40 }
      - { series: 'nexo_once_unverified_originals_total{instance="bad1"}', values: 0x40 }
      - { series: 'nexo_once_host_mac_mismatches_total{instance="bad1"}', values: 0+1x40 }
      - { series: 'nexo_once_signer_errors_total{instance="bad1"}', values: 0x40 }
      - { series: 'nexo_once_unverified_originals_total{instance="bad2"}', values: 0x40 }
      - { series: 'nexo_once_host_mac_mismatches_total{instance="bad2"}', values: 0x40 }
      - { series: 'nexo_once_signer_errors_total{instance="bad2"}', values: 0+1x40 }
      - { series: 'nexo_once_unverified_originals_total{instance="good"}', values: 0 0 1x40 }
      - { series: 'nexo_once_host_mac_mismatches_total{instance="good"}', values: 0 0 1x40 }
      - { series: 'nexo_once_signer_errors_total{instance="good"}', values: 0 0 1x40 }
    alert_rule_test:
      - { alertname: NexoOnceMacTrouble, eval_time: 19m, exp_alerts: [] }
      - alertname: NexoOnceMacTrouble
        eval_time: 22m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad0 }
            exp_annotations:
              summary: "The proxy's MACs differ from the terminals' or the host's, or cannot be computed."
              runbook: docs/runbook.md#nexooncemactrouble
              runbook_url: http://prometheus.example/#nexooncemactrouble
          - exp_labels: { severity: warning, instance: bad1 }
            exp_annotations:
              summary: "The proxy's MACs differ from the terminals' or the host's, or cannot be computed."
              runbook: docs/runbook.md#nexooncemactrouble
              runbook_url: http://prometheus.example/#nexooncemactrouble
          - exp_labels: { severity: warning, instance: bad2 }
            exp_annotations:
              summary: "The proxy's MACs differ from the terminals' or the host's, or cannot be computed."
              runbook: docs/runbook.md#nexooncemactrouble
              runbook_url: http://prometheus.example/#nexooncemactrouble

  - name: NexoOnceUnprotectedAdvices fires for one message, and ends an hour later
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_messages_total{message="other", decision="unprotected", instance="a"}', values: 0 0 0 1x70 }
      - { series: 'nexo_once_messages_total{message="other", decision="passed", instance="b"}', values: 0+5x70 }
    alert_rule_test:
      - { alertname: NexoOnceUnprotectedAdvices, eval_time: 2m, exp_alerts: [] }
      - { alertname: NexoOnceUnprotectedAdvices, eval_time: 70m, exp_alerts: [] }
      - alertname: NexoOnceUnprotectedAdvices
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: "Advices are passing in a form that the proxy cannot read, so the host may book them twice."
              runbook: docs/runbook.md#nexoonceunprotectedadvices
              runbook_url: http://prometheus.example/#nexoonceunprotectedadvices

  - name: NexoOnceHostDown passes over a standby that is no longer tried
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_host_up{instance="a", route="r", host="primary"}', values: 0x20 }
      - { series: 'nexo_once_host_up{instance="a", route="r", host="standby"}', values: 1x20 }
      - { series: 'nexo_once_failed_dials_total{instance="a"}', values: 0+12x20 }
      - { series: 'nexo_once_host_up{instance="b", route="r", host="standby"}', values: 0x20 }
      - { series: 'nexo_once_failed_dials_total{instance="b"}', values: 3x20 }
    alert_rule_test:
      - { alertname: NexoOnceHostDown, eval_time: 3m, exp_alerts: [] }
      - alertname: NexoOnceHostDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, route: r, host: primary }
            exp_annotations:
              summary: "A host takes no connections."
              runbook: docs/runbook.md#nexooncehostdown
              runbook_url: http://prometheus.example/#nexooncehostdown

  - name: NexoOnceAdvicesWaiting lets a burst pass
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_advices_waiting{instance="a"}', values: 4x20 }
      - { series: 'nexo_once_advices_waiting{instance="b"}', values: 900 900 0x20 }
    alert_rule_test:
      - { alertname: NexoOnceAdvicesWaiting, eval_time: 4m, exp_alerts: [] }
      - alertname: NexoOnceAdvicesWaiting
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "Advices are queueing for the host."
              runbook: docs/runbook.md#nexoonceadviceswaiting
              runbook_url: http://prometheus.example/#nexoonceadviceswaiting

  - name: NexoOnceRefusingConnections lets a burst pass
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_refused_connections_total{instance="a"}', values: 0+3x20 }
      - { series: 'nexo_once_refused_connections_total{instance="b"}', values: 0 9x20 }
    alert_rule_test:
      - { alertname: NexoOnceRefusingConnections, eval_time: 9m, exp_alerts: [] }
      - alertname: NexoOnceRefusingConnections
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "Terminals' connections are turned away or cut for want of room."
              runbook: docs/runbook.md#nexooncerefusingconnections
              runbook_url: http://prometheus.example/#nexooncerefusingconnections

  - name: NexoOnceCertificateExpiring fires 14 days ahead
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_certificate_expiry_timestamp_seconds{instance="a", route="r", setting="tls.certFile"}', values: 1209900x20 }
    alert_rule_test:
      - { alertname: NexoOnceCertificateExpiring, eval_time: 4m, exp_alerts: [] }
      - alertname: NexoOnceCertificateExpiring
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, route: r, setting: tls.certFile }
            exp_annotations:
              summary: "A certificate expires within 14 days."
              runbook: docs/runbook.md#nexooncecertificateexpiring
              runbook_url: http://prometheus.example/#nexooncecertificateexpiring

  - name: NexoOnceLogLinesDropped passes over a flood that was summarised, and links to the operator's own runbook
    external_labels: { nexo_once_runbook: "https://wiki.example/runbook" }
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_dropped_log_lines_total{instance="a", reason="backlog"}', values: 0 0 0 7x20 }
      - { series: 'nexo_once_dropped_log_lines_total{instance="a", reason="flood"}', values: 0+900x20 }
    alert_rule_test:
      - { alertname: NexoOnceLogLinesDropped, eval_time: 2m, exp_alerts: [] }
      - alertname: NexoOnceLogLinesDropped
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, reason: backlog }
            exp_annotations:
              summary: "Log lines were dropped, because the log is read too slowly."
              runbook: docs/runbook.md#nexoonceloglinesdropped
              runbook_url: https://wiki.example/runbook#nexoonceloglinesdropped

  - name: NexoOnceReconciliationOverdue is quiet until the first success, and for 26 hours after each
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_last_reconciliation_timestamp_seconds{instance="a", job="never"}', values: 0x1800 }
      - { series: 'nexo_once_last_reconciliation_timestamp_seconds{instance="a", job="once"}', values: 0x59 3600x1740 }
      - { series: 'nexo_once_last_reconciliation_timestamp_seconds{instance="a", job="daily"}', values: 0x59 3600x1439 90000x300 }
    alert_rule_test:
      - { alertname: NexoOnceReconciliationOverdue, eval_time: 26h59m, exp_alerts: [] }
      - alertname: NexoOnceReconciliationOverdue
        eval_time: 27h2m
        exp_alerts:
          - exp_labels: { severity: warning, job: once }
            exp_annotations:
              summary: "No booking file has been applied for more than 26 hours."
              runbook: docs/runbook.md#nexooncereconciliationoverdue
              runbook_url: http://prometheus.example/#nexooncereconciliationoverdue

  - name: NexoOnceBackupOverdue is quiet until the first success, and for 26 hours after each
    interval: 1m
    external_url: http://prometheus.example
    input_series:
      - { series: 'nexo_once_last_backup_timestamp_seconds{instance="a", job="never"}', values: 0x1800 }
      - { series: 'nexo_once_last_backup_timestamp_seconds{instance="a", job="once"}', values: 0x59 3600x1740 }
      - { series: 'nexo_once_last_backup_timestamp_seconds{instance="a", job="daily"}', values: 0x59 3600x1439 90000x300 }
    alert_rule_test:
      - { alertname: NexoOnceBackupOverdue, eval_time: 26h59m, exp_alerts: [] }
      - alertname: NexoOnceBackupOverdue
        eval_time: 27h2m
        exp_alerts:
          - exp_labels: { severity: warning, job: once }
            exp_annotations:
              summary: "The store has not been backed up for more than 26 hours."
              runbook: docs/runbook.md#nexooncebackupoverdue
              runbook_url: http://prometheus.example/#nexooncebackupoverdue
