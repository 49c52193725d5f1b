# Prometheus rules. Each has a section in docs/runbook.md. After a change, run `node test/ops/write-monitoring.js`.
# Replicas on one database all report the same worklist, so those alerts drop the replica's labels and fire once.
# Set Prometheus's external label nexo_once_runbook to your copy of the runbook. Until then, links lead to Prometheus.
groups:
  - name: nexo-once-money
    rules:
      - alert: NexoOnceUnknownOutcomes
        expr: max without (instance, pod) (nexo_once_worklist_entries{kind="unknown"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Advices that the host may or may not have booked: {{ $value }}."
          runbook: docs/runbook.md#nexoonceunknownoutcomes
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceunknownoutcomes'
      - alert: NexoOnceUndeliveredAdvices
        expr: max without (instance, pod) (nexo_once_worklist_entries{kind="undelivered"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Advices that the host does not have, and whose terminals may have given up: {{ $value }}."
          runbook: docs/runbook.md#nexoonceundeliveredadvices
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceundeliveredadvices'
      - alert: NexoOnceDoubledAdvices
        expr: max without (instance, pod) (nexo_once_worklist_entries{kind="doubled"}) > 0
        labels: { severity: warning }
        annotations:
          summary: "Advices that the host may have booked twice: {{ $value }}."
          runbook: docs/runbook.md#nexooncedoubledadvices
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncedoubledadvices'
      - alert: NexoOnceDeliveriesFailing
        expr: |
          sum without (instance, pod, outcome) (increase(nexo_once_deliveries_total{outcome!="approved"}[1h]))
            > 2 + sum without (instance, pod, outcome) (increase(nexo_once_deliveries_total{outcome="approved"}[1h]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Most deliveries of kept advices are failing, so those sales are not being booked.
          runbook: docs/runbook.md#nexooncedeliveriesfailing
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncedeliveriesfailing'
      - alert: NexoOnceWorklistNeglected
        # Amounts are in major units. Change them to suit the currencies that the setting `currencies` names.
        expr: |
          max without (instance, pod) (nexo_once_worklist_oldest_age_seconds) > 24 * 3600 and (
            max without (instance, pod, direction, currency) (sum without (kind) (nexo_once_worklist_amount{currency!="other"})) >= 1000
            or max without (instance, pod) (nexo_once_unresolved) >= 20
          )
        for: 30m
        labels: { severity: critical }
        annotations:
          summary: The worklist holds much money or many entries, and one has been there for more than a day.
          runbook: docs/runbook.md#nexoonceworklistneglected
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceworklistneglected'
      - alert: NexoOnceWorklistMoney
        expr: max without (instance, pod) (sum without (kind) (nexo_once_worklist_amount{currency!="other"})) >= 10000
        for: 30m
        labels: { severity: critical }
        annotations:
          summary: "Money on the worklist: {{ $value }} {{ $labels.currency }} to {{ $labels.direction }}."
          runbook: docs/runbook.md#nexoonceworklistmoney
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceworklistmoney'
      - alert: NexoOnceReconciliationOverdue
        # The metric is zero until the first success.
        expr: time() - (max without (instance, pod) (nexo_once_last_reconciliation_timestamp_seconds) > 0) > 26 * 3600
        labels: { severity: warning }
        annotations:
          summary: No booking file has been applied for more than 26 hours.
          runbook: docs/runbook.md#nexooncereconciliationoverdue
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncereconciliationoverdue'
      - alert: NexoOnceBackupOverdue
        # The metric is zero until the first success.
        expr: time() - (max without (instance, pod) (nexo_once_last_backup_timestamp_seconds) > 0) > 26 * 3600
        labels: { severity: warning }
        annotations:
          summary: The store has not been backed up for more than 26 hours.
          runbook: docs/runbook.md#nexooncebackupoverdue
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncebackupoverdue'
      - alert: NexoOnceUnlistedAdvices
        expr: increase(nexo_once_unlisted_undelivered_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: Undelivered advices are recorded only in the log.
          runbook: docs/runbook.md#nexoonceunlistedadvices
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceunlistedadvices'
      - alert: NexoOnceUnprotectedAdvices
        expr: sum without (message, decision) (increase(nexo_once_messages_total{decision="unprotected"}[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: Advices are passing in a form that the proxy cannot read, so the host may book them twice.
          runbook: docs/runbook.md#nexoonceunprotectedadvices
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceunprotectedadvices'
      - alert: NexoOnceStoreForgot
        expr: max without (instance, pod) (nexo_once_store_forgot) == 1
        labels: { severity: critical }
        annotations:
          summary: The store has lost records, so retransmissions that it does not know are held back as unknown.
          runbook: docs/runbook.md#nexooncestoreforgot
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncestoreforgot'
      - alert: NexoOnceStillObserving
        expr: max without (instance, pod, version, node) (nexo_once_build_info{mode="observe"})
        for: 3d
        labels: { severity: warning }
        annotations:
          summary: The proxy has been in observe mode for three days, and stops no doubles.
          runbook: docs/runbook.md#nexooncestillobserving
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncestillobserving'

  - name: nexo-once-host
    rules:
      - alert: NexoOnceHostUnreachable
        expr: |
          sum without (message, outcome) (rate(nexo_once_host_outcomes_total{outcome="unsent"}[2m]))
            / sum without (message, outcome) (rate(nexo_once_host_outcomes_total[2m])) > 0.05
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: More than 5% of messages cannot be sent to the host.
          runbook: docs/runbook.md#nexooncehostunreachable
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncehostunreachable'
      - alert: NexoOnceHostDown
        expr: nexo_once_host_up == 0 and ignoring (route, host) rate(nexo_once_failed_dials_total[2m]) > 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: A host takes no connections.
          runbook: docs/runbook.md#nexooncehostdown
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncehostdown'
      - alert: NexoOnceHostSick
        expr: nexo_once_host_sick == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Advices are held back, because ten in a row got no usable answer from the host.
          runbook: docs/runbook.md#nexooncehostsick
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncehostsick'
      - alert: NexoOnceHostRefusing
        expr: |
          sum without (message, outcome) (rate(nexo_once_host_outcomes_total{outcome="refused"}[5m]))
            / sum without (message, outcome) (rate(nexo_once_host_outcomes_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The host refuses more than 5% of messages.
          runbook: docs/runbook.md#nexooncehostrefusing
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncehostrefusing'
      - alert: NexoOnceHostAnsweringTech
        expr: |
          rate(nexo_once_tech_responses_total[5m])
            / sum without (message, outcome) (rate(nexo_once_host_outcomes_total{message=~".+_advice"}[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The host answers more than 5% of advices with TECH, and does not book them.
          runbook: docs/runbook.md#nexooncehostansweringtech
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncehostansweringtech'
      - alert: NexoOnceStrayReplies
        expr: increase(nexo_once_stray_replies_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: The host has sent replies that belong to another exchange.
          runbook: docs/runbook.md#nexooncestrayreplies
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncestrayreplies'
      - alert: NexoOnceHostSlow
        expr: histogram_quantile(0.99, rate(nexo_once_host_duration_seconds_bucket[5m])) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The host takes more than 5 s over one message in a hundred.
          runbook: docs/runbook.md#nexooncehostslow
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncehostslow'
      - alert: NexoOnceAdvicesWaiting
        expr: nexo_once_advices_waiting > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Advices are queueing for the host.
          runbook: docs/runbook.md#nexoonceadviceswaiting
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceadviceswaiting'

  - name: nexo-once-proxy
    rules:
      - alert: NexoOnceDown
        expr: up{job="nexo-once"} == 0 or absent(up{job="nexo-once"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Prometheus cannot reach the proxy, and terminals may not either.
          runbook: docs/runbook.md#nexooncedown
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncedown'
      - alert: NexoOnceDegraded
        expr: nexo_once_degraded == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The store cannot record advices.
          runbook: docs/runbook.md#nexooncedegraded
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncedegraded'
      - alert: NexoOnceTurningAway
        expr: |
          sum without (message, decision) (rate(nexo_once_messages_total{decision="unavailable"}[5m]))
            / sum without (message, decision) (rate(nexo_once_messages_total[5m])) > 0.01
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: More than 1% of messages are turned away.
          runbook: docs/runbook.md#nexoonceturningaway
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceturningaway'
      - alert: NexoOnceRefusingConnections
        expr: rate(nexo_once_refused_connections_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Terminals' connections are turned away or cut for want of room.
          runbook: docs/runbook.md#nexooncerefusingconnections
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncerefusingconnections'
      - alert: NexoOnceVolumeFilling
        expr: |
          kubelet_volume_stats_available_bytes{persistentvolumeclaim="nexo-once"}
            / kubelet_volume_stats_capacity_bytes{persistentvolumeclaim="nexo-once"} < 0.2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Less than a fifth of the store's volume is free.
          runbook: docs/runbook.md#nexooncevolumefilling
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncevolumefilling'
      - alert: NexoOnceSlowCommits
        expr: histogram_quantile(0.99, rate(nexo_once_commit_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The store takes more than 100 ms over one commit in a hundred.
          runbook: docs/runbook.md#nexoonceslowcommits
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceslowcommits'
      - alert: NexoOnceLargeWal
        expr: nexo_once_store_wal_size_bytes > 256 * 1024 * 1024
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: SQLite's write-ahead log stays above 256 MiB.
          runbook: docs/runbook.md#nexooncelargewal
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncelargewal'
      - alert: NexoOnceSweeperBehind
        expr: nexo_once_sweeper_lag_seconds > 3600
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Expired rows wait more than an hour to be deleted.
          runbook: docs/runbook.md#nexooncesweeperbehind
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncesweeperbehind'
      - alert: NexoOnceDuplicatesUnchecked
        expr: rate(nexo_once_unchecked_requests_total[5m]) + rate(nexo_once_dropped_marks_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Exact copies of requests can reach the host.
          runbook: docs/runbook.md#nexoonceduplicatesunchecked
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceduplicatesunchecked'
      - alert: NexoOnceReloadFailed
        expr: increase(nexo_once_reload_failures_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: A changed file was refused, and the old settings are still in force.
          runbook: docs/runbook.md#nexooncereloadfailed
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncereloadfailed'
      - alert: NexoOnceCertificateExpiring
        expr: nexo_once_certificate_expiry_timestamp_seconds - time() < 14 * 24 * 3600
        labels: { severity: warning }
        annotations:
          summary: A certificate expires within 14 days.
          runbook: docs/runbook.md#nexooncecertificateexpiring
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncecertificateexpiring'
      - alert: NexoOnceLogLinesDropped
        expr: increase(nexo_once_dropped_log_lines_total{reason="backlog"}[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: Log lines were dropped, because the log is read too slowly.
          runbook: docs/runbook.md#nexoonceloglinesdropped
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceloglinesdropped'

  - name: nexo-once-terminals
    rules:
      - alert: NexoOnceRejectingAdvices
        expr: |
          sum without (message, decision) (rate(nexo_once_messages_total{message=~".+_advice", decision=~"invalid|over_limit"}[15m]))
            / sum without (message, decision) (rate(nexo_once_messages_total{message=~".+_advice"}[15m])) > 0.01
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: More than 1% of advices are invalid or past the retransmission limit.
          runbook: docs/runbook.md#nexooncerejectingadvices
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncerejectingadvices'
      - alert: NexoOnceTerminalsShutOut
        expr: |
          rate(nexo_once_failed_handshakes_total[15m]) + rate(nexo_once_malformed_requests_total[15m])
            + rate(nexo_once_dropped_frames_total[15m])
            > 0.01 * sum without (message, decision) (rate(nexo_once_messages_total[15m]))
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: More than 1% of what terminals send is dropped unread, so its advices are on no worklist.
          runbook: docs/runbook.md#nexoonceterminalsshutout
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexoonceterminalsshutout'
      - alert: NexoOnceStaleTrailers
        expr: increase(nexo_once_stale_trailers_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: Replays carry a MAC that their terminals will not accept.
          runbook: docs/runbook.md#nexooncestaletrailers
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncestaletrailers'
      - alert: NexoOnceMacTrouble
        expr: |
          rate(nexo_once_unverified_originals_total[15m]) + rate(nexo_once_host_mac_mismatches_total[15m])
            + rate(nexo_once_signer_errors_total[15m]) > 0
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: The proxy's MACs differ from the terminals' or the host's, or cannot be computed.
          runbook: docs/runbook.md#nexooncemactrouble
          runbook_url: '{{ or $externalLabels.nexo_once_runbook (print $externalURL "/") }}#nexooncemactrouble'
