rule_files: [../../../config/chart/files/alerts.yaml]
tests:
# An outage from minute 2, with a lease of 10 minutes. A healthy lease that is half used alerts nobody.
- interval: 1m
  input_series:
  - {series: 'vapmirror_mirror_state{mirror="m",state="Stale"}', values: '0 0 1x8 0x10'}
  - {series: 'vapmirror_mirror_state{mirror="m",state="Narrowed"}', values: '0x10 1x10'}
  - {series: 'vapmirror_mirror_seconds_until_narrowing{mirror="m"}', values: '300 600-60x10 0x9'}
  - {series: 'vapmirror_mirror_max_staleness_seconds{mirror="m"}', values: '600x21'}
  - {series: 'vapmirror_mirror_ready{mirror="m"}', values: '1 1 0x19'}
  alert_rule_test:
  - {eval_time: 0m, alertname: VapmirrorFreezeAhead}
  - {eval_time: 3m, alertname: VapmirrorFreezeAhead}
  - eval_time: 6m
    alertname: VapmirrorFreezeAhead
    exp_alerts:
    - exp_labels: {severity: warning, mirror: m}
      exp_annotations:
        summary: The inventory of m is unconfirmed, and a freeze is coming.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorfreezeahead
  - {eval_time: 6m, alertname: VapmirrorFrozen}
  - eval_time: 11m
    alertname: VapmirrorFrozen
    exp_alerts:
    - exp_labels: {severity: critical, mirror: m}
      exp_annotations:
        summary: The list of m has narrowed, and rollouts are refused.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorfrozen
  - {eval_time: 11m, alertname: VapmirrorNotReady}
  - eval_time: 18m
    alertname: VapmirrorNotReady
    exp_alerts:
    - exp_labels: {severity: warning, mirror: m}
      exp_annotations:
        summary: The mirror m has not been ready for 15 minutes.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrornotready
# A change of leader is no absence.
- interval: 1m
  input_series:
  - {series: 'vapmirror_clock_skew_seconds{pod="a"}', values: '0 0 stale'}
  - {series: 'vapmirror_clock_skew_seconds{pod="b"}', values: '_ _ _ 0 0 stale'}
  alert_rule_test:
  - {eval_time: 3m, alertname: VapmirrorControllerAbsent}
  - eval_time: 6m
    alertname: VapmirrorControllerAbsent
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No controller is leading, and every lease is running out.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorcontrollerabsent
  - {eval_time: 4m, alertname: VapmirrorClockSkewed}
# What needs a decision.
- interval: 1m
  input_series:
  - {series: 'vapmirror_mirror_held_additions{mirror="m"}', values: '0 3x70'}
  - {series: 'vapmirror_mirror_held_removals{mirror="m"}', values: '0 3x70'}
  - {series: 'vapmirror_mirror_fail_closed{mirror="m"}', values: '0x70'}
  - {series: 'vapmirror_mirror_override_active{mirror="m"}', values: '0x70'}
  - {series: 'vapmirror_mirror_exceptions{mirror="m"}', values: '0 1x70'}
  - {series: 'vapmirror_clock_skew_seconds', values: '-5x70'}
  alert_rule_test:
  - {eval_time: 0m, alertname: VapmirrorGrowthHeld}
  - eval_time: 1m
    alertname: VapmirrorGrowthHeld
    exp_alerts:
    - exp_labels: {severity: warning, mirror: m}
      exp_annotations:
        summary: Additions to m wait for approval.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorgrowthheld
  - {eval_time: 0m, alertname: VapmirrorShrinkHeld}
  - eval_time: 1m
    alertname: VapmirrorShrinkHeld
    exp_alerts:
    - exp_labels: {severity: warning, mirror: m}
      exp_annotations:
        summary: Removals from m wait for approval.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorshrinkheld
  - {eval_time: 0m, alertname: VapmirrorOverridden}
  - eval_time: 1m
    alertname: VapmirrorOverridden
    exp_alerts:
    - exp_labels: {severity: info, mirror: m}
      exp_annotations:
        summary: An override or an exception is in force on m.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirroroverridden
  - {eval_time: 30m, alertname: VapmirrorNotFailClosed}
  - eval_time: 61m
    alertname: VapmirrorNotFailClosed
    exp_alerts:
    - exp_labels: {severity: warning, mirror: m}
      exp_annotations:
        summary: "A freeze of m would not refuse everywhere: a binding would admit, or timers don't work."
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrornotfailclosed
  - eval_time: 20m
    alertname: VapmirrorClockSkewed
    exp_alerts:
    - exp_labels: {severity: info}
      exp_annotations:
        summary: The clocks of the controller and the API server differ.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorclockskewed
- interval: 1m
  input_series:
  - {series: 'vapmirror_mirror_outgrown{mirror="m"}', values: '1x20'}
  - {series: 'vapmirror_mirror_outgrown{mirror="fits"}', values: '0x20'}
  alert_rule_test:
  - eval_time: 16m
    alertname: VapmirrorOutgrown
    exp_alerts:
    - exp_labels: {severity: warning, mirror: m}
      exp_annotations:
        summary: m is too long for the Allowlist or Denylist that a policy reads.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirroroutgrown
