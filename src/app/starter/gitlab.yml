# Include this from .gitlab-ci.yml:
#   include:
#     - local: .gitlab/routeval.yml
routeval:
  image: rust:latest
  cache:
    key: routeval-VERSION
    paths: [.routeval]
  script:
    # To build from a repository instead, replace --version with --git URL.
    - cargo install routeval --locked --no-default-features --root .routeval --version VERSION
    - .routeval/bin/routeval run --output junit=routing.xml
    - .routeval/bin/routeval lint
  artifacts:
    when: always
    reports:
      junit: routing.xml
