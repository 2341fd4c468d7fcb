# mkdocs build --strict -f .ci/mkdocs.yml, or mkdocs serve -f .ci/mkdocs.yml
site_name: pymc-burnin
docs_dir: ../docs
site_dir: ../site
exclude_docs: |
  *.py
  __pycache__/
theme:
  name: readthedocs

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - Read a status: statuses.md
      - Bound other estimates: estimates.md
      - Use known constants: constants.md
      - Sample to a target: sampling.md
      - Pass in draws: inputs.md
      - Plot: plots.md
      - Use the command line: command-line.md
  - Background:
      - Method: method.md
      - Theory: theory.md
      - Limits: limits.md
      - Comparison: comparison.md
      - Benchmarks: benchmarks.md
  - Reference: reference.md
  - Changelog: changelog.md
  - Contributing: contributing.md

validation:
  omitted_files: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [..]
          options:
            docstring_style: numpy
            # Annotations are in the signatures, and options that are passed on have no type.
            docstring_options: {warnings: false}
            heading_level: 3
            inherited_members: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
