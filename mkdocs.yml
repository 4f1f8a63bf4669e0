site_name: halfknown
site_description: Learning when only some of the positives are labelled
site_dir: build/site
strict: true
use_directory_urls: false  # so that the built pages open from the disk
exclude_docs: |
  *.py
  __pycache__/
  *.toml
  *.typ
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

hooks: [docs/flags.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}  # the docstrings give types in words
            docstring_section_style: list
            extensions: [docs/keywords.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - index.md
      - concepts.md
      - glossary.md
      - examples.md
  - Everyday jobs:
      - find.md
      - bias.md
      - audit.md
      - review.md
      - trust.md
      - production.md
  - Other data:
      - classes.md
      - tags.md
      - embeddings.md
      - large-data.md
  - For programmers:
      - python.md
      - pytorch.md
      - compare.md
      - pulearn.md
  - Methods:
      - methods.md
      - default.md
      - count.md
      - networks.md
      - kernel.md
      - benchmarks.md
  - Reference:
      - commands.md
      - reference.md
      - files.md
      - outputs.md
      - warnings.md
      - model-files.md
  - architecture.md
