- id: routeval
  name: routeval run
  description: Replay the routing fixtures, and fail on a misroute or a real name.
  entry: routeval run
  language: rust
  pass_filenames: false
  files: &inputs (?i)(^|/)(SKILL\.md|RESOLVER\.md|AGENTS\.md|routeval\.toml|routing-baseline\.jsonl|[^/]*routing-eval\.[a-z]+|evals/.*)$
- id: routeval-lint
  name: routeval lint
  description: Check reachability, overlap and the format of skills and fixtures.
  entry: routeval lint
  language: rust
  pass_filenames: false
  files: *inputs
- id: routeval-scrub
  name: routeval scrub
  description: Keep real names and contact details out of the fixtures.
  entry: routeval scrub
  language: rust
  pass_filenames: false
  files: *inputs
