# Include this from .gitlab-ci.yml:
#   include:
#     - local: .gitlab/routeval.yml
# Set the CI/CD variable ROUTEVAL_GIT to the Git URL of routeval's source.
# ROUTEVAL_REV is optional: a commit or tag of version VERSION.
routeval:
  image: rust:latest
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: 0 # for --since
  cache:
    key: routeval-VERSION
    paths: [.routeval]
  script:
    - |
      if [ -z "$ROUTEVAL_GIT" ]; then
        echo "ROUTEVAL_GIT is not set. Set this CI/CD variable to the Git URL of routeval's source." >&2
        exit 1
      fi
      cargo install routeval --locked --no-default-features --root .routeval --version VERSION \
        --git "$ROUTEVAL_GIT" ${ROUTEVAL_REV:+--rev "$ROUTEVAL_REV"}
    - .routeval/bin/routeval check --output junit=routing.xml ${CI_MERGE_REQUEST_DIFF_BASE_SHA:+--since "$CI_MERGE_REQUEST_DIFF_BASE_SHA"}
  artifacts:
    when: always
    reports:
      junit: routing.xml
