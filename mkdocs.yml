site_name: halfknown
site_description: Learning when only some of the positives are labelled
site_dir: build/site
strict: true
use_directory_urls: false  # so that the built pages open from the disk
exclude_docs: |
  *.py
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
      - Getting started: index.md
      - Is my problem PU?: sampling.md
      - bias.md
      - examples.md
      - species.md
      - production.md
      - pulearn.md
      - warnings.md
  - The command:
      - commands.md
      - tags.md
      - review.md
      - audit.md
      - compare.md
      - files.md
      - embeddings.md
      - large-data.md
  - The library:
      - python.md
      - Estimators: library.md
      - Judging a model: trust.md
      - classes.md
      - pytorch.md
      - model-files.md
      - reference.md
  - Methods:
      - methods.md
      - default.md
      - count.md
      - networks.md
      - kernel.md
  - Measurements:
      - benchmarks.md
      - speed.md
      - aapu.md
  - architecture.md
