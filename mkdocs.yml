site_name: hardwon
site_description: A self-learning knowledge store for AI agents
site_dir: build/site
use_directory_urls: false # so that the pages also open from a folder
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks:
  - scripts/docs_home.py
watch:
  - README.md
  - src

theme:
  name: material
  font: false # the system's fonts: the site loads nothing from another host
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
extra_css:
  - site.css

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            filters: ["!^_", "!^(model_config|to_wire|tuned|with_reason)$"] # the latter are for hardwon's own use
            line_length: 90
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

nav:
  - Overview: index.md
  - tutorial.md
  - glossary.md
  - Lessons:
      - learning.md
      - recall.md
      - cards.md
      - check.md
      - repositories.md
      - browsers.md
      - model-learner.md
      - redaction.md
      - proof.md
  - Connecting an agent:
      - formats.md
      - frameworks.md
      - mcp-and-hooks.md
  - Decisions:
      - decisions.md
      - governance.md
  - Running it:
      - standalone.md
      - sidecar.md
      - central.md
      - server.md
      - dashboard.md
      - erasure-and-backup.md
  - Measurements:
      - performance.md
      - reliability.md
      - live-agent.md
  - Reference:
      - commands.md
      - settings.md
      - reference/store.md
      - reference/runs.md
      - reference/results.md
      - reference/decisions.md
      - reference/adapters.md
      - reference/errors.md
  - Development:
      - architecture.md
      - contributing.md
