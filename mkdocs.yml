# The manual's site. `make docs` builds it.

site_name: Lanewise
site_description: Compute kernels that are written once and run on GPUs and CPUs
site_dir: build/site
use_directory_urls: false  # Links then also work when the pages are opened as files.

theme:
  name: material
  font: false  # The theme would otherwise load its fonts from the network.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

plugins:
  - search

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Getting started:
      - getting-started/install.md
      - getting-started/first-kernel.md
      - getting-started/first-model.md
  - Guides:
      - guides/run-a-model.md
      - guides/serve.md
      - guides/many-requests.md
      - guides/pytorch.md
      - guides/weights.md
      - guides/embed.md
      - guides/matmul-from-tiles.md
      - guides/attention-from-tiles.md
      - guides/from-triton.md
      - guides/write-a-kernel.md
      - guides/epilogues.md
      - guides/attention-hooks.md
      - guides/find-a-race.md
      - guides/make-it-fast.md
      - guides/add-an-op.md
  - Reference:
      - Ops:
          - reference/ops.md
          - reference/op-semantics.md
          - reference/layers.md
          - reference/sampling.md
          - reference/weights.md
      - Kernels:
          - reference/jit.md
          - reference/language.md
          - reference/tiles.md
          - reference/tile-parts.md
          - reference/check-device.md
          - reference/runtime.md
          - reference/profiling.md
          - reference/autotuning.md
      - Models:
          - reference/models.md
          - reference/engine.md
          - reference/server.md
          - reference/text.md
          - reference/tools.md
          - reference/structured-output.md
      - Interfaces:
          - reference/python.md
          - reference/c.md
          - reference/cli.md
          - reference/build-options.md
      - reference/performance.md
      - reference/tuning-keys.md
      - reference/glossary.md
  - Internals:
      - internals/design.md
      - internals/engine.md
      - internals/ir.md
      - internals/cuda.md
      - internals/cpu.md
      - internals/metal.md
      - internals/benchmarking.md
