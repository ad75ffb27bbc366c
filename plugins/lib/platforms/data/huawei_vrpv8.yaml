# Huawei VRP 8, which has a candidate.
terminal:
  like: huawei
  stay_in_config: true
  answers:
    'Uncommitted configurations found.*\Z': 'N'
  commit: commit
  commit_options:
    comment: comment "{}"
  commit_errors: Failed to generate committed config
  leave_after: commit
  abort: clear configuration candidate
  save_in: here
