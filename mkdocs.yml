site_name: kgpath
site_description: Find the facts a knowledge graph is missing, and the paths behind each one.
use_directory_urls: false  # so that the built site also opens from a disk

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

hooks: [scripts/site_hooks.py]
watch: [README.md, src]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - index.md
  - getting-started.md
  - Guides:
      - own-data.md
      - missing-facts.md
      - wrong-facts.md
      - duplicates.md
      - reviewing.md
      - updating.md
      - dates.md
      - attributes.md
      - training.md
      - serving.md
      - exploring.md
      - reproducing.md
      - extending.md
  - Reference:
      - reference.md
      - api.md
      - settings.md
      - formats.md
      - runs.md
      - glossary.md
      - architecture.md
      - Changelog: repository/CHANGELOG.md
  - Methods:
      - methods/reasoner.md
      - methods/flow.md
      - methods/probabilities.md
      - methods/audit.md
      - methods/attnpath.md
      - methods/divine.md
      - methods/deeppath.md
      - methods/minerva.md
      - methods/embeddings.md
  - Evidence:
      - evaluation.md
      - results.md
      - model-card.md
      - performance.md

not_in_nav: /repository/
