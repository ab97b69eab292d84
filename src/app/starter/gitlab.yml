# Include this from .gitlab-ci.yml:
#   include:
#     - local: .gitlab/routeval.yml
routeval:
  image: rust:latest # with a release, any image with bash, curl, git and glibc 2.35 will do
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: 0 # for --since
    ROUTEVAL_VERSION: '{version}'
    ROUTEVAL_RELEASE: '{release}' # the folder of that version's archives
    ROUTEVAL_SHA256: '{sha256}' # the archive's checksum; if empty, the release's SHA256SUMS gives it
    ROUTEVAL_GIT: '{git}' # built when no archive can be fetched
    ROUTEVAL_REV: '{rev}' # if empty, the version's tag, or else the default branch
    ROUTEVAL_ROOT: .routeval
  cache:
    key: routeval-$ROUTEVAL_VERSION
    paths: [.routeval]
    when: always
  script:
    - |
      (
      # {install}
      )
    # A pipeline for merged results holds the tip of the target branch, and only it has the first variable.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}
    - .routeval/bin/routeval check --output junit=routing.xml ${base:+--since "$base"}
  artifacts:
    when: always
    reports:
      junit: routing.xml