# A rate limit that outlasts the lease warns at once. A list that can't be written warns, and then freezes.
- interval: 1m
  input_series:
  - {series: 'vapmirror_mirror_waits_past_lease{mirror="limited"}', values: '0 1x10'}
  - {series: 'vapmirror_mirror_seconds_until_narrowing{mirror="limited"}', values: '600-60x11'}
  - {series: 'vapmirror_mirror_state{mirror="stuck",state="Unpublished"}', values: '1x11'}
  - {series: 'vapmirror_mirror_seconds_until_narrowing{mirror="stuck"}', values: '600-60x10 0'}
  - {series: 'vapmirror_mirror_max_staleness_seconds{mirror="stuck"}', values: '600x11'}
  alert_rule_test:
  - {eval_time: 0m, alertname: VapmirrorFreezeAhead}
  - eval_time: 6m
    alertname: VapmirrorFreezeAhead
    exp_alerts:
    - exp_labels: {severity: warning, mirror: limited}
      exp_annotations:
        summary: The inventory of limited is unconfirmed, and a freeze is coming.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorfreezeahead
    - exp_labels: {severity: warning, mirror: stuck}
      exp_annotations:
        summary: The inventory of stuck is unconfirmed, and a freeze is coming.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorfreezeahead
  - {eval_time: 6m, alertname: VapmirrorFrozen}
  - eval_time: 10m
    alertname: VapmirrorFrozen
    exp_alerts:
    - exp_labels: {severity: critical, mirror: stuck}
      exp_annotations:
        summary: The list of stuck has narrowed, and rollouts are refused.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorfrozen
# Keys are in use until minute 20. What is excused, and what fails any other policy, alerts nobody.
- interval: 1m
  input_series:
  - {series: 'vapmirror_scan_up_to_date', values: '1x30'}
  - {series: 'vapmirror_violations{policy="a-lookup",result="fail",cause="missing"}', values: '2x19 stale'}
  - {series: 'vapmirror_violations{policy="a-lookup",result="fail",cause="unapproved"}', values: '1x19 stale'}
  - {series: 'vapmirror_violations{policy="b-lookup",result="warn",cause="denied"}', values: '1x19 stale'}
  - {series: 'vapmirror_violations{policy="c-lookup",result="skip",cause="missing"}', values: '1x30'}
  - {series: 'vapmirror_violations{policy="c-lookup",result="skip",cause="unconfirmed"}', values: '1x30'}
  - {series: 'vapmirror_violations{policy="a-self-contained",result="fail"}', values: '1x30'}
  alert_rule_test:
  - eval_time: 19m
    alertname: VapmirrorRefusedKeysInUse
    exp_alerts:
    - exp_labels: {severity: warning, policy: a-lookup, cause: missing}
      exp_annotations:
        summary: Workloads use keys that a-lookup finds missing.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorrefusedkeysinuse
    - exp_labels: {severity: warning, policy: a-lookup, cause: unapproved}
      exp_annotations:
        summary: Workloads use keys that a-lookup finds unapproved.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorrefusedkeysinuse
    - exp_labels: {severity: warning, policy: b-lookup, cause: denied}
      exp_annotations:
        summary: Workloads use keys that b-lookup finds denied.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorrefusedkeysinuse
  - {eval_time: 19m, alertname: VapmirrorScanIncomplete}
  - {eval_time: 20m, alertname: VapmirrorRefusedKeysInUse}
# There is no scan, and then for 20 minutes each: an overdue one, a freeze, a failed lookup and an undecided workload.
- interval: 1m
  input_series:
  - {series: 'vapmirror_scan_up_to_date', values: '_x20 0x19 1x70'}
  - {series: 'vapmirror_violations{policy="a-lookup",result="fail",cause="unconfirmed"}', values: '_x40 1x19 stale'}
  - {series: 'vapmirror_violations{policy="a-lookup",result="warn",cause="failed"}', values: '_x60 1x19 stale'}
  - {series: 'vapmirror_violations{policy="plain",result="error"}', values: '_x80 1x19 stale'}
  alert_rule_test:
  - {eval_time: 19m, alertname: VapmirrorScanIncomplete}
  - {eval_time: 34m, alertname: VapmirrorScanIncomplete}
  - eval_time: 35m
    alertname: VapmirrorScanIncomplete
    exp_alerts: &incomplete
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: The scan is overdue or couldn't check everything, so workloads may use withdrawn or denied keys unseen.
        runbook_url: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md#vapmirrorscanincomplete
  - {eval_time: 59m, alertname: VapmirrorScanIncomplete, exp_alerts: *incomplete}
  - {eval_time: 59m, alertname: VapmirrorRefusedKeysInUse}
  - {eval_time: 79m, alertname: VapmirrorScanIncomplete, exp_alerts: *incomplete}
  - {eval_time: 99m, alertname: VapmirrorScanIncomplete, exp_alerts: *incomplete}
  - {eval_time: 100m, alertname: VapmirrorScanIncomplete}
