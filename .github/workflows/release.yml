name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          # The container keeps glibc at 2.35, whatever the runner has.
          - { os: ubuntu-24.04, container: "buildpack-deps:jammy", target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, container: "buildpack-deps:jammy", target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      # With this, the binary's `init --ci` needs no source.
      ROUTEVAL_BUILT_FROM: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
      - if: matrix.container
        run: |
          curl --proto '=https' -fsS https://sh.rustup.rs | sh -s -- -y --profile minimal
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - run: rustup update stable --no-self-update && rustup target add "$TARGET"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install 'maturin>=1.9,<2' && maturin build --release --locked --target "$TARGET" --out dist
      # The archive holds the wheel's binary, so one build serves both.
      - name: Pack
        run: |
          name="routeval-$GITHUB_REF_NAME-$TARGET"
          if ! ls dist/*-"${GITHUB_REF_NAME#v}"-*.whl; then echo "::error::The tag is not the version in Cargo.toml."; exit 1; fi
          python -m zipfile --extract dist/*.whl wheel
          mkdir "$name"
          cp wheel/*.data/scripts/routeval* README.md LICENSE src/privacy/data/CREDITS.md "$name"
          chmod +x "$name"/routeval*
          if [ "$RUNNER_OS" = Windows ]; then 7z a "dist/$name.zip" "$name"; else tar czf "dist/$name.tar.gz" "$name"; fi
      - name: Run the main job with the binary
        if: matrix.target != 'x86_64-apple-darwin'
        run: |
          "routeval-$GITHUB_REF_NAME-$TARGET/routeval" run fixtures/assistant
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist/*
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
          path: dist
      - name: Checksums
        run: cd dist && sha256sum -- *.whl routeval-v* > SHA256SUMS
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes dist/*
