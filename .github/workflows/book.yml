# Publishes the book. In the repository's settings, set Pages > Source to "GitHub Actions".
name: Book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -e ".[book,gpt2,loops]"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: gpt2-weights
      - name: Download GPT-2's weights, so that lesson 12 shows its results
        run: python -c "from lessons.gpt2 import download; download()"
      - run: sphinx-build -W -c docs/book . build/book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: build/book

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
