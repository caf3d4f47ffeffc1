groups:
- name: vapmirror
  rules:
  - alert: VapmirrorFreezeAhead
    expr: |
      max by (mirror) (vapmirror_mirror_state{state=~"Stale|Overridden|Unpublished"}) == 1
      and on (mirror) max by (mirror) (vapmirror_mirror_seconds_until_narrowing / vapmirror_mirror_max_staleness_seconds) < 0.6
      or max by (mirror) (vapmirror_mirror_waits_past_lease == 1 and vapmirror_mirror_seconds_until_narrowing > 0)
    labels: {severity: warning}
    annotations:
      summary: "The inventory of {{ $labels.mirror }} is unconfirmed, and a freeze is coming."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorfreezeahead
  - alert: VapmirrorFrozen
    expr: |
      max by (mirror) (vapmirror_mirror_state{state="Narrowed"}) == 1
      or max by (mirror) (vapmirror_mirror_state{state="Unpublished"} == 1 and on (mirror) vapmirror_mirror_seconds_until_narrowing == 0)
    labels: {severity: critical}
    annotations:
      summary: "The list of {{ $labels.mirror }} has narrowed, and rollouts are refused."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorfrozen
  - alert: VapmirrorControllerAbsent
    expr: |
      absent(vapmirror_clock_skew_seconds)
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: "No controller is leading, and every lease is running out."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorcontrollerabsent
  - alert: VapmirrorNotReady
    expr: |
      max by (mirror) (vapmirror_mirror_ready) == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The mirror {{ $labels.mirror }} has not been ready for 15 minutes."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrornotready
  - alert: VapmirrorGrowthHeld
    expr: |
      max by (mirror) (vapmirror_mirror_held_additions) > 0
    labels: {severity: warning}
    annotations:
      summary: "Additions to {{ $labels.mirror }} wait for approval."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorgrowthheld
  - alert: VapmirrorShrinkHeld
    expr: |
      max by (mirror) (vapmirror_mirror_held_removals) > 0
    labels: {severity: warning}
    annotations:
      summary: "Removals from {{ $labels.mirror }} wait for approval."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorshrinkheld
  - alert: VapmirrorNotFailClosed
    expr: |
      max by (mirror) (vapmirror_mirror_fail_closed) == 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "A freeze of {{ $labels.mirror }} would not refuse everywhere: a binding would admit, or timers don't work."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrornotfailclosed
  - alert: VapmirrorOutgrown
    expr: |
      max by (mirror) (vapmirror_mirror_outgrown) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.mirror }} is too long for the Allowlist or Denylist that a policy reads."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirroroutgrown
  - alert: VapmirrorOverridden
    expr: |
      max by (mirror) (vapmirror_mirror_override_active + vapmirror_mirror_exceptions) > 0
    labels: {severity: info}
    annotations:
      summary: "An override or an exception is in force on {{ $labels.mirror }}."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirroroverridden
  - alert: VapmirrorRefusedKeysInUse
    expr: |
      sum by (policy, cause) (max by (policy, cause, result) (vapmirror_violations{result=~"fail|warn", cause=~"missing|denied|unapproved"})) > 0
    labels: {severity: warning}
    annotations:
      summary: "Workloads use keys that {{ $labels.policy }} finds {{ $labels.cause }}."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorrefusedkeysinuse
  - alert: VapmirrorScanIncomplete
    expr: |
      max(vapmirror_scan_up_to_date) == 0
      or max(vapmirror_violations{result="error"} or vapmirror_violations{result=~"fail|warn", cause!~"|missing|denied|unapproved"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The scan is overdue or couldn't check everything, so workloads may use withdrawn or denied keys unseen."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorscanincomplete
  - alert: VapmirrorClockSkewed
    expr: |
      max(abs(vapmirror_clock_skew_seconds)) > 2
    for: 15m
    labels: {severity: info}
    annotations:
      summary: "The clocks of the controller and the API server differ."
      runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorclockskewed
