# These build routeval. To need no Rust, use a wheel or add `language: system`, as docs/ci.md shows.
# pre-commit does not count a deleted file as a change, so a `files` pattern would let a removed skill through.
- id: routeval-check
  name: routeval check
  description: Fail on a skill that the agent cannot load, a malformed case or a real name. Needs no cases.
  entry: routeval check
  language: rust
  pass_filenames: false
  always_run: true
- id: routeval
  name: routeval run
  description: Replay the routing fixtures, and fail on a misroute or a real name.
  entry: routeval run
  language: rust
  pass_filenames: false
  always_run: true
- id: routeval-lint
  name: routeval lint
  description: Check reachability, overlap and the format of skills and fixtures.
  entry: routeval lint
  language: rust
  pass_filenames: false
  always_run: true
- id: routeval-scrub
  name: routeval scrub
  description: Keep real names and contact details out of the fixtures.
  entry: routeval scrub
  language: rust
  pass_filenames: false
  always_run: true
