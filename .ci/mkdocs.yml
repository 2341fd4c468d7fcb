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
      - How many draws do I discard?: burn-in.md
      - How many draws do I need?: accuracy.md
      - How do I read the summary?: table.md
      - Why did I get no bound?: statuses.md
      - Did the chains miss a mode?: missed-modes.md
      - How accurate is a probability or a quantile?: estimates.md
      - How accurate is elpd_loo?: elpd.md
      - How do I sample to a target?: sampling.md
      - How do I pass in draws?: inputs.md
      - Which files can I open?: file-formats.md
      - How do I draw the result?: plots.md
      - How do I use the command line?: command-line.md
      - How do I get a proven bound?: constants.md
  - Background:
      - Method: method.md
      - Theory: theory.md
      - Limits: limits.md
      - Comparison: comparison.md
      - Benchmarks: benchmarks.md
  - Glossary: glossary.md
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
